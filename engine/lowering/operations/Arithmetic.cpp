// Rewrites the arithmetic that MLIR does not convert for every type and target,
// or converts inexactly. What only complex numbers need is in Complex.cpp.

#include "engine/lowering/operations/Passes.h"

#include "engine/lowering/Rewriting.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace gantry::engine {
namespace {

/// The float that `type` is or is made of, or null.
FloatType floatOf(Type type) {
  if (auto pair = dyn_cast<ComplexType>(type))
    type = pair.getElementType();
  else if (isa<TensorType, VectorType>(type))
    type = getElementTypeOrSelf(type);
  return dyn_cast<FloatType>(type);
}

/// The float that `op` computes with, or null.
FloatType floatOf(Operation *op) {
  if (op->getNumOperands() == 0 || op->getNumResults() == 0)
    return {};
  const FloatType operand = floatOf(op->getOperand(0).getType());
  return operand ? operand : floatOf(op->getResult(0).getType());
}

Type withFloat(Type type, Type element) {
  if (!floatOf(type))
    return type;
  return isa<ComplexType>(type) ? ComplexType::get(element)
                                : withElement(type, element);
}

/// Converts the floats in `value`, if it has any.
Value convertParts(Emitter &b, Value value, Type element) {
  if (!floatOf(value.getType()))
    return value;
  if (!isa<ComplexType>(value.getType()))
    return convertFloat(b, value, element);
  auto [real, imaginary] = partsOf(b, value);
  real = convertFloat(b, real, element);
  return complexOf(b, real, convertFloat(b, imaginary, element));
}

/// Computes `op` in a wider type and rounds the result. For the basic
/// operations that is the correctly rounded result, since the wider type has
/// over twice the digits.
void computeIn(Emitter &b, Operation *op, Type wide) {
  SmallVector<Value> operands;
  for (const Value operand : op->getOperands())
    operands.push_back(convertParts(b, operand, wide));
  const Value result =
      b.recreate(op, operands, withFloat(op->getResult(0).getType(), wide))
          ->getResult(0);
  b.replace(op, convertParts(b, result, floatOf(op)));
}

/// The type to compute `op` in, or null if its own will do.
Type widerFloatFor(Emitter &b, Operation *op) {
  FloatType type = floatOf(op);
  if (!type || type.getWidth() > 16 ||
      isa<arith::BitcastOp, arith::SelectOp, complex::CreateOp, complex::ImOp,
          complex::ReOp>(op))
    return {};
  if (isa<Float8E8M0FNUType>(type))
    return b.getF64Type();
  const bool isNative = isa<arith::ArithDialect>(op->getDialect()) &&
                        !isa<arith::RemFOp>(op) && type.getWidth() == 16;
  return isNative ? Type() : b.getF32Type();
}

/// The product of two narrow floats is exact in f64. Rounding the sum to odd
/// keeps the second rounding, to the narrow type, from changing the result.
Value narrowFma(Emitter &b, math::FmaOp op) {
  const auto widen = [&](Value value) {
    return convertFloat(b, value, b.getF64Type());
  };
  const auto minus = [&](Value x, Value y) {
    return b.make<arith::SubFOp>(x, y);
  };
  const Value first = widen(op.getA());
  const Value product = b.make<arith::MulFOp>(first, widen(op.getB()));
  const Value addend = widen(op.getC());
  const Value sum = b.make<arith::AddFOp>(product, addend);
  // Knuth's TwoSum gives the error of the sum, or NaN if that is not finite.
  const Value added = minus(sum, product);
  const Value lost = minus(product, minus(sum, added));
  const Value error = b.make<arith::AddFOp>(lost, minus(addend, added));

  const Type word = withElement(sum.getType(), b.getI64Type());
  const Value bits = b.make<arith::BitcastOp>(word, sum);
  const Value wentOutwards = b.make<arith::ShRUIOp>(
      b.make<arith::XOrIOp>(bits, b.make<arith::BitcastOp>(word, error)),
      b.integer(word, 63));
  const Value odd = b.make<arith::OrIOp>(
      b.make<arith::SubIOp>(bits, wentOutwards), b.integer(word, 1));
  const Value isInexact =
      b.compare(CmpFPredicate::ONE, error, b.real(sum.getType(), 0.0));
  return convertFloat(
      b, b.select(isInexact, b.make<arith::BitcastOp>(sum.getType(), odd), sum),
      getElementTypeOrSelf(op.getType()));
}

Value classify(Emitter &b, Operation *op) {
  FloatType type = floatOf(op);
  Value value = op->getOperand(0);
  if (type.getWidth() <= 16)
    value = convertFloat(b, value, b.getF32Type());
  if (isa<math::IsNaNOp>(op))
    return b.compare(CmpFPredicate::UNO, value, value);
  value = b.make<math::AbsFOp>(value);
  const Value infinity = b.real(value.getType(), INFINITY);
  if (isa<math::IsInfOp>(op))
    return b.compare(CmpFPredicate::OEQ, value, infinity);
  const Value isFinite = b.compare(CmpFPredicate::OLT, value, infinity);
  if (isa<math::IsFiniteOp>(op) || isa<Float8E8M0FNUType>(type))
    return isFinite;
  const Value least =
      b.real(value.getType(),
             APFloat::getSmallestNormalized(type.getFloatSemantics()));
  return b.both(isFinite, b.compare(CmpFPredicate::OGE, value, least));
}

Value oneOf(Emitter &b, Type type) {
  if (auto pair = dyn_cast<ComplexType>(type)) {
    const Value real = b.real(pair.getElementType(), 1.0);
    return complexOf(b, real, b.real(pair.getElementType(), 0.0));
  }
  return floatOf(type) ? b.real(type, 1.0) : b.integer(type, 1);
}

Value multiply(Emitter &b, Value x, Value y) {
  if (isa<ComplexType>(x.getType()))
    return b.make<complex::MulOp>(x, y);
  return floatOf(x.getType()) ? b.make<arith::MulFOp>(x, y)
                              : b.make<arith::MulIOp>(x, y);
}

Value reciprocal(Emitter &b, Value x) {
  const Value one = oneOf(b, x.getType());
  return isa<ComplexType>(x.getType()) ? b.make<complex::DivOp>(one, x)
                                       : b.make<arith::DivFOp>(one, x);
}

Value isNotFinite(Emitter &b, Value x) {
  if (isa<ComplexType>(x.getType()))
    x = b.make<complex::AbsOp>(x);
  return b.compare(CmpFPredicate::UEQ, b.make<math::AbsFOp>(x),
                   b.real(x.getType(), INFINITY));
}

/// `base` to the magnitude of `exponent`, by repeated squaring. The exponent is
/// a constant or a scalar.
Value powerBySquaring(Emitter &b, Value base, Value exponent) {
  const Value one = oneOf(b, base.getType());
  if (APInt known; matchPattern(exponent, m_ConstantInt(&known))) {
    Value result;
    for (known = known.abs(); !known.isZero(); known.lshrInPlace(1)) {
      if (known[0])
        result = result ? multiply(b, result, base) : base;
      if (!known.isOne())
        base = multiply(b, base, base);
    }
    return result ? result : one;
  }
  const SmallVector<Value> start = {one, base, b.make<math::AbsIOp>(exponent)};
  auto loop = b.emit<scf::WhileOp>(TypeRange(start), start, nullptr, nullptr);
  const OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  const ValueRange tested = loop.getBeforeArguments();
  b.emit<scf::ConditionOp>(b.compare(CmpIPredicate::ne, tested[2], 0), tested);
  b.setInsertionPointToStart(loop.getAfterBody());
  const ValueRange now = loop.getAfterArguments();
  const Value unit = b.integer(exponent.getType(), 1);
  const Value isOdd =
      b.compare(CmpIPredicate::ne, b.make<arith::AndIOp>(now[2], unit), 0);
  b.emit<scf::YieldOp>(ValueRange{
      b.select(isOdd, multiply(b, now[0], now[1]), now[0]),
      multiply(b, now[1], now[1]), b.make<arith::ShRUIOp>(now[2], unit)});
  return loop.getResult(0);
}

/// math.ipowi, math.fpowi and complex.powi.
void expandIntegerPower(Emitter &b, Operation *op) {
  const Value base = op->getOperand(0);
  const Value exponent = op->getOperand(1);
  FloatType real = floatOf(op);
  // Each product rounds, so f32 gets guard digits.
  if (real && real.getWidth() < 64)
    return computeIn(b, op, b.getF64Type());
  APInt known;
  const bool isConstant = matchPattern(exponent, m_ConstantInt(&known));
  if (!isConstant && b.scalarize(op))
    return;
  const Value power = powerBySquaring(b, base, exponent);
  if (isConstant && !known.isNegative())
    return b.replace(op, power);
  const Value isNegative = b.compare(CmpIPredicate::slt, exponent, 0);
  Value inverse;
  if (!real) {
    // The quotient of 1 and the power is 0 unless the base is 1 or -1.
    const Value isUnit =
        b.compare(CmpIPredicate::eq, b.make<math::AbsIOp>(base), 1);
    inverse = b.select(isUnit, power, b.integer(base.getType(), 0));
  } else {
    // The result may be a subnormal number where the positive power overflows.
    // Elsewhere the exponent 0 skips the second loop.
    const Value overflows = b.both(isNegative, isNotFinite(b, power));
    const Value again = isConstant ? exponent
                                   : b.select(overflows, exponent,
                                              b.integer(exponent.getType(), 0));
    const Value small = powerBySquaring(b, reciprocal(b, base), again);
    inverse = b.select(overflows, small, reciprocal(b, power));
  }
  b.replace(op, b.select(isNegative, inverse, power));
}

/// MLIR does not convert math.ctlz, math.cttz and math.ctpop in a CUDA kernel,
/// or on vectors of several dimensions.
void expandBitCount(Emitter &b, Operation *op) {
  const Value x = op->getOperand(0);
  const auto vector = dyn_cast<VectorType>(x.getType());
  if (!isInKernel(op) && (!vector || vector.getRank() == 1))
    return;
  if (b.scalarize(op))
    return;
  const Value bits = x.getType().isIndex() ? b.resize(x, b.getI64Type()) : x;
  const Value count =
      isa<math::CtPopOp>(op) ? b.make<LLVM::CtPopOp>(bits)
      : isa<math::CountLeadingZerosOp>(op)
          ? b.make<LLVM::CountLeadingZerosOp>(bits.getType(), bits, false)
          : b.make<LLVM::CountTrailingZerosOp>(bits.getType(), bits, false);
  b.replace(op, b.resize(count, x.getType()));
}

/// For a CUDA kernel, MLIR has no math.trunc.
Value truncate(Emitter &b, Value x) {
  return b.make<math::CopySignOp>(
      b.make<math::FloorOp>(b.make<math::AbsFOp>(x)), x);
}

/// MLIR converts these only for integers and vectors of one dimension.
void expandExtended(Emitter &b, Operation *op) {
  const Value x = op->getOperand(0);
  const Value y = op->getOperand(1);
  if (isa<arith::AddUIExtendedOp>(op)) {
    const Value sum = b.make<arith::AddIOp>(x, y);
    return b.replace(op, {sum, b.compare(CmpIPredicate::ult, sum, x)});
  }
  const Type element = getElementTypeOrSelf(x);
  const unsigned width =
      element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
  const Type wide = withElement(x.getType(), b.getIntegerType(2 * width));
  const auto widen = [&](Value value) {
    value = b.resize(value, b.getIntegerType(width));
    return isa<arith::MulSIExtendedOp>(op)
               ? b.make<arith::ExtSIOp>(wide, value)
               : b.make<arith::ExtUIOp>(wide, value);
  };
  const Value first = widen(x);
  const Value product = b.make<arith::MulIOp>(first, widen(y));
  const Value high = b.make<arith::ShRUIOp>(product, b.integer(wide, width));
  b.replace(op, {b.resize(product, element), b.resize(high, element)});
}

/// The scale is a power of two, so only the last conversion rounds.
void expandScaling(Emitter &b, Operation *op) {
  const Value input = op->getOperand(0);
  const Type result = op->getResult(0).getType();
  const Type wide = std::max(floatOf(input.getType()).getWidth(),
                             floatOf(result).getWidth()) > 64
                        ? Type(b.getF128Type())
                        : b.getF64Type();
  const Value scale = convertFloat(
      b, convertFloat(b, op->getOperand(1), b.getType<Float8E8M0FNUType>()),
      wide);
  const Value value = convertFloat(b, input, wide);
  auto truncation = dyn_cast<arith::ScalingTruncFOp>(op);
  if (!truncation)
    return b.replace(op, convertFloat(b, b.make<arith::MulFOp>(value, scale),
                                      floatOf(result)));
  auto rounded =
      b.emit<arith::TruncFOp>(result, b.make<arith::DivFOp>(value, scale));
  rounded.setRoundingmode(truncation.getRoundingmode());
  b.replace(op, rounded.getResult());
}

/// OCML's expm1 and log1p of -0 are +0.
void keepSignOfZero(Emitter &b, Operation *op) {
  const Value x = op->getOperand(0);
  b.replaceWhere(op, b.compare(CmpFPredicate::OEQ, x, b.real(x.getType(), 0.0)),
                 x);
}

unsigned integerWidthOf(Value value) {
  return getElementTypeOrSelf(value).getIntOrFloatBitWidth();
}

/// Whether LLVM gets arith.sitofp or arith.uitofp wrong. It rounds twice on the
/// way to bf16, and a kernel has no library for integers of over 64 bits.
bool needsOwnConversion(Operation *op) {
  const unsigned width = integerWidthOf(op->getOperand(0));
  return (width > 64 && isInKernel(op)) ||
         (width > 24 && isa<BFloat16Type, Float8E8M0FNUType>(floatOf(op)));
}

/// Converts the integer's leading bits, and scales them. The other bits are
/// gathered into the last of those, so that only one step rounds.
Value integerToFloat(Emitter &b, Operation *op) {
  Value value = op->getOperand(0);
  const Type word = withElement(value.getType(), b.getI64Type());
  const Type wide = withElement(value.getType(), b.getF64Type());
  const bool isSigned = isa<arith::SIToFPOp>(op);
  if (integerWidthOf(value) < 64)
    value = isSigned ? b.make<arith::ExtSIOp>(word, value)
                     : b.make<arith::ExtUIOp>(word, value);
  const Value size = isSigned ? b.make<math::AbsIOp>(value) : value;
  const int64_t kept = floatOf(op).isF64() ? 64 : 53;
  const Value spare = b.integer(size.getType(), integerWidthOf(size) - kept);
  const Value shift = b.make<arith::SubIOp>(
      spare,
      b.make<arith::MinUIOp>(b.make<math::CountLeadingZerosOp>(size), spare));
  const Value leading = b.make<arith::ShRUIOp>(size, shift);
  const Value isInexact =
      b.compare(CmpIPredicate::ne, b.make<arith::ShLIOp>(leading, shift), size);
  const Value digits =
      b.make<arith::OrIOp>(b.resize(leading, b.getI64Type()),
                           b.make<arith::ExtUIOp>(word, isInexact));
  const Value exponent = b.make<arith::MinUIOp>(
      b.make<arith::AddIOp>(b.resize(shift, b.getI64Type()),
                            b.integer(word, 1023)),
      b.integer(word, 2047));
  const Value scale = b.make<arith::BitcastOp>(
      wide, b.make<arith::ShLIOp>(exponent, b.integer(word, 52)));
  Value result = multiply(b, b.make<arith::UIToFPOp>(wide, digits), scale);
  if (isSigned)
    result = b.select(b.compare(CmpIPredicate::slt, value, 0),
                      b.make<arith::NegFOp>(result), result);
  return convertFloat(b, result, floatOf(op));
}

/// arith.fptosi and arith.fptoui to over 64 bits, for a kernel.
Value floatToWideInteger(Emitter &b, Operation *op) {
  const Type type = op->getResult(0).getType();
  const Type word = withElement(type, b.getI64Type());
  const Value bits = b.make<arith::BitcastOp>(
      word, convertFloat(b, op->getOperand(0), b.getF64Type()));
  const auto masked = [&](Value value, int64_t mask) {
    return b.make<arith::AndIOp>(value, b.integer(word, mask));
  };
  constexpr int64_t kLeadingBit = int64_t{1} << 52;
  const Value digits = b.make<arith::OrIOp>(masked(bits, kLeadingBit - 1),
                                            b.integer(word, kLeadingBit));
  const Value exponent =
      masked(b.make<arith::ShRUIOp>(bits, b.integer(word, 52)), 2047);
  // At this exponent, the last digit is worth 1.
  const Value whole = b.integer(word, 1075);
  const Value middle = b.make<arith::MinUIOp>(exponent, whole);
  const Value down = b.make<arith::MinUIOp>(
      b.make<arith::SubIOp>(whole, middle), b.integer(word, 63));
  const Value up = b.make<arith::SubIOp>(exponent, middle);
  const Value truncated =
      b.make<arith::ExtUIOp>(type, b.make<arith::ShRUIOp>(digits, down));
  const Value size =
      b.make<arith::ShLIOp>(truncated, b.make<arith::ExtUIOp>(type, up));
  return b.select(b.compare(CmpIPredicate::slt, bits, 0),
                  b.make<arith::SubIOp>(b.integer(type, 0), size), size);
}

} // namespace

