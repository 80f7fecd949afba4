// Rewrites the arithmetic intrinsics that MLIR and AMD's device math library
// use. Those that approximate on a GPU are exact here.

#include "cpu/compiler/amdgpu/Passes.h"

#include <bit>
#include <cmath>
#include <numbers>

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

using simt::Builder;

Value *constantLike(Value *like, double value) {
  return ConstantFP::get(like->getType(), value);
}

/// Implements trig.preop, for argument reduction. Returns one 53-bit segment of
/// 2/pi, counted from the first bit that can affect the remainder of x.
double bitsOfTwoOverPi(double x, uint32_t segment) {
  static constexpr uint64_t fraction[] = {
      0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
      0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c,
      0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41,
      0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
      0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
      0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08,
      0x56033046fc7b6bab};
  const int exponent = std::bit_cast<uint64_t>(x) >> 52 & 0x7ff;
  const int first = 53 * (segment & 31) + std::max(exponent - 1077, 0);
  uint64_t bits = 0;
  for (int i = first; i < first + 53; ++i)
    bits = bits << 1 | (i <= 1200 ? fraction[i / 64] >> (63 - i % 64) & 1 : 0);
  return std::ldexp(bits, -53 - first + (exponent >= 1968 ? 128 : 0));
}

Value *trigPreop(Builder &b, CallInst &call) {
  if (!call.getType()->isDoubleTy())
    refuse(call, "a trig.preop that is not of f64");
  CallInst *bits =
      b.CreateCall(simt::functionType(b.getContext(), "ddi"),
                   b.hostAddress(reinterpret_cast<void *>(bitsOfTwoOverPi)),
                   {call.getArgOperand(0), call.getArgOperand(1)});
  bits->setDoesNotAccessMemory();
  return bits;
}

/// Computes x - floor(x), but keeps the result from rounding up to 1.
Value *fract(Builder &b, CallInst &call) {
  Value *x = call.getArgOperand(0);
  APFloat belowOne = APFloat::getOne(x->getType()->getFltSemantics());
  belowOne.next(/*nextDown=*/true);
  return b.CreateMinimum(
      b.CreateFSub(x, b.CreateUnaryIntrinsic(Intrinsic::floor, x)),
      ConstantFP::get(x->getType(), belowOne));
}

Value *frexp(Builder &b, CallInst &call) {
  Value *x = call.getArgOperand(0);
  Value *both =
      b.CreateIntrinsic(Intrinsic::frexp, {x->getType(), b.getInt32Ty()}, {x});
  if (call.getType() == x->getType())
    return b.CreateExtractValue(both, 0);
  return b.CreateTrunc(b.CreateSelect(b.createIsFPClass(x, fcFinite),
                                      b.CreateExtractValue(both, 1),
                                      b.getInt32(0)),
                       call.getType());
}

/// Tests a number's class. The mask has the bits of llvm.is.fpclass, but need
/// not be a constant.
Value *classify(Builder &b, CallInst &call) {
  Value *own = b.getInt32(0);
  for (unsigned bit = 1; bit <= fcAllFlags; bit *= 2)
    own = b.CreateSelect(b.createIsFPClass(call.getArgOperand(0), bit),
                         b.getInt32(bit), own);
  return b.CreateIsNotNull(b.CreateAnd(own, call.getArgOperand(1)));
}

/// Computes the median of three. If one is a NaN, the result is the least of
/// the others.
Value *median(Builder &b, CallInst &call) {
  Value *x = call.getArgOperand(0), *y = call.getArgOperand(1),
        *z = call.getArgOperand(2);
  Value *low = b.CreateMinNum(x, y);
  Value *anyNan = b.CreateOr(b.CreateFCmpUNO(x, y), b.CreateFCmpUNO(z, z));
  return b.CreateSelect(
      anyNan, b.CreateMinNum(low, z),
      b.CreateMaxNum(low, b.CreateMinNum(b.CreateMaxNum(x, y), z)));
}

/// AMD's sine and cosine take their angle in turns, not radians.
Rewrite trigonometry(Intrinsic::ID function) {
  return [=](Builder &b, CallInst &call) {
    Value *turns = b.CreateFPExt(call.getArgOperand(0), b.getDoubleTy());
    return b.CreateFPTrunc(
        b.CreateUnaryIntrinsic(
            function,
            b.CreateFMul(turns, constantLike(turns, 2 * std::numbers::pi))),
        call.getType());
  };
}

