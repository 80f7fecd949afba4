// Follows the rounding mode that s_setreg gives a wave, and builds it into each
// floating-point operation. The device library's functions for directed
// rounding are written that way.

#include "cpu/compiler/amdgpu/Passes.h"
#include "cpu/compiler/simt/Rounding.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

using simt::Builder, simt::Rounding;

/// The numbers of two hardware registers. The second only tunes scheduling.
constexpr unsigned kModeRegister = 1, kSchedulingRegister = 26;
/// MODE begins with two bits for f32's rounding, and two for f64's and f16's.
constexpr unsigned kRoundingBits = 4;
constexpr Rounding kRoundings[] = {Rounding::Nearest, Rounding::Up,
                                   Rounding::Down, Rounding::Zero};

/// Returns the rounding bits after a call of s_setreg.
unsigned afterWrite(const CallInst &call, unsigned mode) {
  const unsigned field = immediate(call, 0), number = field & 63;
  const unsigned offset = field >> 6 & 31, width = (field >> 11 & 31) + 1;
  if (number == kSchedulingRegister)
    return mode;
  if (number != kModeRegister || offset + width > kRoundingBits)
    refuse(call, "an s_setreg of bits " + Twine(offset) + " to " +
                     Twine(offset + width - 1) + " of hardware register " +
                     Twine(number));
  const auto *value = dyn_cast<ConstantInt>(call.getArgOperand(1));
  if (!value)
    refuse(call, "a rounding mode that is chosen at run time");
  const unsigned mask = maskTrailingOnes<unsigned>(width) << offset;
  return (mode & ~mask) | (value->getZExtValue() << offset & mask);
}

/// Returns the exact result in a wider type, or that result rounded to odd.
/// Returns null for an operation that it does not know.
Value *computeWidely(Builder &b, Instruction &operation, Rounding mode) {
  const auto wide = [&](unsigned index) {
    return widen(b, operation.getOperand(index),
                 simt::widerType(operation.getType()));
  };
  const auto *call = dyn_cast<IntrinsicInst>(&operation);
  const auto is = [&](unsigned opcode, Intrinsic::ID constrained) {
    return call ? call->getIntrinsicID() == constrained
                : operation.getOpcode() == opcode;
  };
  using namespace Intrinsic;
  if (is(Instruction::FAdd, experimental_constrained_fadd))
    return oddSum(b, wide(0), wide(1), mode);
  if (is(Instruction::FSub, experimental_constrained_fsub))
    return oddSum(b, wide(0), b.CreateFNeg(wide(1)), mode);
  if (is(Instruction::FMul, experimental_constrained_fmul))
    return b.CreateFMul(wide(0), wide(1));
  if (call && is_contained({Intrinsic::fma, experimental_constrained_fma},
                           call->getIntrinsicID()))
    return oddSum(b, b.CreateFMul(wide(0), wide(1)), wide(2), mode);
  return nullptr;
}

/// Whether the instruction's result may depend on the rounding mode.
bool mayRound(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return call->getType()->isFPOrFPVectorTy() ||
           !(isa<IntrinsicInst>(call) || call->isInlineAsm());
  return instruction.getType()->isFPOrFPVectorTy() &&
         isa<BinaryOperator, FPTruncInst, SIToFPInst, UIToFPInst>(instruction);
}

void applyMode(Instruction &operation, unsigned bits) {
  Type *type = operation.getType();
  const Rounding mode = kRoundings[type->isFloatTy() ? bits & 3 : bits >> 2];
  if (type->isFloatingPointTy() && mode == Rounding::Nearest &&
      !isa<CallBase>(operation))
    return;
  Builder b(&operation);
  Value *exact = type->isHalfTy() || type->isFloatTy() || type->isDoubleTy()
                     ? computeWidely(b, operation, mode)
                     : nullptr;
  if (!exact)
    refuse(operation, Twine(operation.getOpcodeName()) +
                          " under a rounding mode that s_setreg has set");
  operation.replaceAllUsesWith(narrow(b, exact, type, mode));
  operation.eraseFromParent();
}

/// Rewrites a block that begins with this mode, and returns the mode at its
/// end.
unsigned applyModes(BasicBlock &block, unsigned mode) {
  for (Instruction &instruction : make_early_inc_range(block)) {
    if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
        call && call->getIntrinsicID() == Intrinsic::amdgcn_s_setreg) {
      mode = afterWrite(*call, mode);
      call->eraseFromParent();
    } else if (mode != 0 && mayRound(instruction)) {
      applyMode(instruction, mode);
    }
  }
  return mode;
}

void applyModes(Function &function) {
  DenseMap<const BasicBlock *, unsigned> atStart;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function)) {
    const unsigned mode = applyModes(*block, atStart[block]);
    const Instruction &end = *block->getTerminator();
    if (mode != 0 && isa<ReturnInst>(end) &&
        function.getCallingConv() != CallingConv::AMDGPU_KERNEL)
      refuse(end, "a rounding mode that outlasts the function");
    for (const BasicBlock *next : successors(block))
      if (atStart.try_emplace(next, mode).first->second != mode)
        refuse(end, "a rounding mode that depends on the path taken");
  }
  // Without this, it could not be inlined.
  if (none_of(instructions(function), IsaPred<ConstrainedFPIntrinsic>))
    function.removeFnAttr(Attribute::StrictFP);
}

} // namespace

void lowerModeWrites(Module &module) {
  SetVector<Function *> writers;
  if (Function *write = Intrinsic::getDeclarationIfExists(
          &module, Intrinsic::amdgcn_s_setreg))
    for (User *call : write->users())
      writers.insert(cast<Instruction>(call)->getFunction());
  for (Function *function : writers)
    applyModes(*function);
}

} // namespace gantry::cpu::amdgpu
