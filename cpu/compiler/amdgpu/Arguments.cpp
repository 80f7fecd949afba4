// A kernel reads its sizes, and finds the hostcall buffer, in two records that
// the runtime fills: the implicit arguments and the dispatch packet. Each
// becomes a local variable, which the optimiser takes apart.

#include "cpu/abi/Hostcall.h"
#include "cpu/compiler/amdgpu/Passes.h"
#include "cpu/compiler/simt/Polls.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

using simt::Builder;

/// A record on the stack, which starts as zeros.
class Record {
public:
  Record(Builder &b, unsigned bytes)
      : b(b), start(b.temporary(ArrayType::get(b.getInt64Ty(), bytes / 8))) {
    b.CreateMemSet(start, b.getInt8(0), bytes, Align(8));
  }

  void set(unsigned offset, unsigned bits, Value *value) {
    b.CreateStore(b.CreateZExtOrTrunc(value, b.getIntNTy(bits)),
                  b.CreatePtrAdd(start, b.getInt64(offset)));
  }

  Value *as(Type *pointerType) {
    return b.CreateAddrSpaceCast(start, pointerType);
  }

private:
  Builder &b;
  Value *start;
};

/// Visits the loads at a known offset from `pointer`.
void forEachLoad(Value &pointer, int64_t offset,
                 function_ref<void(LoadInst &, int64_t)> visit) {
  for (User *user : pointer.users()) {
    if (auto *load = dyn_cast<LoadInst>(user))
      visit(*load, offset);
    else if (auto *step = dyn_cast<GetElementPtrInst>(user))
      if (APInt more(64, 0);
          step->accumulateConstantOffset(step->getDataLayout(), more))
        forEachLoad(*step, offset + more.getSExtValue(), visit);
  }
}

/// The hostcall buffer is the runtime's, and so is what it points to. This
/// marks the accesses to them for simt::isRuntimeAccess.
void markRuntimeAccesses(LoadInst &buffer) {
  SetVector<Value *> derived;
  derived.insert(&buffer);
  for (size_t i = 0; i < derived.size(); ++i) {
    for (User *user : derived[i]->users()) {
      const bool isAccess =
          isa<StoreInst>(user)
              ? user->getOperand(1) == derived[i]
              : isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(user) &&
                    user->getOperand(0) == derived[i];
      if (isAccess)
        cast<Instruction>(user)->setNoSanitizeMetadata();
      if (isa<LoadInst, IntToPtrInst, AddrSpaceCastInst, GetElementPtrInst,
              PHINode, SelectInst>(user))
        derived.insert(user);
      // Code that is not optimised keeps its pointers in variables.
      if (auto *store = dyn_cast<StoreInst>(user); store && !isAccess)
        if (auto *variable = dyn_cast<AllocaInst>(
                getUnderlyingObject(store->getPointerOperand())))
          derived.insert(variable);
    }
  }
}

FunctionCallee declareHost(simt::Form &form, const char *name, void *address) {
  form.symbols[name] = address;
  return form.module.getOrInsertFunction(
      name, simt::functionType(form.module.getContext(), "pi"));
}

/// Emits a function that serves the wave's hostcall and prints what comes of
/// it.
Function *defineServe(simt::Form &form) {
  LLVMContext &context = form.module.getContext();
  Function *serve = Function::Create(simt::functionType(context, "v"),
                                     GlobalValue::InternalLinkage,
                                     "serve_hostcall", form.module);
  Builder b(BasicBlock::Create(context, "", serve));
  BasicBlock *print = BasicBlock::Create(context, "", serve),
             *done = BasicBlock::Create(context, "", serve);
  Value *text =
      b.CreateCall(declareHost(form, "hostcall.serve",
                               reinterpret_cast<void *>(serveHostcall)),
                   b.id(simt::Warp));
  b.CreateCondBr(b.CreateIsNull(text), done, print);
  b.SetInsertPoint(print);
  b.emit(simt::Op::Printf, {text, Constant::getNullValue(b.getPtrTy())});
  b.CreateBr(done);
  b.SetInsertPoint(done);
  b.CreateRetVoid();
  return serve;
}

