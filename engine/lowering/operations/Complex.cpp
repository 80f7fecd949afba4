// Turns complex arithmetic into real arithmetic. It uses MLIR's formulas, and
// replaces or corrects those that are inexact.

#include "engine/lowering/operations/Passes.h"

#include "engine/lowering/Rewriting.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/DialectConversion.h"

using namespace mlir;
using arith::CmpFPredicate;

namespace gantry::engine {
namespace {

/// The real part is in the low bits, as it is in memory.
Value expandComplexBitcast(Emitter &b, complex::BitcastOp op) {
  const auto as = [&](Type type, Value value) {
    return value.getType() == type ? value
                                   : b.make<arith::BitcastOp>(type, value);
  };
  const Value operand = op.getOperand();
  if (operand.getType() == op.getType())
    return operand;
  const auto result = dyn_cast<ComplexType>(op.getType());
  const Type part =
      (result ? result : cast<ComplexType>(operand.getType())).getElementType();
  const unsigned width = part.getIntOrFloatBitWidth();
  const Type half = b.getIntegerType(width);
  const Type whole = b.getIntegerType(2 * width);
  const Value shift = b.integer(whole, width);
  if (result) {
    const Value bits = as(whole, operand);
    const Value real = as(part, b.resize(bits, half));
    const Value high = b.make<arith::ShRUIOp>(bits, shift);
    return complexOf(b, real, as(part, b.resize(high, half)));
  }
  const auto [real, imaginary] = partsOf(b, operand);
  const Value low = b.make<arith::ExtUIOp>(whole, as(half, real));
  const Value high = b.make<arith::ExtUIOp>(whole, as(half, imaginary));
  return as(op.getType(),
            b.make<arith::OrIOp>(low, b.make<arith::ShLIOp>(high, shift)));
}

/// MLIR's formulas subtract exponentials, which cancel near the real axis.
Value complexSineOrCosine(Emitter &b, Operation *op) {
  const auto [x, y] = partsOf(b, op->getOperand(0));
  Value even = b.make<math::SinOp>(x);
  Value odd = b.make<math::CosOp>(x);
  if (isa<complex::CosOp>(op))
    even = std::exchange(odd, b.make<arith::NegFOp>(even));
  // A zero stays one, even if the hyperbolic function overflows.
  const auto times = [&](Value factor, Value hyperbolic) {
    const Value isZero =
        b.compare(CmpFPredicate::OEQ, factor, b.real(factor.getType(), 0.0));
    return b.select(isZero, factor, b.make<arith::MulFOp>(factor, hyperbolic));
  };
  const Value real = times(even, b.make<math::CoshOp>(y));
  return complexOf(b, real, times(odd, b.make<math::SinhOp>(y)));
}

/// complex.log and complex.log1p. MLIR's formulas lose the real part near 1,
/// and give 0 for log1p(-1).
Value complexLogarithm(Emitter &b, Operation *op) {
  const auto [given, y] = partsOf(b, op->getOperand(0));
  const auto number = [&](double value) { return b.real(y.getType(), value); };
  const bool addsOne = isa<complex::Log1pOp>(op);
  const Value other = b.make<arith::AddFOp>(given, number(addsOne ? 1 : -1));
  const Value x = addsOne ? other : given;
  const Value excess = addsOne ? given : other;
  // The square of the modulus, less 1.
  const Value widened =
      b.make<arith::MulFOp>(excess, b.make<arith::AddFOp>(excess, number(2)));
  const Value growth =
      b.make<arith::AddFOp>(widened, b.make<arith::MulFOp>(y, y));
  const Value near =
      b.make<arith::MulFOp>(b.make<math::Log1pOp>(growth), number(0.5));
  const Value far =
      b.make<math::LogOp>(b.make<complex::AbsOp>(complexOf(b, x, y)));
  const Value size = b.make<math::AbsFOp>(growth);
  const Value real =
      b.select(b.compare(CmpFPredicate::OLT, size, number(0.5)), near, far);
  return complexOf(b, real, b.make<math::Atan2Op>(y, x));
}

/// Zero to a power whose real part is positive is zero. MLIR's formula gives
/// NaN unless that power is real.
void correctPowerOfZero(Emitter &b, Operation *op) {
  auto power = dyn_cast<complex::PowOp>(op);
  if (!power)
    return;
  const Value real = b.make<complex::ReOp>(power.getRhs());
  const Value part = b.real(real.getType(), 0.0);
  const Value zero = complexOf(b, part, part);
  const Value isZero = b.make<complex::EqualOp>(power.getLhs(), zero);
  b.replaceWhere(op, b.both(isZero, b.compare(CmpFPredicate::OGT, real, part)),
                 zero);
}

/// MLIR's complex.expm1 overflows as soon as the exponential of the real part
/// does, though the result may be finite. Its complex.exp does not.
void correctLargeExpm1(Emitter &b, Operation *op) {
  if (!isa<complex::Expm1Op>(op))
    return;
  const Value real = b.make<complex::ReOp>(op->getOperand(0));
  const Value one = b.real(real.getType(), 1.0);
  const Value power = b.make<complex::ExpOp>(op->getOperand(0));
  const Value less = b.make<complex::SubOp>(
      power, complexOf(b, one, b.real(real.getType(), 0.0)));
  const Value large = b.real(real.getType(), 20.0);
  b.replaceWhere(op, b.compare(CmpFPredicate::OGT, real, large), less);
}

LogicalResult convertComplexOps(ArrayRef<Operation *> ops) {
  if (ops.empty())
    return success();
  MLIRContext *context = ops[0]->getContext();
  RewritePatternSet patterns(context);
  populateComplexToStandardConversionPatterns(patterns);
  ConversionTarget target(*context);
  target.addLegalDialect<arith::ArithDialect, math::MathDialect>();
  target.addLegalOp<complex::CreateOp, complex::ImOp, complex::ReOp>();
  ConversionConfig config;
  config.foldingMode = DialectConversionFoldingMode::Never;
  return applyPartialConversion(ops, target, std::move(patterns), config);
}

} // namespace

std::pair<Value, Value> partsOf(Emitter &b, Value number) {
  return {b.make<complex::ReOp>(number), b.make<complex::ImOp>(number)};
}

Value complexOf(Emitter &b, Value real, Value imaginary) {
  return b.make<complex::CreateOp>(ComplexType::get(real.getType()), real,
                                   imaginary);
}

void expandComplex(Emitter &b, Operation *op) {
  if (auto constant = dyn_cast<complex::ConstantOp>(op)) {
    const auto part = [&](unsigned which) {
      return b.make<arith::ConstantOp>(
          cast<TypedAttr>(constant.getValue()[which]));
    };
    if (isSmallFloat(constant.getType().getElementType()))
      b.replace(op, complexOf(b, part(0), part(1)));
  } else if (auto bitcast = dyn_cast<complex::BitcastOp>(op)) {
    b.replace(op, expandComplexBitcast(b, bitcast));
  } else if (isa<complex::CosOp, complex::SinOp>(op)) {
    b.replace(op, complexSineOrCosine(b, op));
  } else if (isa<complex::Log1pOp, complex::LogOp>(op)) {
    b.replace(op, complexLogarithm(b, op));
  }
}

LogicalResult convertComplex(Operation *root) {
  return success(succeeded(Emitter::expandEach(root, correctPowerOfZero)) &&
                 succeeded(Emitter::expandEach(root, correctLargeExpm1)) &&
                 succeeded(convertComplexOps(opsNamed(root, {"complex"}))));
}

LogicalResult preventComplexFolds(Operation *function) {
  SmallVector<Operation *> ops = opsNamed(
      function, {"complex.add", "complex.exp", "complex.log", "complex.sub"});
  // The others stay, since the sparsifier needs to see sums of complex numbers.
  llvm::erase_if(ops, [](Operation *op) {
    return llvm::none_of(op->getOperands(), [&](Value operand) {
      Operation *source = operand.getDefiningOp();
      if (isa<complex::ExpOp, complex::LogOp>(op))
        return isa_and_nonnull<complex::ExpOp, complex::LogOp>(source);
      if (isa_and_nonnull<complex::AddOp, complex::SubOp>(source))
        return llvm::is_contained(op->getOperands(), source->getOperand(1));
      auto constant = dyn_cast_or_null<complex::ConstantOp>(source);
      return constant && llvm::all_of(constant.getValue(), [](Attribute part) {
               return cast<FloatAttr>(part).getValue().isZero();
             });
    });
  });
  return convertComplexOps(ops);
}

} // namespace gantry::engine
