// Turns GPU code into valid host code with the same meaning.

#include "cpu/compiler/jit/Passes.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

/// Keeps a division from trapping. A GPU gives some value for a zero divisor,
/// and for the least integer over -1, where the host traps. A divisor of zero
/// or a signed -1 becomes 1, and for -1 the quotient is then negated.
void defuseDivision(Instruction &division) {
  IRBuilder<> b(&division);
  Type *type = division.getType();
  Value *divisor = division.getOperand(1);
  if (auto *known = dyn_cast<ConstantInt>(divisor);
      known && !known->isZero() && !known->isMinusOne())
    return;
  divisor = b.CreateFreeze(divisor);
  Value *traps = b.CreateIsNull(divisor);
  Value *negates = b.CreateICmpEQ(divisor, Constant::getAllOnesValue(type));
  const unsigned opcode = division.getOpcode();
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem)
    traps = b.CreateOr(traps, negates);
  division.setOperand(
      1, b.CreateSelect(traps, ConstantInt::get(type, 1), divisor));
  if (opcode != Instruction::SDiv)
    return;
  Value *quotient = b.Insert(division.clone());
  division.replaceAllUsesWith(
      b.CreateSelect(negates, b.CreateNeg(quotient), quotient));
  division.eraseFromParent();
}

/// A GPU's conversions to integers saturate, and programs come to rely on it.
void saturateConversion(Instruction &conversion) {
  IRBuilder<> b(&conversion);
  Value *source = conversion.getOperand(0);
  conversion.replaceAllUsesWith(
      b.CreateIntrinsic(isa<FPToSIInst>(conversion) ? Intrinsic::fptosi_sat
                                                    : Intrinsic::fptoui_sat,
                        {conversion.getType(), source->getType()}, {source}));
  conversion.eraseFromParent();
}

void retarget(Instruction &instruction) {
  if (instruction.isAtomic())
    setAtomicSyncScopeID(&instruction, SyncScope::System);
  else if (auto *call = dyn_cast<CallBase>(&instruction))
    call->setCallingConv(CallingConv::C);
  else if (instruction.isIntDivRem())
    defuseDivision(instruction);
  else if (isa<FPToSIInst, FPToUIInst>(instruction) &&
           instruction.getType()->getScalarSizeInBits() >= 32)
    saturateConversion(instruction);
}

} // namespace

void retarget(Module &module, const TargetMachine &target) {
  module.setTargetTriple(target.getTargetTriple());
  module.setDataLayout(target.createDataLayout());
  for (Function &function : module) {
    function.setCallingConv(CallingConv::C);
    if (function.isDeclaration())
      continue;
    function.removeFnAttr("target-cpu");
    function.removeFnAttr("target-features");
    function.setComdat(nullptr);
    function.setVisibility(GlobalValue::DefaultVisibility);
    function.setLinkage(GlobalValue::InternalLinkage);
    // Otherwise a function named memcpy or expf would be taken for the C
    // library's.
    function.setName(deviceSymbol(function.getName()));
    for (Instruction &instruction :
         make_early_inc_range(instructions(function)))
      retarget(instruction);
  }
}

} // namespace gantry::cpu::jit