/// A wave sleeps while it waits for the answer to a hostcall, so it serves the
/// call itself then. That leaves it nothing to sleep for.
void serveAtSleeps(simt::Form &form) {
  Function *serve = defineServe(form);
  for (Function &function : form.module) {
    if (function.isDeclaration())
      continue;
    const LoopInfo loops((DominatorTree(function)));
    for (Instruction &each : make_early_inc_range(instructions(function))) {
      const auto *call = dyn_cast<IntrinsicInst>(&each);
      if (!call || call->getIntrinsicID() != Intrinsic::amdgcn_s_sleep)
        continue;
      Builder(&each).CreateCall(serve);
      if (const Loop *loop = loops.getLoopFor(each.getParent());
          loop && any_of(loop->blocks(), [](const BasicBlock *block) {
            return any_of(*block, simt::isRuntimeAccess);
          }))
        each.eraseFromParent();
    }
  }
}

Value *dispatchPacket(Builder &b, CallInst &call) {
  forEachLoad(call, 0, [](LoadInst &load, int64_t offset) {
    if (offset >= 24)
      refuse(load, "a read of the dispatch packet at offset " + Twine(offset));
  });
  Record packet(b, 64);
  packet.set(2, 16, b.getInt16(3));
  for (unsigned axis = 0; axis < 3; ++axis) {
    Value *block = b.id(simt::BlockSize + axis);
    packet.set(4 + 2 * axis, 16, block);
    packet.set(12 + 4 * axis, 32,
               b.CreateMul(block, b.id(simt::GridSize + axis)));
  }
  return packet.as(call.getType());
}

} // namespace

bool lowerArguments(simt::Form &form) {
  Module &module = form.module;
  if (Function *dispatch = Intrinsic::getDeclarationIfExists(
          &module, Intrinsic::amdgcn_dispatch_ptr))
    simt::replaceCalls(*dispatch, dispatchPacket);
  Function *implicit = Intrinsic::getDeclarationIfExists(
      &module, Intrinsic::amdgcn_implicitarg_ptr);
  if (!implicit)
    return false;

  // Before version 5 of the code object, the implicit arguments do not include
  // the sizes of the grid and the block.
  const auto *version = mdconst::dyn_extract_or_null<ConstantInt>(
      module.getModuleFlag("amdhsa_code_object_version"));
  const bool hasSizes = !version || version->getZExtValue() >= 500;
  const unsigned numbersEnd = hasSizes ? 72 : 24,
                 hostcallOffset = hasSizes ? 80 : 24;
  bool anyHostcall = false;
  simt::replaceCalls(*implicit, [&](Builder &b, CallInst &call) {
    Record arguments(b, 88);
    forEachLoad(call, 0, [&](LoadInst &load, int64_t offset) {
      if (offset == hostcallOffset) {
        anyHostcall = true;
        markRuntimeAccesses(load);
        Value *buffer =
            b.CreateCall(declareHost(form, "hostcall.buffer",
                                     reinterpret_cast<void *>(hostcallBuffer)),
                         b.id(simt::Warp));
        arguments.set(hostcallOffset, 64,
                      b.CreatePtrToInt(buffer, b.getInt64Ty()));
      } else if (offset >= numbersEnd) {
        refuse(load, "a read of the implicit argument at offset " +
                         Twine(offset) +
                         " (for a heap, a queue or a grid barrier)");
      }
    });
    for (unsigned axis = 0; hasSizes && axis < 3; ++axis) {
      arguments.set(4 * axis, 32, b.id(simt::GridSize + axis));
      arguments.set(12 + 2 * axis, 16, b.id(simt::BlockSize + axis));
    }
    arguments.set(64, 16, b.getInt16(3));
    return arguments.as(call.getType());
  });
  if (anyHostcall)
    serveAtSleeps(form);
  return anyHostcall;
}

} // namespace gantry::cpu::amdgpu
