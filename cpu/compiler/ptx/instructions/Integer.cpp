// Translates integer arithmetic, including carry chains and dot products.

#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

/// x + y or x - y, with the saturation and carries that the instruction has.
Value *sum(Operation &op, Value *x, Value *y, bool subtracts) {
  simt::Builder &b = op.b;
  if (op.type() == kS32 && op.has("sat"))
    return b.CreateBinaryIntrinsic(
        subtracts ? Intrinsic::ssub_sat : Intrinsic::sadd_sat, x, y);
  const bool takesCarry = op.name.ends_with('c'), givesCarry = op.has("cc");
  if (!takesCarry && !givesCarry)
    return subtracts ? b.CreateSub(x, y) : b.CreateAdd(x, y);
  // A GPU subtracts by adding the complement, so its flag means "no borrow".
  Type *wide = x->getType()->getExtendedType();
  Value *carry = b.getInt1(subtracts);
  if (takesCarry)
    carry = b.CreateLoad(b.getInt1Ty(), op.body.carryFlag());
  Value *total = b.CreateAdd(
      b.CreateAdd(b.CreateZExt(x, wide),
                  b.CreateZExt(subtracts ? b.CreateNot(y) : y, wide)),
      b.CreateZExt(carry, wide));
  const auto halves = op.unpack(total, x->getType());
  if (givesCarry)
    b.CreateStore(b.CreateTrunc(halves[1], b.getInt1Ty()), op.body.carryFlag());
  return halves[0];
}

void addOrSubtractIntegers(Operation &op) {
  if (op.type().lanes > 1)
    return op.compute(2, [&](Values x) { return op.b.CreateAdd(x[0], x[1]); });
  op.write(sum(op, op.read(1), op.read(2), op.name.starts_with("sub")));
}

/// The part of the product that .lo, .hi or .wide asks for.
Value *product(Operation &op) {
  simt::Builder &b = op.b;
  const bool is24 = op.name.ends_with("24"), isSigned = op.type().isSigned();
  const std::string_view part = op.requireOneOf({"lo", "hi", "wide"});
  Value *x = op.read(1), *y = op.read(2);
  if (part == "lo" && !is24)
    return b.CreateMul(x, y);
  Type *type = x->getType();
  const auto extend = [&](Value *factor) {
    return b.CreateIntCast(is24 ? b.CreateTrunc(factor, b.getIntNTy(24))
                                : factor,
                           type->getExtendedType(), isSigned);
  };
  Value *whole = b.CreateMul(extend(x), extend(y), "", !isSigned, isSigned);
  if (part == "hi")
    whole = b.CreateLShr(whole, is24 ? 16 : op.type().bits);
  return part == "wide" ? whole : b.CreateTrunc(whole, type);
}

void multiplyIntegers(Operation &op) { op.write(product(op)); }

void multiplyAddIntegers(Operation &op) {
  Value *term = product(op);
  const DataType type =
      op.type().withBits(term->getType()->getIntegerBitWidth());
  op.write(sum(op, term, op.read(3, type), false));
}

void divideIntegers(Operation &op) {
  const bool isSigned = op.type().isSigned();
  const auto quotient = isSigned ? Instruction::SDiv : Instruction::UDiv;
  const auto remainder = isSigned ? Instruction::SRem : Instruction::URem;
  // Not folded: a zero divisor would give poison before it is made harmless.
  op.write(op.b.Insert(BinaryOperator::Create(
      op.name == "div" ? quotient : remainder, op.read(1), op.read(2))));
}

Value *extreme(Operation &op, bool isLeast, Value *x, Value *y) {
  const auto least = op.type().isSigned() ? Intrinsic::smin : Intrinsic::umin;
  const auto most = op.type().isSigned() ? Intrinsic::smax : Intrinsic::umax;
  return op.b.CreateBinaryIntrinsic(isLeast ? least : most, x, y);
}

void minOrMaxIntegers(Operation &op) {
  const bool isRelu = op.has("relu");
  op.compute(2, [&](Values x) {
    Value *found = extreme(op, op.name == "min", x[0], x[1]);
    return isRelu ? extreme(op, false, found,
                            Constant::getNullValue(found->getType()))
                  : found;
  });
}

void absoluteDifference(Operation &op) {
  op.compute(3, [&](Values x) {
    return op.b.CreateAdd(op.b.CreateSub(extreme(op, false, x[0], x[1]),
                                         extreme(op, true, x[0], x[1])),
                          x[2]);
  });
}

void dotProduct(Operation &op) {
  simt::Builder &b = op.b;
  const bool isOfFour = op.name == "dp4a";
  const size_t first =
      !isOfFour && op.requireOneOf({"lo", "hi"}) == "hi" ? 2 : 0;
  const auto left = op.unpack(op.read(1, kB32), b.getIntNTy(isOfFour ? 8 : 16));
  const auto right = op.unpack(op.read(2, kB32), b.getInt8Ty());
  const auto extend = [&](Value *factor, size_t side) {
    return b.CreateIntCast(factor, b.getInt32Ty(), op.type(side).isSigned());
  };
  Value *total = op.read(3, kB32);
  for (const auto &[index, factor] : enumerate(left))
    total = b.CreateAdd(
        total, b.CreateMul(extend(factor, 0), extend(right[first + index], 1)));
  op.write(total);
}

constexpr const char *kIntegers = "s32 s64 u32 u64 s16 u16";
constexpr const char *kOrPacked = "s32 s64 u32 u64 s16 u16 s16x2 u16x2";
constexpr const char *kSigned = "s32 s64 s16";

constexpr Row kIntegerRows[] = {
    {"abs", kSigned,
     [](Operation &op) {
       op.write(op.b.CreateBinaryIntrinsic(Intrinsic::abs, op.read(1),
                                           op.b.getFalse()));
     }},
    {"add", kOrPacked, addOrSubtractIntegers},
    {"addc", kIntegers, addOrSubtractIntegers},
    {"div", kIntegers, divideIntegers},
    {"dp2a", "s32 u32", dotProduct},
    {"dp4a", "s32 u32", dotProduct},
    {"mad", kIntegers, multiplyAddIntegers},
    {"mad24", "s32 u32", multiplyAddIntegers},
    {"madc", kIntegers, multiplyAddIntegers},
    {"max", kOrPacked, minOrMaxIntegers},
    {"min", kOrPacked, minOrMaxIntegers},
    {"mul", kIntegers, multiplyIntegers},
    {"mul24", "s32 u32", multiplyIntegers},
    {"neg", kSigned,
     [](Operation &op) { op.write(op.b.CreateNeg(op.read(1))); }},
    {"rem", kIntegers, divideIntegers},
    {"sad", kIntegers, absoluteDifference},
    {"sub", kIntegers, addOrSubtractIntegers},
    {"subc", kIntegers, addOrSubtractIntegers}};

} // namespace

Rows integerInstructions() { return kIntegerRows; }

} // namespace gantry::cpu::ptx
