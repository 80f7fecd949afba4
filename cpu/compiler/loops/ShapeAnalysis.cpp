// Holds the transfer functions of the divergence analysis, which derive an
// instruction's shape from those of its operands.

#include "cpu/compiler/loops/ShapeAnalysis.h"

#include "cpu/compiler/loops/Passes.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

using simt::Op;

constexpr Shape kUniform = {Shape::Exact}, kVarying = {Shape::Varying};

Shape join(const Shape &a, const Shape &b) {
  if (a.kind == Shape::Unknown || b.kind == Shape::Unknown)
    return a.kind == Shape::Unknown ? b : a;
  const Shape::Kind kind = std::max(a.kind, b.kind);
  if (kind == Shape::Varying || a.stride != b.stride)
    return kVarying;
  return {kind, a.stride, std::min(a.zeros, b.zeros)};
}

Shape sum(const Shape &a, const Shape &b) {
  return {std::max(a.kind, b.kind),
          static_cast<int64_t>(static_cast<uint64_t>(a.stride) + b.stride),
          std::min(a.zeros, b.zeros)};
}

Shape scaled(const Shape &shape, uint64_t factor) {
  return {shape.kind, static_cast<int64_t>(shape.stride * factor),
          std::min<unsigned>(shape.zeros + countr_zero(factor), 64)};
}

/// Returns the type's width, or zero if values of the type are never treated as
/// affine.
unsigned affineBits(const Type *type) {
  const unsigned bits = type->isPointerTy()   ? 64
                        : type->isIntegerTy() ? type->getIntegerBitWidth()
                                              : 0;
  return bits >= 8 && bits <= 64 ? bits : 0;
}

} // namespace

ShapeAnalysis::ShapeAnalysis(Function &thread, Flow &flow, unsigned width)
    : layout(thread.getDataLayout()), flow(flow), width(width) {
  if (width > 1)
    shapes[thread.getArg(Lane)] = {Shape::Exact, 1, 64};
  for (bool changed = true; std::exchange(changed, false);) {
    for (BasicBlock *block : flow.order()) {
      for (Instruction &instruction : *block)
        changed |= update(instruction);
      const auto *branch = dyn_cast<BranchInst>(block->getTerminator());
      if (branch && branch->isConditional() &&
          branch->getSuccessor(0) != branch->getSuccessor(1) &&
          !of(branch->getCondition()).isUniform())
        changed |= flow.noteDivergent(*block);
    }
  }
}

Shape ShapeAnalysis::of(const Value *value) const {
  if (const auto found = shapes.find(value); found != shapes.end())
    return found->second;
  if (isa<Instruction>(value))
    return {};
  const auto *constant = dyn_cast<ConstantInt>(value);
  return {Shape::Exact, 0, constant ? constant->getValue().countr_zero() : 0};
}

bool ShapeAnalysis::update(Instruction &instruction) {
  if (instruction.isTerminator())
    return false;
  const Shape before = of(&instruction);
  Shape shape = width == 1 ? kUniform : derive(instruction);
  const unsigned bits = affineBits(instruction.getType());
  if (bits != 0)
    shape.stride = SignExtend64(shape.stride, bits);
  if (shape.kind == Shape::Varying || (bits == 0 && !shape.isUniform()))
    shape = kVarying;
  else if (shape.isUniform() && instruction.getType()->isIntegerTy())
    shape.zeros =
        before.isUniform()
            ? before.zeros
            : computeKnownBits(&instruction, layout).countMinTrailingZeros();
  return (shapes[&instruction] = join(before, shape)) != before;
}

Shape ShapeAnalysis::derive(const Instruction &instruction) const {
  if (const auto *phi = dyn_cast<PHINode>(&instruction))
    return ofPhi(*phi);
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return ofCall(*call);
  if (isa<FenceInst>(instruction))
    return kUniform;
  // One load of any kind can serve all the lanes that have the same address.
  if (!isa<LoadInst>(instruction) &&
      (instruction.isAtomic() || instruction.isVolatile()))
    return kVarying;
  bool isUniform = true;
  for (const Value *operand : instruction.operands()) {
    const Shape shape = of(operand);
    if (shape.kind == Shape::Varying)
      return kVarying;
    isUniform &= shape.isUniform();
  }
  if (isUniform)
    return kUniform;
  if (const auto *comparison = dyn_cast<ICmpInst>(&instruction))
    return ofComparison(*comparison);
  if (affineBits(instruction.getType()) == 0)
    return kVarying;
  return ofArithmetic(instruction);
}

