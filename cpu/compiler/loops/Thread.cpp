// Turns a kernel into a single function for one thread, whose ids are computed
// from its gang's number and its lane.

#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/loops/Passes.h"

#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

using simt::Builder;
using simt::Op;

constexpr unsigned kMaxInstructions = 100'000, kMaxCallDepth = 32;

void materialize(Function &function) {
  cantFail(function.materialize());
  // Drop noalias, because other threads use the same pointers between barriers.
  for (Argument &parameter : function.args())
    parameter.removeAttr(Attribute::NoAlias);
}

void inlineAll(Function &thread, CallBase &first) {
  SmallVector<std::pair<CallBase *, unsigned>> calls = {{&first, 0}};
  unsigned size = 0;
  while (!calls.empty()) {
    const auto [call, depth] = calls.pop_back_val();
    Function *callee = call->getCalledFunction();
    if (!callee)
      fail("it calls a function through a pointer");
    if (callee->isDeclaration())
      continue;
    materialize(*callee);
    size += callee->getInstructionCount();
    if (depth > kMaxCallDepth)
      fail("it is recursive, or nests more than ", kMaxCallDepth, " calls");
    if (size > kMaxInstructions)
      fail("it has more than ", kMaxInstructions, " instructions");
    for (unsigned i = 0; i < call->arg_size(); ++i)
      call->removeParamAttr(i, Attribute::NoAlias);
    InlineFunctionInfo info;
    if (callee->isVarArg() ||
        !InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false)
             .isSuccess())
      fail("LLVM cannot inline a function that it calls");
    for (CallBase *inner : info.InlinedCallSites)
      calls.emplace_back(inner, depth + 1);
  }
  for (Instruction &instruction : instructions(thread))
    for (const unsigned kind :
         {LLVMContext::MD_noalias, LLVMContext::MD_alias_scope})
      instruction.setMetadata(kind, nullptr);
}

/// Erases all other functions, and turns the globals into references to those
/// that the code for fibers has defined.
void keepOnly(Function &thread) {
  Module &module = *thread.getParent();
  SmallVector<Function *> others;
  for (Function &function : module) {
    if (&function != &thread && !function.isDeclaration()) {
      function.deleteBody();
      others.push_back(&function);
    }
  }
  cantFail(module.materializeAll());
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (global.hasAppendingLinkage()) {
      global.eraseFromParent();
    } else if (global.isConstant() && global.hasInitializer() &&
               !global.getInitializer()->needsRelocation()) {
      global.setLinkage(GlobalValue::AvailableExternallyLinkage);
      global.setDSOLocal(false);
    } else {
      global.setInitializer(nullptr);
      global.setDSOLocal(false);
    }
  }
  for (Function *function : others) {
    function->removeDeadConstantUsers();
    if (!function->use_empty())
      fail("it takes the address of a function");
    function->eraseFromParent();
  }
}

void refuseTerminators(Function &thread) {
  for (const BasicBlock &block : thread)
    if (const Instruction *end = block.getTerminator();
        !isa<BranchInst, SwitchInst, ReturnInst, UnreachableInst>(end))
      fail("it has the instruction ", end->getOpcodeName());
}

/// The thread's position in its row of gangs, and the row's in the block.
std::pair<Value *, Value *> placeOf(Builder &b, const Gangs &gangs) {
  Function &thread = *b.GetInsertBlock()->getParent();
  Value *gang = gangs.count() == 1 ? b.getInt32(0)
                                   : static_cast<Value *>(thread.getArg(Gang));
  Value *lane = gangs.width == 1 ? b.getInt32(0)
                                 : static_cast<Value *>(thread.getArg(Lane));
  const bool oneRow = gangs.count() == gangs.perRow();
  Value *perRow = b.getInt32(gangs.perRow());
  Value *column = oneRow ? gang : b.CreateURem(gang, perRow);
  return {b.CreateAdd(b.CreateMul(column, b.getInt32(gangs.width)), lane),
          oneRow ? b.getInt32(0) : b.CreateUDiv(gang, perRow)};
}

Value *linearId(Builder &b, const Gangs &gangs) {
  const auto [position, row] = placeOf(b, gangs);
  return b.CreateAdd(b.CreateMul(row, b.getInt32(gangs.rowLength)), position);
}

Value *threadId(Builder &b, const Gangs &gangs, unsigned axis) {
  auto [rest, row] = placeOf(b, gangs);
  unsigned first = 0, count = gangs.threads();
  if (gangs.rowLength == gangs.block[0]) {
    if (axis == 0)
      return gangs.block[0] == 1 ? b.getInt32(0) : rest;
    rest = row;
    count /= gangs.block[first++];
  }
  for (; first < axis; ++first) {
    rest = b.CreateUDiv(rest, b.getInt32(gangs.block[first]));
    count /= gangs.block[first];
  }
  return count == gangs.block[axis] && count != 1
             ? rest
             : b.CreateURem(rest, b.getInt32(gangs.block[axis]));
}

