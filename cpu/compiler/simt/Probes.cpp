// Keeps a probe in the attributes of a call, and chooses the probes for LLVM's
// own instructions.

#include "cpu/compiler/simt/Probes.h"

#include "runtime/support/process/Settings.h"
#include "runtime/trace/EngineChecks.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <cstring>

using namespace llvm;

namespace gantry::cpu::simt {
namespace {

using profile::Probe;

constexpr const char *kFields = "probe", *kName = "probe-name";
/// No lane moves more in one instruction.
constexpr uint64_t kWidestAccess = 16;

void leaveOut(Builder &b, StringRef name, Probe::Layout layout = Probe::Any) {
  emitProbe(b, {.kind = Probe::NotModelled, .layout = layout}, nullptr, name);
}

/// A back end splits an access into the widest pieces that its alignment
/// allows.
void probeAccess(Builder &b, Probe::Kind kind, Value *pointer, Type *type,
                 Align alignment) {
  const unsigned space = pointer->getType()->getPointerAddressSpace();
  if (space == kConstantAddressSpace)
    return leaveOut(b, profile::kConstantMemory);
  if (space == kPrivateAddressSpace)
    return leaveOut(b, profile::kLocalMemory);
  if (space > kGlobalAddressSpace && space != kSharedAddressSpace)
    return leaveOut(b, "accesses through buffer descriptors");
  Probe probe = {kind, space == kSharedAddressSpace ? profile::Space::Shared
                       : space == kGlobalAddressSpace
                           ? profile::Space::Global
                           : profile::Space::Generic};
  const uint64_t bytes =
      b.GetInsertBlock()->getDataLayout().getTypeStoreSize(type);
  for (uint64_t done = 0; done < bytes; done += probe.bytes) {
    probe.bytes = std::min({kWidestAccess, bit_floor(bytes - done),
                            commonAlignment(alignment, done).value()});
    emitProbe(b, probe,
              b.CreateAdd(b.CreatePtrToInt(pointer, b.getInt64Ty()),
                          b.getInt64(done)));
  }
}

unsigned operationsOf(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction);
      call && call->getIntrinsicID() != Intrinsic::not_intrinsic) {
    constexpr StringLiteral once[] = {
        "abs",  "cos",     "exp",    "exp2",    "fabs",   "log",
        "log2", "maximum", "maxnum", "minimum", "minnum", "sin",
        "smax", "smin",    "sqrt",   "umax",    "umin"};
    const StringRef name =
        Intrinsic::getBaseName(call->getIntrinsicID()).split('.').second;
    return name == "fma" || name == "fmuladd" ? 2 : is_contained(once, name);
  }
  // Each index is a multiply-add, and the optimiser makes an addition into a
  // disjoint or.
  if (const auto *step = dyn_cast<GetElementPtrInst>(&instruction))
    return 2 * count_if(step->indices(), [](const Value *index) {
             return !isa<Constant>(index);
           });
  if (const auto *sum = dyn_cast<PossiblyDisjointInst>(&instruction))
    return sum->isDisjoint();
  return isa<BinaryOperator, UnaryOperator>(instruction) &&
         !instruction.isShift() && !instruction.isBitwiseLogicOp();
}

void probeArithmetic(Builder &b, const Instruction &instruction) {
  using enum profile::Unit;
  const Type *type = instruction.getType()->getScalarType();
  const auto *vector = dyn_cast<FixedVectorType>(instruction.getType());
  emitProbe(b, {.unit = type->isDoubleTy()          ? Double
                        : type->isFloatTy()         ? Single
                        : type->isFloatingPointTy() ? Half
                                                    : Integer,
                .operations = operationsOf(instruction) *
                              (vector ? vector->getNumElements() : 1)});
}

/// Whether it is an intrinsic that moves data or multiplies matrices.
bool isUnknownWork(const CallInst &call) {
  const StringRef name = call.getCalledOperand()->getName();
  return name.starts_with("llvm.") &&
         (name.contains("mfma") || name.contains("wmma") ||
          (call.mayReadOrWriteMemory() &&
           any_of(call.args(),
                  [](Value *each) {
                    return each->getType()->isPtrOrPtrVectorTy();
                  })) ||
          name.contains(".buffer.load") || name.contains(".buffer.store"));
}

void probe(Instruction &instruction) {
  Builder b(&instruction);
  const auto *branch = dyn_cast<BranchInst>(&instruction);
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (Value *pointer = getLoadStorePointerOperand(&instruction)) {
    probeAccess(b, isa<LoadInst>(instruction) ? Probe::Load : Probe::Store,
                pointer, getLoadStoreType(&instruction),
                getLoadStoreAlignment(&instruction));
  } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction)) {
    probeAccess(b, Probe::Atomic, instruction.getOperand(0),
                instruction.getOperand(1)->getType(), Align(kWidestAccess));
  } else if (branch && branch->isConditional()) {
    emitProbe(b, {Probe::Branch}, branch->getCondition());
  } else if (auto *choice = dyn_cast<SwitchInst>(&instruction)) {
    // The word is the same for values that lead to one block.
    const auto numberOf = [&](const BasicBlock *target) {
      return b.getInt32(find(successors(choice), target).getSuccessorIndex());
    };
    Value *way = b.getInt32(0);
    for (const auto &each : choice->cases())
      way = b.CreateSelect(
          b.CreateICmpEQ(choice->getCondition(), each.getCaseValue()),
          numberOf(each.getCaseSuccessor()), way);
    emitProbe(b, {Probe::Branch}, way);
  } else if (call && isUnknownWork(*call)) {
    leaveOut(b, call->getCalledOperand()->getName(), Probe::Fixed);
  } else {
    probeArithmetic(b, instruction);
  }
}

} // namespace

bool isProfiled(const Module &module) {
  return !settings().profile.empty() || module.getNamedGlobal(kProfileGlobal);
}

void emitProbe(Builder &b, const Probe &probe, Value *word, StringRef name) {
  if (!word)
    word = b.getInt64(0);
  else if (word->getType()->isPointerTy())
    word = b.CreatePtrToInt(word, b.getInt64Ty());
  CallInst *call =
      b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                       kProbeFunction, functionType(b.getContext(), "vl")),
                   b.CreateZExt(word, b.getInt64Ty()));
  call->setOnlyAccessesInaccessibleMemory();
  call->addFnAttr(Attribute::get(
      b.getContext(), kFields,
      StringRef(reinterpret_cast<const char *>(&probe), sizeof probe)));
  call->addFnAttr(Attribute::get(b.getContext(), kName, name));
}

std::optional<EmittedProbe> probeOf(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  if (!call || call->getCalledOperand()->getName() != kProbeFunction)
    return std::nullopt;
  Probe probe;
  std::memcpy(&probe, call->getFnAttr(kFields).getValueAsString().begin(),
              sizeof probe);
  return EmittedProbe{probe, call->getArgOperand(0),
                      call->getFnAttr(kName).getValueAsString()};
}

void probeBitcode(Module &module,
                  function_ref<bool(const CallInst &)> isMarkedLater) {
  SmallVector<Instruction *> all;
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      const auto *call = dyn_cast<CallInst>(&instruction);
      const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
      if (!isa<PHINode, AllocaInst>(instruction) && !instruction.isEHPad() &&
          !(call && isMarkedLater(*call)) &&
          !(intrinsic && intrinsic->isAssumeLikeIntrinsic()))
        all.push_back(&instruction);
    }
  for (Instruction *instruction : all)
    probe(*instruction);
}

} // namespace gantry::cpu::simt
