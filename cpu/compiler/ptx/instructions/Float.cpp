// Translates floating-point arithmetic in f16, bf16, their packed pairs, f32
// and f64.

#include "cpu/compiler/ptx/Rounding.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

/// Does `work` on the sources widened to `inner`, or if that is null, to at
/// least f32. Then rounds, with the flushing and clamping asked for.
void computeIn(Operation &op, size_t arity, Type *inner, Rounding mode,
               function_ref<Value *(Values)> work) {
  Builder &b = op.b;
  Type *type = op.llvmType(op.type().lane());
  if (!inner)
    inner = type->is16bitFPTy() ? b.getFloatTy() : type;
  const bool flushes = op.has("ftz");
  const Clamp clamp(op);
  op.compute(arity, [&](Values sources) {
    SmallVector<Value *> wide;
    for (Value *source : sources)
      wide.push_back(widen(b, flushes ? flush(b, source) : source, inner));
    Value *result = narrow(b, work(wide), type, mode);
    return clamp(flushes ? flush(b, result) : result);
  });
}

void computePlainly(Operation &op, size_t arity,
                    function_ref<Value *(Values)> work) {
  computeIn(op, arity, nullptr, Rounding::Nearest, work);
}

/// Computes a product, a quotient or a root in twice the precision, which is
/// enough to tell on which side of a narrow number the exact result lies.
void computeRounded(Operation &op, size_t arity, Rounding mode,
                    function_ref<Value *(Values)> work) {
  computeIn(op, arity,
            mode == Rounding::Nearest
                ? nullptr
                : widerType(op.llvmType(op.type().lane())),
            mode, work);
}

/// Lets LLVM fuse an operation that has no rounding modifier with another, as
/// the GPU's compiler may.
Value *markFusable(Value *result, std::optional<Rounding> mode) {
  if (auto *instruction = dyn_cast<Instruction>(result); instruction && !mode)
    instruction->setHasAllowContract(true);
  return result;
}

void addOrSubtract(Operation &op) {
  Builder &b = op.b;
  const std::optional<Rounding> given = takeRounding(op);
  const Rounding mode = given.value_or(Rounding::Nearest);
  const bool adds = op.name == "add";
  computeRounded(op, 2, mode, [&](Values x) {
    if (mode != Rounding::Nearest)
      return oddSum(b, x[0], adds ? x[1] : b.CreateFNeg(x[1]), mode);
    return markFusable(
        adds ? b.CreateFAdd(x[0], x[1]) : b.CreateFSub(x[0], x[1]), given);
  });
}

void multiply(Operation &op) {
  const std::optional<Rounding> given = takeRounding(op);
  computeRounded(op, 2, given.value_or(Rounding::Nearest), [&](Values x) {
    return markFusable(op.b.CreateFMul(x[0], x[1]), given);
  });
}

void multiplyAdd(Operation &op) {
  Builder &b = op.b;
  const Rounding mode = takeRounding(op).value_or(Rounding::Nearest);
  if (mode == Rounding::Nearest && op.type().bits > 16)
    return computePlainly(
        op, 3, [&](Values x) { return b.CreateFMA(x[0], x[1], x[2]); });
  computeIn(op, 3, widerType(op.llvmType(op.type().lane())), mode,
            [&](Values x) {
              return oddSum(b, b.CreateFMul(x[0], x[1]), x[2], mode);
            });
}

Value *reciprocal(Builder &b, Value *value) {
  return b.CreateFDiv(ConstantFP::get(value->getType(), 1), value);
}

Value *root(Builder &b, Value *value) {
  return b.CreateUnaryIntrinsic(Intrinsic::sqrt, value);
}

void divide(Operation &op) {
  Builder &b = op.b;
  const bool isQuick = op.oneOf({"approx", "full"}) == "approx";
  computeRounded(
      op, 2, takeRounding(op).value_or(Rounding::Nearest), [&](Values x) {
        Value *divisor = x[1];
        // The quick form multiplies by a reciprocal, which may underflow.
        if (isQuick) {
          Type *type = divisor->getType();
          Value *isHuge =
              b.CreateFCmpOGT(b.CreateUnaryIntrinsic(Intrinsic::fabs, divisor),
                              ConstantFP::get(type, 0x1p126));
          divisor = b.CreateSelect(
              isHuge, b.CreateCopySign(ConstantFP::getInfinity(type), divisor),
              divisor);
        }
        return b.CreateFDiv(x[0], divisor);
      });
}