void expandArithmetic(Emitter &b, Operation *op) {
  if (llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>))
    return;
  FloatType real = floatOf(op);
  if (real && real.getWidth() > 64 && isInKernel(op) &&
      !isa<arith::BitcastOp, arith::SelectOp>(op))
    return b.refuse(op, "a GPU has no floats of more than 64 bits");

  llvm::TypeSwitch<Operation *>(op)
      .Case<arith::ExtFOp, arith::TruncFOp>(
          [&](Operation *) { expandFloatConversion(b, op); })
      .Case<arith::ScalingExtFOp, arith::ScalingTruncFOp>(
          [&](Operation *) { expandScaling(b, op); })
      .Case<arith::AddUIExtendedOp, arith::MulSIExtendedOp,
            arith::MulUIExtendedOp>([&](Operation *) { expandExtended(b, op); })
      // The conversions of these two negate, and so trap near the least index.
      .Case([&](index::CeilDivSOp) {
        b.replace(op, b.make<arith::CeilDivSIOp>(op->getOperands()));
      })
      .Case([&](index::FloorDivSOp) {
        b.replace(op, b.make<arith::FloorDivSIOp>(op->getOperands()));
      })
      .Case([&](arith::SelectOp select) {
        const auto type = dyn_cast<VectorType>(select.getType());
        if (type && type.getRank() > 1)
          select.getConditionMutable().set(b.broadcast(
              select.getCondition(), withElement(type, b.getI1Type())));
      })
      .Case<math::IsFiniteOp, math::IsInfOp, math::IsNaNOp, math::IsNormalOp>(
          [&](Operation *) { b.replace(op, classify(b, op)); })
      .Case<math::CountLeadingZerosOp, math::CountTrailingZerosOp,
            math::CtPopOp>([&](Operation *) { expandBitCount(b, op); })
      .Case([&](math::AbsIOp magnitude) {
        const Value x = magnitude.getOperand();
        const Value negated =
            b.make<arith::SubIOp>(b.integer(x.getType(), 0), x);
        b.replace(op, b.make<arith::MaxSIOp>(x, negated));
      })
      .Case([&](math::ClampFOp clamp) {
        const Value held =
            b.make<arith::MinimumFOp>(clamp.getValue(), clamp.getMax());
        b.replace(op, b.make<arith::MaximumFOp>(held, clamp.getMin()));
      })
      .Case([&](math::SincosOp both) {
        const Value angle = both.getOperand();
        b.replace(op, {b.make<math::SinOp>(angle, both.getFastmath()),
                       b.make<math::CosOp>(angle, both.getFastmath())});
      })
      .Case([&](math::FmaOp fma) {
        if (real.getWidth() <= 16)
          b.replace(op, narrowFma(b, fma));
      })
      .Case<math::FPowIOp, math::IPowIOp, complex::PowiOp>(
          [&](Operation *) { expandIntegerPower(b, op); })
      .Case<complex::BitcastOp, complex::ConstantOp>(
          [&](Operation *) { expandComplex(b, op); })
      .Default([&](Operation *) {
        if (isa<arith::SIToFPOp, arith::UIToFPOp>(op) && needsOwnConversion(op))
          b.replace(op, integerToFloat(b, op));
        else if (isa<arith::FPToSIOp, arith::FPToUIOp>(op) &&
                 integerWidthOf(op->getResult(0)) > 64 && isInKernel(op))
          b.replace(op, floatToWideInteger(b, op));
        else if (const Type wide = widerFloatFor(b, op))
          computeIn(b, op, wide);
        else if (isa<math::TruncOp>(op) && isInKernel(op))
          b.replace(op, truncate(b, op->getOperand(0)));
        else if (isa<math::ExpM1Op, math::Log1pOp>(op) && isInKernel(op))
          keepSignOfZero(b, op);
        else
          expandComplex(b, op);
      });
}

LogicalResult preventRoundingFolds(Operation *function) {
  return Emitter::expandEach(function, [](Emitter &b, Operation *op) {
    if (isa<math::CeilOp, math::FloorOp, math::RoundEvenOp, math::RoundOp,
            math::TruncOp>(op) &&
        isSmallFloat(floatOf(op)))
      computeIn(b, op, b.getF32Type());
  });
}

} // namespace gantry::engine
