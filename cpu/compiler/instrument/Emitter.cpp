// Readies a function for its checks, and emits their calls and sites.

#include "cpu/compiler/instrument/Emitter.h"

#include "runtime/support/Text.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PassInstrumentation.h"
#include "llvm/Transforms/Scalar/ScalarizeMaskedMemIntrin.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace gantry::cpu::check {
namespace {

using simt::Builder;

std::string lineOf(const Instruction &instruction) {
  const DILocation *place = placeOf(instruction);
  return place ? concat(pathOf(*place), ':', place->getLine(), ':',
                        place->getColumn())
               : "";
}

/// The optimiser drops the line of an instruction that it moves or merges.
std::string lineNear(const Instruction &instruction) {
  if (std::string line = lineOf(instruction); !line.empty())
    return line;
  const Instruction *before = &instruction, *after = &instruction;
  for (int distance = 0; distance < 8; ++distance) {
    before = before ? before->getPrevNode() : nullptr;
    after = after ? after->getNextNode() : nullptr;
    for (const Instruction *neighbour : {before, after})
      if (const std::string line = neighbour ? lineOf(*neighbour) : "";
          !line.empty())
        return "near " + line;
  }
  return "";
}

} // namespace

void dropInferredAttributes(Function &function) {
  for (const Attribute::AttrKind promise :
       {Attribute::Memory, Attribute::NoFree, Attribute::NoSync,
        Attribute::Speculatable, Attribute::WillReturn}) {
    function.removeFnAttr(promise);
    for (User *user : function.users())
      if (auto *call = dyn_cast<CallBase>(user))
        call->removeFnAttr(promise);
  }
}

const DILocation *placeOf(const Instruction &instruction) {
  const DILocation *place = instruction.getDebugLoc();
  while (place && place->getLine() == 0)
    place = place->getInlinedAt();
  return place;
}

std::string pathOf(const DILocation &place) {
  const StringRef folder = place.getDirectory(), file = place.getFilename();
  return folder.empty() || file.starts_with("/")
             ? file.str()
             : concat(folder.str(), '/', file.str());
}

SmallVector<AllocaInst *> hoistAllocas(Function &function) {
  BasicBlock &entry = function.getEntryBlock();
  SmallVector<AllocaInst *> variables;
  for (Instruction &instruction : make_early_inc_range(entry))
    if (auto *variable = dyn_cast<AllocaInst>(&instruction);
        variable && variable->isStaticAlloca()) {
      variable->moveBefore(entry.begin());
      variables.push_back(variable);
    }
  return variables;
}

void simplify(Function &function) {
  EliminateUnreachableBlocks(function);
  SmallVector<AllocaInst *> variables = hoistAllocas(function);
  erase_if(variables, std::not_fn(isAllocaPromotable));
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
  // PTX's registers change a value's type on its way from a load to a store.
  for (Instruction &instruction : instructions(function))
    if (Value *same =
            isa<CastInst>(instruction)
                ? simplifyInstruction(&instruction, function.getDataLayout())
                : nullptr)
      instruction.replaceAllUsesWith(same);

  // With no target, no masked access is legal.
  FunctionAnalysisManager analyses;
  analyses.registerPass([] { return PassInstrumentationAnalysis(); });
  analyses.registerPass([] { return TargetIRAnalysis(); });
  analyses.registerPass([] { return DominatorTreeAnalysis(); });
  ScalarizeMaskedMemIntrinPass().run(function, analyses);
}

Emitter::Emitter(Function &function, ModuleInfo &moduleInfo, bool isLockstep)
    : function(function), moduleInfo(moduleInfo), isLockstep(isLockstep) {
  Builder b(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  threadRecord = emit(b, Call::Thread);
}

uint32_t Emitter::addSite(const Instruction &instruction, Site::Kind kind) {
  moduleInfo.sites.push_back({lineNear(instruction), kind});
  return moduleInfo.sites.size() - 1;
}

bool Emitter::isShuffle(const Instruction &instruction) const {
  return !isLockstep && simt::operationOf(instruction) == simt::Op::Shuffle &&
         !simt::isMarked(instruction, simt::kNeedsWholeWarp);
}

CallInst *Emitter::emit(Builder &b, Call call,
                        ArrayRef<Value *> arguments) const {
  SmallVector<Value *> all;
  if (call != Call::Thread)
    all.push_back(threadRecord);
  for (Value *argument : arguments)
    all.push_back(argument->getType()->isPointerTy()
                      ? b.CreateAddrSpaceCast(argument, b.getPtrTy())
                      : argument);
  SmallVector<Type *> types;
  for (const Value *argument : all)
    types.push_back(argument->getType());
  Type *result = call == Call::Thread ? b.getPtrTy()
                 : call <= Call::ReadPoisoned
                     ? static_cast<Type *>(b.getInt64Ty())
                     : b.getVoidTy();
  auto *callee = cast<Function>(
      function.getParent()
          ->getOrInsertFunction(nameOf(call),
                                FunctionType::get(result, types, false))
          .getCallee());
  callee->setDoesNotThrow();
  if (call == Call::Thread) {
    callee->setDoesNotAccessMemory();
    callee->setWillReturn();
  }
  return b.CreateCall(callee, all);
}

Instruction *insertColdBlock(Value *condition, Instruction *before,
                             bool returns) {
  return SplitBlockAndInsertIfThen(
      condition, before, !returns,
      MDBuilder(before->getContext()).createUnlikelyBranchWeights());
}

std::optional<Access> accessOf(const Instruction &instruction) {
  const bool isPlain = !instruction.isAtomic() && !instruction.isVolatile();
  if (isa<LoadInst>(instruction))
    return isPlain ? Access::Read : Access::AtomicRead;
  if (isa<StoreInst>(instruction))
    return isPlain ? Access::Write : Access::AtomicWrite;
  if (!isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
    return std::nullopt;
  if (!instruction.use_empty())
    return Access::Exchange;
  const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
  return update && update->getOperation() == AtomicRMWInst::Xchg
             ? Access::AtomicWrite
             : Access::Update;
}

} // namespace gantry::cpu::check