Shape ShapeAnalysis::ofPhi(const PHINode &phi) const {
  if (flow.mixesLanes(phi))
    return kVarying;
  Shape shape;
  for (const Value *value : phi.incoming_values())
    if (!isa<UndefValue>(value))
      shape = join(shape, of(value));
  return shape.kind == Shape::Unknown ? kUniform : shape;
}

Shape ShapeAnalysis::ofCall(const CallInst &call) const {
  const std::optional<Op> op = operationOf(call);
  if (op == Op::Barrier || op == Op::NamedBarrier || op == Op::Converge ||
      op == Op::Yield)
    return kUniform;
  if (op == Op::Shuffle)
    return of(call.getArgOperand(1)).isUniform() ? kUniform : kVarying;
  if (op == Op::Ballot || op == Op::Reduce || op == Op::Collective) {
    const auto *mask = dyn_cast<ConstantInt>(call.getArgOperand(0));
    const bool allTakePart = mask ? mask->getValue().countr_one() >= width
                                  : namesRunningLanes(call, flow);
    return allTakePart ? kUniform : kVarying;
  }
  const bool isUniform = (call.doesNotAccessMemory() || isWait(call)) &&
                         all_of(call.args(), [&](const Value *each) {
                           return of(each).isUniform();
                         });
  return isUniform ? kUniform : kVarying;
}

/// The caller has made sure that no operand is Varying.
Shape ShapeAnalysis::ofArithmetic(const Instruction &instruction) const {
  const Shape first = of(instruction.getOperand(0));
  const unsigned firstBits = affineBits(instruction.getOperand(0)->getType());
  switch (instruction.getOpcode()) {
  case Instruction::GetElementPtr:
    return ofAddress(cast<GetElementPtrInst>(instruction));
  case Instruction::Select:
    return join(of(instruction.getOperand(1)), of(instruction.getOperand(2)));
  case Instruction::IntToPtr:
    return firstBits == 64 ? first : ofField(first, 0, firstBits, false);
  case Instruction::AddrSpaceCast:
  case Instruction::Freeze:
  case Instruction::PtrToInt:
  case Instruction::Trunc:
    return first;
  case Instruction::ZExt:
    return ofField(first, 0, firstBits, false);
  case Instruction::SExt:
    return ofField(first, 0, firstBits - 1, false);
  default:
    if (!instruction.isBinaryOp())
      return kVarying;
  }

  const Shape second = of(instruction.getOperand(1));
  const auto *either = dyn_cast<PossiblyDisjointInst>(&instruction);
  if (instruction.getOpcode() == Instruction::Add ||
      (either && either->isDisjoint()))
    return sum(first, second);
  if (instruction.getOpcode() == Instruction::Sub)
    return sum(first, scaled(second, -1));
  if (instruction.isIntDivRem())
    return second.isUniform() ? ofDivision(instruction) : kVarying;
  if (const auto *constant = dyn_cast<ConstantInt>(instruction.getOperand(1)))
    return ofConstantOperation(instruction, constant->getValue());
  return first.stride == 0 && second.isUniform() ? Shape{Shape::Likely}
                                                 : kVarying;
}

/// Handles a uniform divisor, as where a thread splits its index into a row and
/// a column. A gang is likely to stay within one row.
Shape ShapeAnalysis::ofDivision(const Instruction &division) const {
  const Shape whole = of(division.getOperand(0));
  const auto *known = dyn_cast<ConstantInt>(division.getOperand(1));
  const uint64_t largest = maxIntN(affineBits(division.getType()));
  if (whole.stride < 0 ||
      spanOf(whole) >= (known ? known->getLimitedValue(largest) : largest))
    return kVarying;
  const bool isRemainder = division.getOpcode() == Instruction::URem ||
                           division.getOpcode() == Instruction::SRem;
  return {Shape::Likely, isRemainder ? whole.stride : 0};
}

