// Implements directed rounding. It rounds to nearest, sees which way that went,
// and steps to the neighbouring number if the mode wants the other way.

#include "cpu/compiler/simt/Rounding.h"

using namespace llvm;

namespace gantry::cpu::simt {
namespace {

Value *bitsOf(Builder &b, Value *value) {
  return b.CreateBitCast(value,
                         b.getIntNTy(value->getType()->getScalarSizeInBits()));
}

/// Rounds an f32 to bf16 with integer arithmetic. The host's own conversion is
/// either a library call, or flushes subnormal numbers.
Value *nearestBfloat(Builder &b, Value *value) {
  Value *bits = bitsOf(b, value);
  Value *bias =
      b.CreateAdd(b.CreateAnd(b.CreateLShr(bits, 16), 1), b.getInt32(0x7fff));
  Value *rounded =
      b.CreateSelect(b.CreateFCmpUNO(value, value), b.getInt32(0x7fff),
                     b.CreateLShr(b.CreateAdd(bits, bias), 16));
  return b.CreateBitCast(b.CreateTrunc(rounded, b.getInt16Ty()),
                         b.getBFloatTy());
}

} // namespace

Type *widerType(Type *type) {
  LLVMContext &context = type->getContext();
  if (type->isHalfTy())
    return Type::getFloatTy(context);
  return type->isDoubleTy() ? Type::getFP128Ty(context)
                            : Type::getDoubleTy(context);
}

Value *widen(Builder &b, Value *value, Type *to) {
  if (value->getType()->isBFloatTy() && !to->isBFloatTy())
    value = b.CreateBitCast(
        b.CreateShl(b.CreateZExt(bitsOf(b, value), b.getInt32Ty()), 16),
        b.getFloatTy());
  return b.CreateFPExt(value, to);
}

Value *narrow(Builder &b, Value *value, Type *to, Rounding mode) {
  if (value->getType() == to)
    return value;
  if (to->is16bitFPTy())
    value = narrow(b, value, b.getFloatTy(), Rounding::Odd);
  Value *nearest =
      to->isBFloatTy() ? nearestBfloat(b, value) : b.CreateFPTrunc(value, to);
  if (mode == Rounding::Nearest)
    return nearest;

  Value *bits = bitsOf(b, nearest);
  Value *wanted = b.CreateUnaryIntrinsic(Intrinsic::fabs, value);
  Value *got = b.CreateUnaryIntrinsic(Intrinsic::fabs,
                                      widen(b, nearest, value->getType()));
  const auto one = [&](Value *flag) {
    return b.CreateZExt(flag, bits->getType());
  };
  Value *result = b.CreateSub(bits, one(b.CreateFCmpOGT(got, wanted)));
  if (mode == Rounding::Odd) {
    result = b.CreateOr(result, one(b.CreateFCmpONE(got, wanted)));
  } else if (mode != Rounding::Zero) {
    Value *isAway =
        mode == Rounding::Down ? b.CreateIsNeg(bits) : b.CreateIsNotNeg(bits);
    result = b.CreateSelect(
        isAway, b.CreateAdd(bits, one(b.CreateFCmpOLT(got, wanted))), result);
  }
  return b.CreateBitCast(result, to);
}

Value *oddSum(Builder &b, Value *x, Value *y, Rounding mode) {
  if (mode == Rounding::Down)
    return b.CreateFNeg(
        oddSum(b, b.CreateFNeg(x), b.CreateFNeg(y), Rounding::Up));
  // Knuth's TwoSum.
  Value *sum = b.CreateFAdd(x, y);
  Value *fromY = b.CreateFSub(sum, x);
  Value *error = b.CreateFAdd(b.CreateFSub(x, b.CreateFSub(sum, fromY)),
                              b.CreateFSub(y, fromY));
  Value *bits = bitsOf(b, sum);
  Value *overshot = b.CreateIsNeg(b.CreateXor(bits, bitsOf(b, error)));
  Value *odd =
      b.CreateOr(b.CreateSub(bits, b.CreateZExt(overshot, bits->getType())), 1);
  return b.CreateSelect(
      b.CreateFCmpONE(error, ConstantFP::getZero(error->getType())),
      b.CreateBitCast(odd, sum->getType()), sum);
}

Value *flush(Builder &b, Value *value) {
  Type *type = value->getType();
  Value *bits = bitsOf(b, value);
  Value *exponent = b.CreateAnd(bits, bitsOf(b, ConstantFP::getInfinity(type)));
  Value *sign = b.CreateAnd(bits, bitsOf(b, ConstantFP::getNegativeZero(type)));
  return b.CreateBitCast(b.CreateSelect(b.CreateIsNull(exponent), sign, bits),
                         type);
}

} // namespace gantry::cpu::simt
