// Chooses how to widen each instruction, and widens those that only compute a
// value.

#include "cpu/compiler/loops/Widener.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Analysis/VectorUtils.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

/// Emits a saturating conversion as selects, because LLVM would convert a
/// vector one element at a time.
Value *saturateToInt32(simt::Builder &b, Value *source, Type *type,
                       bool isSigned) {
  const auto number = [&](double value) {
    return ConstantFP::get(source->getType(), value);
  };
  const double end = isSigned ? 0x1p31 : 0x1p32, least = isSigned ? -end : 0;
  Value *clamped = b.CreateSelect(b.CreateFCmpOGT(source, number(least)),
                                  source, number(least));
  Value *result = b.CreateSelect(
      b.CreateFCmpOGE(source, number(end)),
      ConstantInt::get(type, static_cast<uint64_t>(end) - 1),
      isSigned ? b.CreateFPToSI(clamped, type) : b.CreateFPToUI(clamped, type));
  return b.CreateSelect(b.CreateFCmpUNO(source, source),
                        ConstantInt::get(type, 0), result);
}

/// Whether the instruction extracts a bit field or a quotient, and so stays
/// affine only if no carry occurs within the gang. See ShapeAnalysis::ofField.
bool takesField(const Instruction &instruction) {
  return isa<ZExtInst, SExtInst, IntToPtrInst>(instruction) ||
         instruction.isIntDivRem() ||
         is_contained({Instruction::And, Instruction::LShr, Instruction::AShr},
                      instruction.getOpcode());
}

/// Replaces a new instruction by a constant if it can. Values that depend only
/// on the lane's number fold, such as the source lanes of a shuffle.
Value *folded(Instruction *made) {
  Constant *known = ConstantFoldInstruction(made, made->getDataLayout());
  if (!known)
    return made;
  made->eraseFromParent();
  return known;
}

} // namespace

void Widener::emit(Instruction &instruction) {
  const Shape shape = shapes.of(&instruction);
  WideValue wide;
  const std::optional<simt::Op> op = operationOf(instruction);
  // As on a fiber for each thread, all warps print one call before the next.
  if (op == simt::Op::Printf)
    b.emit(simt::Op::Converge, {b.getInt32(0)});
  if (op == simt::Op::Barrier || op == simt::Op::NamedBarrier) {
    wide.base = emitBarrier(cast<CallInst>(instruction));
  } else if (isWarpOperation(instruction)) {
    (shape.isUniform() ? wide.base : wide.lanes) =
        emitWarpOperation(cast<CallInst>(instruction));
  } else {
    if (shape.kind != Shape::Varying)
      wide = emitAffine(instruction);
    // A Likely value gets its vector too. That is dead code if the value is
    // used only as an address.
    if (shape.kind != Shape::Exact)
      wide.lanes = emitVarying(instruction);
  }
  made[&instruction] = wide;
}

Instruction *Widener::copy(Instruction &instruction,
                           function_ref<Value *(Value *)> operandOf) {
  Instruction *result = instruction.clone();
  for (Use &operand : result->operands())
    operand.set(operandOf(operand));
  result->dropUnknownNonDebugMetadata();
  return b.Insert(result);
}

WideValue Widener::emitAffine(Instruction &instruction) {
  const auto ofBase = [&](Value *operand) { return base(operand); };
  if (all_of(instruction.operands(),
             [&](Value *operand) { return shapes.of(operand).isUniform(); }))
    return {copy(instruction, ofBase), b.getTrue()};

  WideValue wide = {nullptr, b.getTrue()};
  const auto *either = dyn_cast<PossiblyDisjointInst>(&instruction);
  if (either && either->isDisjoint()) {
    wide.base =
        b.CreateAdd(base(either->getOperand(0)), base(either->getOperand(1)));
  } else {
    // The base is lane 0's value, and that lane may be inactive, so flags such
    // as nsw need not hold for it.
    Instruction *first = copy(instruction, ofBase);
    first->dropPoisonGeneratingAnnotations();
    wide.base = folded(first);
  }
  const Shape shape = shapes.of(&instruction);
  if (shape.kind != Shape::Likely)
    return wide;

  if (auto *choice = dyn_cast<SelectInst>(&instruction))
    return {wide.base, b.CreateSelect(base(choice->getCondition()),
                                      isAffine(choice->getTrueValue()),
                                      isAffine(choice->getFalseValue()))};
  for (Value *operand : instruction.operands())
    wide.isAffine = both(wide.isAffine, isAffine(operand));
  if (takesField(instruction) &&
      shapes.of(instruction.getOperand(0)).stride != 0)
    wide.isAffine = both(wide.isAffine, staysInField(instruction, wide.base));
  return wide;
}