/// The coarse f64 forms of rcp and rsqrt work on the upper word alone.
Value *upperWord(Builder &b, Value *value) {
  Value *bits = b.CreateBitCast(value, b.getInt64Ty());
  return b.CreateBitCast(b.CreateAnd(bits, ~uint64_t{UINT32_MAX}),
                         value->getType());
}

template <bool TakesRoot, bool Inverts>
void rootOrReciprocal(Operation &op) {
  Builder &b = op.b;
  const bool isCoarse = op.has("approx") && op.type() == kF64 && op.has("ftz");
  computeRounded(
      op, 1, takeRounding(op).value_or(Rounding::Nearest), [&](Values x) {
        Value *result = isCoarse ? upperWord(b, flush(b, x[0])) : x[0];
        if (TakesRoot)
          result = root(b, result);
        if (Inverts)
          result = reciprocal(b, result);
        return isCoarse ? upperWord(b, flush(b, result)) : result;
      });
}

template <Intrinsic::ID Function>
void approximate(Operation &op) {
  op.requireOneOf({"approx"});
  computePlainly(op, 1, [&](Values x) {
    return op.b.CreateUnaryIntrinsic(Function, x[0]);
  });
}

void minOrMax(Operation &op) {
  Builder &b = op.b;
  const bool keepsNan = op.has("NaN"), xorsSigns = op.has("xorsign");
  const bool isAbsolute = op.has("abs");
  const auto least = keepsNan ? Intrinsic::minimum : Intrinsic::minimumnum;
  const auto most = keepsNan ? Intrinsic::maximum : Intrinsic::maximumnum;
  const size_t arity = op.type() == kF32 && op.operandCount() > 3 ? 3 : 2;
  computePlainly(op, arity, [&](Values x) -> Value * {
    const auto source = [&](size_t index) {
      return isAbsolute ? b.CreateUnaryIntrinsic(Intrinsic::fabs, x[index])
                        : x[index];
    };
    Value *found = source(0);
    for (size_t index = 1; index < arity; ++index)
      found = b.CreateBinaryIntrinsic(op.name == "min" ? least : most, found,
                                      source(index));
    if (!xorsSigns)
      return found;
    Type *bits = b.getIntNTy(found->getType()->getScalarSizeInBits());
    Value *sign =
        b.CreateXor(b.CreateBitCast(x[0], bits), b.CreateBitCast(x[1], bits));
    return b.CreateCopySign(found, b.CreateBitCast(sign, found->getType()));
  });
}

void changeSign(Operation &op) {
  const bool flushes = op.has("ftz");
  op.compute(1, [&](Values x) -> Value * {
    Value *value = flushes ? flush(op.b, x[0]) : x[0];
    return op.name == "neg" ? op.b.CreateFNeg(value)
                            : op.b.CreateUnaryIntrinsic(Intrinsic::fabs, value);
  });
}

constexpr const char *kAll = "f32 f64 f16 f16x2 bf16 bf16x2";
constexpr const char *kArithmetic = "f32 f64 f16 f16x2 bf16 bf16x2 f32x2";
constexpr const char *kWide = "f32 f64", *kNarrow = "f32 f16 f16x2 bf16 bf16x2";

constexpr Row kFloatRows[] = {
    {"abs", kAll, changeSign},
    {"add", kArithmetic, addOrSubtract},
    {"copysign", kWide,
     [](Operation &op) {
       op.write(op.b.CreateCopySign(op.read(2), op.read(1)));
     }},
    {"cos", "f32", approximate<Intrinsic::cos>},
    {"div", kWide, divide},
    {"ex2", kNarrow, approximate<Intrinsic::exp2>},
    {"fma", kArithmetic, multiplyAdd},
    {"lg2", "f32", approximate<Intrinsic::log2>},
    {"mad", kWide, multiplyAdd},
    {"max", kAll, minOrMax},
    {"min", kAll, minOrMax},
    {"mul", kArithmetic, multiply},
    {"neg", kAll, changeSign},
    {"rcp", kWide, rootOrReciprocal<false, true>},
    {"rsqrt", kWide, rootOrReciprocal<true, true>},
    {"sin", "f32", approximate<Intrinsic::sin>},
    {"sqrt", kWide, rootOrReciprocal<true, false>},
    {"sub", kArithmetic, addOrSubtract},
    {"tanh", kNarrow, approximate<Intrinsic::tanh>}};

} // namespace

Rows floatInstructions() { return kFloatRows; }

} // namespace gantry::cpu::ptx