Rewrite plain(Intrinsic::ID function) {
  return [=](Builder &b, CallInst &call) {
    return b.CreateUnaryIntrinsic(function, call.getArgOperand(0));
  };
}

Rewrite multiply24(bool isSigned, bool wantsHigh) {
  return [=](Builder &b, CallInst &call) {
    const auto factor = [&](unsigned n) {
      return b.CreateIntCast(
          b.CreateTrunc(call.getArgOperand(n), b.getIntNTy(24)), b.getInt64Ty(),
          isSigned);
    };
    return b.CreateTrunc(
        b.CreateLShr(b.CreateMul(factor(0), factor(1)), wantsHigh ? 32 : 0),
        call.getType());
  };
}

Rewrite extractField(bool isSigned) {
  return [=](Builder &b, CallInst &call) {
    Type *type = call.getType();
    const unsigned bits = type->getIntegerBitWidth();
    const auto amount = [&](unsigned n) {
      return b.CreateZExt(b.CreateAnd(call.getArgOperand(n), bits - 1), type);
    };
    const auto shiftDown = [&](Value *x, Value *by) {
      return isSigned ? b.CreateAShr(x, by) : b.CreateLShr(x, by);
    };
    Value *width = amount(2),
          *rest = b.CreateSub(ConstantInt::get(type, bits), width);
    Value *field = shiftDown(
        b.CreateShl(shiftDown(call.getArgOperand(0), amount(1)), rest), rest);
    return b.CreateSelect(b.CreateIsNull(width), width, field);
  };
}

Value *alignBytes(Builder &b, CallInst &call) {
  return b.CreateIntrinsic(Intrinsic::fshr, {call.getType()},
                           {call.getArgOperand(0), call.getArgOperand(1),
                            b.CreateShl(call.getArgOperand(2), 3)});
}

/// Each byte of the selector picks one of eight bytes if it is below 8. Up to
/// 11 it picks the sign of an odd byte. Then 12 gives zero, and the rest ones.
Value *permuteBytes(Builder &b, CallInst &call) {
  Value *bytes = b.fromWords({call.getArgOperand(1), call.getArgOperand(0)},
                             b.getInt64Ty());
  Value *result = b.getInt32(0);
  for (unsigned shift = 0; shift < 32; shift += 8) {
    Value *selector =
        b.CreateAnd(b.CreateLShr(call.getArgOperand(2), shift), 0xff);
    const auto isBelow = [&](unsigned end) {
      return b.CreateICmpULT(selector, b.getInt32(end));
    };
    const auto byteAt = [&](Value *index) {
      Value *distance = b.CreateShl(b.CreateAnd(index, 7), 3);
      return b.CreateTrunc(
          b.CreateLShr(bytes, b.CreateZExt(distance, b.getInt64Ty())),
          b.getInt8Ty());
    };
    Value *sign =
        b.CreateAShr(byteAt(b.CreateOr(b.CreateShl(selector, 1), 1)), 7);
    Value *fixed = b.CreateSelect(isBelow(13), b.getInt8(0), b.getInt8(0xff));
    Value *byte = b.CreateSelect(isBelow(8), byteAt(selector),
                                 b.CreateSelect(isBelow(12), sign, fixed));
    result = b.CreateOr(b.CreateShl(b.CreateZExt(byte, b.getInt32Ty()), shift),
                        result);
  }
  return result;
}

/// Rewrites sdot, udot and sudot, with `count` elements packed in each word. In
/// sudot, a flag before each operand says whether it is signed.
Rewrite integerDot(unsigned count, bool isSigned) {
  return [=](Builder &b, CallInst &call) {
    const bool hasSigns = call.arg_size() == 6;
    const auto operand = [&](unsigned n) {
      Value *packed =
          b.CreateBitCast(call.getArgOperand(hasSigns ? 2 * n + 1 : n),
                          FixedVectorType::get(b.getIntNTy(32 / count), count));
      return b.CreateIntCast(packed,
                             FixedVectorType::get(b.getInt64Ty(), count),
                             hasSigns ? immediate(call, 2 * n) : isSigned);
    };
    Value *sum =
        b.CreateAdd(b.CreateAddReduce(b.CreateMul(operand(0), operand(1))),
                    b.CreateIntCast(call.getArgOperand(call.arg_size() - 2),
                                    b.getInt64Ty(), isSigned));
    if (immediate(call, call.arg_size() - 1)) {
      sum =
          b.CreateBinaryIntrinsic(Intrinsic::smax, sum, b.getInt64(INT32_MIN));
      sum = b.CreateBinaryIntrinsic(
          Intrinsic::smin, sum, b.getInt64(isSigned ? INT32_MAX : UINT32_MAX));
    }
    return b.CreateTrunc(sum, call.getType());
  };
}