Value *idOf(Builder &b, unsigned id, const Gangs &gangs, unsigned warpSize) {
  Function &thread = *b.GetInsertBlock()->getParent();
  if (id == simt::Lane || id == simt::Warp)
    return b.CreateBinOp(id == simt::Lane ? Instruction::URem
                                          : Instruction::UDiv,
                         linearId(b, gangs), b.getInt32(warpSize));
  if (id >= simt::GridSize)
    return thread.getArg(GridSize + id - simt::GridSize);
  if (id >= simt::BlockId)
    return thread.getArg(BlockId + id - simt::BlockId);
  if (id >= simt::BlockSize)
    return b.getInt32(gangs.block[id - simt::BlockSize]);
  return threadId(b, gangs, id);
}

void lower(Module &module, Op op,
           function_ref<Value *(Builder &, unsigned)> rewrite) {
  if (Function *function = module.getFunction(simt::infoOf(op).name))
    simt::replaceCalls(*function, [&](Builder &b, CallInst &call) {
      const auto *which = dyn_cast<ConstantInt>(call.getArgOperand(0));
      if (!which)
        fail("it chooses an id at run time");
      return rewrite(b, which->getZExtValue());
    });
}

/// Ends the block with a return, in place of `first` and all that follows it.
void returnAt(Instruction &first) {
  BasicBlock &block = *first.getParent();
  for (BasicBlock *successor : successors(&block))
    successor->removePredecessor(&block);
  for (bool done = false; !done;) {
    Instruction &last = block.back();
    done = &last == &first;
    last.replaceAllUsesWith(PoisonValue::get(last.getType()));
    last.eraseFromParent();
  }
  Builder(&block).CreateRetVoid();
}

bool isTrap(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call ? call->getIntrinsicID() == Intrinsic::trap ||
                    call->getIntrinsicID() == Intrinsic::debugtrap
              : isa<UnreachableInst>(instruction);
}

} // namespace

bool isWarpOperation(const Value &value) {
  const std::optional<Op> op = operationOf(value);
  return op == Op::Shuffle || op == Op::Ballot || op == Op::Reduce ||
         op == Op::Collective || op == Op::Converge;
}

bool needsFiber(const Instruction &instruction) {
  const std::optional<Op> op = operationOf(instruction);
  return op == Op::Printf || op == Op::NamedBarrier ||
         simt::isFiberCall(instruction);
}

Function &flatten(Module &module, const Kernel &kernel) {
  Kernel unused;
  jit::addEntry(*module.getFunction(jit::deviceSymbol(kernel.name)), "entry",
                unused);
  Function &thread = *Function::Create(
      simt::functionType(module.getContext(), "vppppiiiiiiii"),
      GlobalValue::ExternalLinkage, "thread", module);
  Builder b(BasicBlock::Create(module.getContext(), "", &thread));
  CallInst *entry =
      b.CreateCall(module.getFunction("entry"), {thread.getArg(Arguments)});
  b.CreateRetVoid();
  inlineAll(thread, *entry);
  keepOnly(thread);
  refuseTerminators(thread);
  return thread;
}

void bindInputs(Function &thread, const Kernel &kernel, const Gangs &gangs) {
  const auto bound = [&](unsigned input, uint32_t end) {
    thread.getArg(input)->addAttr(
        Attribute::get(thread.getContext(), Attribute::Range,
                       ConstantRange(APInt(32, 0), APInt(32, end))));
  };
  for (Argument &input : thread.args())
    input.addAttr(Attribute::NoUndef);
  bound(Lane, gangs.width);
  bound(Gang, gangs.count());
  // This lets a mask that has been through 32 bits be known as the same one.
  for (Instruction &instruction : instructions(thread))
    if (operationOf(instruction) == Op::Converge && kernel.warpSize < 64)
      cast<CallInst>(instruction)
          .addRangeRetAttr(ConstantRange(
              APInt(64, 0), APInt::getOneBitSet(64, kernel.warpSize)));
  Module &module = *thread.getParent();
  lower(module, Op::Id, [&](Builder &b, unsigned id) {
    return idOf(b, id, gangs, kernel.warpSize);
  });
  lower(module, Op::Shared, [&](Builder &b, unsigned isDynamic) {
    return b.CreatePtrAdd(
        thread.getArg(Shared),
        b.getInt64(isDynamic ? kernel.dynamicSharedOffset() : 0));
  });
}

void bindFailures(Function &thread, const Gangs &gangs) {
  Module &module = *thread.getParent();
  for (BasicBlock &block : thread) {
    const auto last = find_if(block, [](const Instruction &instruction) {
      const std::optional<Op> op = operationOf(instruction);
      return op == Op::AssertFail || op == Op::Exit || isTrap(instruction);
    });
    if (last == block.end())
      continue;
    Builder b(&*last);
    SmallVector<Value *> arguments = {thread.getArg(ProgressRecord),
                                      linearId(b, gangs)};
    const auto report = [&](const char *symbol, const char *signature) {
      b.CreateCall(module.getOrInsertFunction(
                       symbol, simt::functionType(b.getContext(), signature)),
                   arguments)
          ->addFnAttr(Attribute::Cold);
    };
    if (isTrap(*last)) {
      report(kTrapSymbol, "vpi");
    } else if (operationOf(*last) == Op::AssertFail) {
      append_range(arguments, cast<CallInst>(*last).args());
      report(kAssertSymbol, "vpippip");
    }
    returnAt(*last);
  }
}

} // namespace gantry::cpu::loops