Shape ShapeAnalysis::ofConstantOperation(const Instruction &instruction,
                                         const APInt &constant) const {
  const Shape first = of(instruction.getOperand(0));
  const unsigned bits = constant.getBitWidth();
  const uint64_t number = constant.getZExtValue();
  if (instruction.isShift() && number >= bits)
    return kVarying;
  unsigned low = 0, length = 0;
  switch (instruction.getOpcode()) {
  case Instruction::Mul:
    return scaled(first, number);
  case Instruction::Shl:
    return scaled(first, uint64_t{1} << number);
  case Instruction::LShr:
    return ofField(first, number, bits, true);
  case Instruction::AShr:
    return ofField(first, number, bits - 1, true);
  case Instruction::And:
    return constant.isShiftedMask(low, length)
               ? ofField(first, low, low + length, false)
               : kVarying;
  case Instruction::Xor:
    return constant.isAllOnes() ? Shape{first.kind, scaled(first, -1).stride}
                                : kVarying;
  default:
    return kVarying;
  }
}

Shape ShapeAnalysis::ofAddress(const GetElementPtrInst &address) const {
  Shape shape = of(address.getPointerOperand());
  for (auto index = gep_type_begin(address); index != gep_type_end(address);
       ++index) {
    const Shape step = of(index.getOperand());
    if (step.isUniform())
      continue;
    if (!index.getOperand()->getType()->isIntegerTy(64))
      return kVarying;
    shape = sum(shape, scaled(step, index.getSequentialElementStride(layout)));
  }
  return {shape.kind, shape.stride};
}

/// A comparison such as `id < 32` is uniform if the bound can never fall inside
/// a gang.
Shape ShapeAnalysis::ofComparison(const ICmpInst &comparison) const {
  const Value *value = comparison.getOperand(0);
  const Value *bound = comparison.getOperand(1);
  CmpInst::Predicate predicate = comparison.getPredicate();
  if (of(value).isUniform()) {
    std::swap(value, bound);
    predicate = CmpInst::getSwappedPredicate(predicate);
  }
  const std::optional<unsigned> varying = bitsThatVary(of(value));
  if (!varying || !of(bound).isUniform() || comparison.isEquality() ||
      *varying >= affineBits(value->getType()))
    return kVarying;
  const KnownBits known = computeKnownBits(bound, layout);
  const unsigned whole = ICmpInst::isLT(predicate) || ICmpInst::isGE(predicate)
                             ? known.countMinTrailingZeros()
                             : known.countMinTrailingOnes();
  return whole >= *varying ? kUniform : kVarying;
}

/// Returns the shape of the bit field from `low` up to `high` of a value, which
/// `shifts` moves down to bit 0. The field is affine unless adding the lanes'
/// strides carries across its edge: its upper edge if the stride falls in the
/// field, and otherwise its lower one.
Shape ShapeAnalysis::ofField(Shape whole, unsigned low, unsigned high,
                             bool shifts) const {
  const bool keepsStride =
      static_cast<unsigned>(countr_zero<uint64_t>(whole.stride)) >= low;
  const unsigned edge = keepsStride ? high : low;
  if (spanOf(whole) >> std::min(edge, 62U) != 0)
    return kVarying;
  const std::optional<unsigned> varying = bitsThatVary(whole);
  const unsigned zeros = std::max(whole.zeros, low);
  return {varying && *varying <= edge ? Shape::Exact : Shape::Likely,
          keepsStride ? whole.stride >> (shifts ? low : 0) : 0,
          shifts ? zeros - low : zeros};
}

uint64_t ShapeAnalysis::spanOf(const Shape &shape) const {
  return SaturatingMultiply<uint64_t>(AbsoluteValue(shape.stride), width - 1);
}

std::optional<unsigned> ShapeAnalysis::bitsThatVary(const Shape &shape) const {
  const unsigned bits = bit_width(spanOf(shape));
  if (shape.kind != Shape::Exact || shape.stride < 0 || bits > shape.zeros)
    return std::nullopt;
  return bits;
}

} // namespace gantry::cpu::loops