Value *halfDot(Builder &b, CallInst &call) {
  Type *pair = FixedVectorType::get(b.getDoubleTy(), 2);
  Value *products = b.CreateFMul(b.CreateFPExt(call.getArgOperand(0), pair),
                                 b.CreateFPExt(call.getArgOperand(1), pair));
  Value *sum = b.CreateFPTrunc(
      b.CreateFAddReduce(b.CreateFPExt(call.getArgOperand(2), b.getDoubleTy()),
                         products),
      call.getType());
  return immediate(call, 3)
             ? b.CreateMinNum(b.CreateMaxNum(sum, constantLike(sum, 0)),
                              constantLike(sum, 1))
             : sum;
}

/// Rounds to nearest, and steps back if that was away from zero.
Value *packTowardZero(Builder &b, CallInst &call) {
  Value *pair = PoisonValue::get(FixedVectorType::get(b.getFloatTy(), 2));
  for (unsigned i = 0; i < 2; ++i)
    pair = b.CreateInsertElement(pair, call.getArgOperand(i), i);
  Value *nearest = b.CreateFPTrunc(pair, call.getType());
  Value *grew = b.CreateFCmpOGT(
      b.CreateUnaryIntrinsic(Intrinsic::fabs,
                             b.CreateFPExt(nearest, pair->getType())),
      b.CreateUnaryIntrinsic(Intrinsic::fabs, pair));
  Type *bits = FixedVectorType::get(b.getInt16Ty(), 2);
  return b.CreateBitCast(
      b.CreateSub(b.CreateBitCast(nearest, bits), b.CreateZExt(grew, bits)),
      call.getType());
}

} // namespace

Rewrite arithmeticRewrite(Intrinsic::ID id) {
  using namespace Intrinsic;
  switch (id) {
  case amdgcn_rcp:
  case amdgcn_rsq:
    return [=](Builder &b, CallInst &call) {
      Value *x = call.getArgOperand(0);
      return b.CreateFDiv(
          constantLike(x, 1),
          id == amdgcn_rsq ? b.CreateUnaryIntrinsic(Intrinsic::sqrt, x) : x);
    };
  case amdgcn_sqrt:
    return plain(Intrinsic::sqrt);
  case amdgcn_exp2:
    return plain(Intrinsic::exp2);
  case amdgcn_log:
    return plain(Intrinsic::log2);
  case amdgcn_sin:
    return trigonometry(Intrinsic::sin);
  case amdgcn_cos:
    return trigonometry(Intrinsic::cos);
  case amdgcn_trig_preop:
    return trigPreop;
  case amdgcn_fract:
    return fract;
  case amdgcn_frexp_exp:
  case amdgcn_frexp_mant:
    return amdgpu::frexp;
  case amdgcn_class:
    return classify;
  case amdgcn_fmed3:
    return median;
  case amdgcn_cvt_pkrtz:
    return packTowardZero;
  case amdgcn_fdot2:
    return halfDot;
  case amdgcn_mul_i24:
  case amdgcn_mul_u24:
    return multiply24(id == amdgcn_mul_i24, false);
  case amdgcn_mulhi_i24:
  case amdgcn_mulhi_u24:
    return multiply24(id == amdgcn_mulhi_i24, true);
  case amdgcn_sbfe:
  case amdgcn_ubfe:
    return extractField(id == amdgcn_sbfe);
  case amdgcn_alignbyte:
    return alignBytes;
  case amdgcn_perm:
    return permuteBytes;
  case amdgcn_sdot2:
  case amdgcn_udot2:
    return integerDot(2, id != amdgcn_udot2);
  case amdgcn_sdot4:
  case amdgcn_sudot4:
  case amdgcn_udot4:
    return integerDot(4, id != amdgcn_udot4);
  case amdgcn_sdot8:
  case amdgcn_sudot8:
  case amdgcn_udot8:
    return integerDot(8, id != amdgcn_udot8);
  default:
    return {};
  }
}

} // namespace gantry::cpu::amdgpu