/// Emits the run-time test for a Likely value: whether the last lane's result
/// is where the stride would put it.
Value *Widener::staysInField(Instruction &instruction, Value *first) {
  Value *start = base(instruction.getOperand(0));
  const int64_t span =
      shapes.of(instruction.getOperand(0)).stride * (width - 1);
  const unsigned bits = start->getType()->getIntegerBitWidth();
  const auto fitsBelow = [&](CmpInst::Predicate predicate, const APInt &most) {
    return b.CreateICmp(predicate, start, b.getInt(most - span));
  };
  if (span > 0 && isa<SExtInst>(instruction))
    return fitsBelow(CmpInst::ICMP_SLE, APInt::getSignedMaxValue(bits));
  if (span > 0 && isa<ZExtInst>(instruction))
    return fitsBelow(CmpInst::ICMP_ULE, APInt::getMaxValue(bits));

  Value *end = advance(start, b.getInt64(span));
  Instruction *last =
      copy(instruction, [&](Value *operand) { return base(operand); });
  last->dropPoisonGeneratingAnnotations();
  last->setOperand(0, end);
  Value *stays = b.CreateICmpEQ(
      last,
      advance(first, b.getInt64(shapes.of(&instruction).stride * (width - 1))));
  // A division passes only for dividends that are not negative, where the
  // signed and unsigned results agree.
  return instruction.isIntDivRem()
             ? both(stays, fitsBelow(CmpInst::ICMP_ULE,
                                     APInt::getSignedMaxValue(bits)))
             : stays;
}

Value *Widener::emitVarying(Instruction &instruction) {
  Value *result = nullptr;
  if (isa<BinaryOperator, UnaryOperator, CastInst, CmpInst, FreezeInst,
          SelectInst>(instruction) ||
      (isa<GetElementPtrInst>(instruction) &&
       instruction.getType()->isPointerTy()))
    return emitElementwise(instruction);
  if (isa<LoadInst, StoreInst>(instruction))
    return emitAccess(instruction);
  if (auto *field = dyn_cast<ExtractValueInst>(&instruction))
    return b.CreateExtractValue(made.at(field->getAggregateOperand()).lanes,
                                field->getIndices());
  if (auto *update = dyn_cast<AtomicRMWInst>(&instruction);
      update && emitCombinedAtomic(*update))
    return nullptr;
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction))
    result = emitIntrinsic(*call);
  else if (isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(
               instruction))
    result = emitRearrangement(instruction);
  return result ? result : emitForEachLane(instruction);
}

Value *Widener::emitElementwise(Instruction &instruction) {
  Type *type = wideType(instruction.getType());
  SmallVector<Value *> operands;
  for (const Use &use : instruction.operands()) {
    const bool isChoice = isa<SelectInst>(instruction) &&
                          use.getOperandNo() == 0 &&
                          !use->getType()->isVectorTy();
    if ((isChoice || isa<GetElementPtrInst>(instruction)) &&
        shapes.of(use).isUniform())
      operands.push_back(base(use));
    else
      operands.push_back(isChoice ? flags(lanes(use), type) : lanes(use));
  }
  if (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1)))
    operands[1] = blend(activeMask, operands[1], ConstantInt::get(type, 1));

  Instruction *result = instruction.clone();
  result->mutateType(type);
  for (auto [use, operand] : zip(result->operands(), operands))
    use.set(operand);
  result->dropUnknownNonDebugMetadata();
  return folded(b.Insert(result));
}

/// Widens an extractelement, insertelement or shufflevector. Returns null if
/// its index is not a constant in range.
Value *Widener::emitRearrangement(Instruction &instruction) {
  const int length = lengthOf(instruction.getOperand(0)->getType());
  const int total = length * width;
  SmallVector<int> picks;
  if (auto *shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
    for (int start = 0; start < total; start += length)
      for (const int pick : shuffle->getShuffleMask())
        picks.push_back(
            pick < 0 ? pick : pick / length * total + start + pick % length);
    return b.CreateShuffleVector(lanes(shuffle->getOperand(0)),
                                 lanes(shuffle->getOperand(1)), picks);
  }
  const auto *index = dyn_cast<ConstantInt>(
      instruction.getOperand(instruction.getNumOperands() - 1));
  if (!index || index->uge(length))
    return nullptr;
  const int position = index->getZExtValue();
  Value *whole = lanes(instruction.getOperand(0));
  if (isa<ExtractElementInst>(instruction))
    return b.CreateShuffleVector(whole,
                                 createStrideMask(position, length, width));
  for (int i = 0; i < total; ++i)
    picks.push_back(i % length == position ? total + i : i);
  return b.CreateShuffleVector(
      whole,
      b.CreateShuffleVector(lanes(instruction.getOperand(1)),
                            createReplicatedMask(length, width)),
      picks);
}

/// Returns null if the intrinsic has no vector form.
Value *Widener::emitIntrinsic(IntrinsicInst &call) {
  const Intrinsic::ID id = call.getIntrinsicID();
  if (!isTriviallyVectorizable(id) || call.getType()->isStructTy())
    return nullptr;
  SmallVector<Value *> arguments;
  for (const auto [index, argument] : enumerate(call.args())) {
    const bool isScalar =
        isVectorIntrinsicWithScalarOpAtArg(id, index, nullptr);
    if (isScalar && !shapes.of(argument).isUniform())
      return nullptr;
    arguments.push_back(isScalar ? base(argument) : lanes(argument));
  }
  Type *type = wideType(call.getType());
  if ((id == Intrinsic::fptosi_sat || id == Intrinsic::fptoui_sat) &&
      type->getScalarSizeInBits() == 32 &&
      arguments[0]->getType()->getScalarSizeInBits() >= 32)
    return saturateToInt32(b, arguments[0], type, id == Intrinsic::fptosi_sat);
  return b.CreateIntrinsic(type, id, arguments,
                           isa<FPMathOperator>(call) ? &call : nullptr);
}

} // namespace gantry::cpu::loops
