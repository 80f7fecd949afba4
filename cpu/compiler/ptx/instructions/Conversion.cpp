// Translates cvt, which converts between any two of the integer and
// floating-point types.

#include "cpu/abi/PtxFunctions.h"
#include "cpu/compiler/ptx/Rounding.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

bool isEightBitFloat(DataType type) { return type.kind >= DataType::E4m3; }

/// Clamps an integer of type `from` to the range of `to`, and converts it.
Value *saturate(Builder &b, Value *value, DataType from, DataType to) {
  const unsigned width = from.bits;
  const unsigned valueBits = to.bits - to.isSigned();
  if (from.isSigned() && (!to.isSigned() || to.bits < width))
    value = b.CreateBinaryIntrinsic(
        Intrinsic::smax, value,
        b.getInt(APInt::getHighBitsSet(width,
                                       to.isSigned() ? width - valueBits : 0)));
  if (valueBits < width - from.isSigned())
    value = b.CreateBinaryIntrinsic(
        from.isSigned() ? Intrinsic::smin : Intrinsic::umin, value,
        b.getInt(APInt::getLowBitsSet(width, valueBits)));
  return b.CreateIntCast(value, b.getIntNTy(to.bits), from.isSigned());
}

/// cvt.pack: two saturated numbers, below what is left of a third operand.
void packIntegers(Operation &op) {
  Builder &b = op.b;
  const DataType to = op.type(0);
  if (!op.has("sat") || op.type(1) != kS32 || to.isFloat() || to.bits > 16 ||
      to.lanes != 1)
    fail("the CPU device has no such cvt.pack");
  Value *pair = op.pack({saturate(b, op.read(2, kS32), kS32, to),
                         saturate(b, op.read(1, kS32), kS32, to)});
  if (to.bits < 16 && op.type(2) == kB32)
    pair = b.CreateOr(b.CreateZExt(pair, b.getInt32Ty()),
                      b.CreateShl(op.read(3, kB32), 2 * to.bits));
  op.write(pair);
}

/// Converts one lane, as the instruction's modifiers say.
class Converter {
public:
  Converter(Operation &op, DataType from, DataType to)
      : op(op), b(op.b), from(from), to(to), whole(takeWholeRounding(op)),
        mode(takeRounding(op).value_or(Rounding::Nearest)),
        flushes(op.has("ftz")),
        isSatfinite(to.isFloat() && op.has("satfinite")),
        tiesAway(to.kind == DataType::Tf32 && op.has("rna")) {}

  Value *convertToInteger(Value *value) {
    const bool saturates = op.has("sat");
    Type *type = op.llvmType(to);
    if (!from.isFloat())
      return saturates ? saturate(b, value, from, to)
                       : b.CreateIntCast(value, type, from.isSigned());
    value = readFloat(value);
    Value *result = b.CreateIntrinsic(to.isSigned() ? Intrinsic::fptosi_sat
                                                    : Intrinsic::fptoui_sat,
                                      {type, value->getType()}, {value});
    if (from.bits != 64 && to.bits != 64)
      return result;
    // Only the narrow forms make a NaN zero.
    return b.CreateSelect(b.CreateFCmpUNO(value, value),
                          b.getInt(APInt::getSignMask(to.bits)), result);
  }

  Value *convertToFloat(Value *value, const Clamp &clamp) {
    value = from.isFloat() ? readFloat(value) : readInteger(value);
    if (to.kind >= DataType::Tf32) {
      if (!from.isFloat() || !value->getType()->isFloatTy())
        fail("the CPU device has no cvt between these types");
      return to.kind == DataType::Tf32 ? toTf32(clamp(value))
                                       : toEightBits(clamp(value));
    }
    Type *type = op.llvmType(to);
    if (isSatfinite)
      value = limit(value, APFloat::getLargest(type->getFltSemantics()));
    value = value->getType()->getScalarSizeInBits() < to.bits
                ? widen(b, value, type)
                : narrow(b, value, type, mode);
    return clamp(flushes && to == kF32 ? flush(b, value) : value);
  }

private:
  static Intrinsic::ID takeWholeRounding(Operation &op) {
    constexpr std::pair<std::string_view, Intrinsic::ID> modes[] = {
        {"rni", Intrinsic::roundeven},
        {"rzi", Intrinsic::trunc},
        {"rmi", Intrinsic::floor},
        {"rpi", Intrinsic::ceil}};
    for (const auto &[name, intrinsic] : modes)
      if (op.has(name))
        return intrinsic;
    return Intrinsic::not_intrinsic;
  }

  /// Returns the source as an f32 or an f64, rounded to a whole number if the
  /// instruction asks for that.
  Value *readFloat(Value *value) {
    if (isEightBitFloat(from))
      return op.callHost("ptx.from_fp8", reinterpret_cast<void *>(floatFromFp8),
                         b.getFloatTy(),
                         {b.CreateZExt(value, b.getInt32Ty()),
                          b.getInt32(from.kind == DataType::E4m3)});
    if (from.bits == 16)
      value = widen(b, value, b.getFloatTy());
    else if (flushes && from == kF32 && to != kF16) // As a GPU does.
      value = flush(b, value);
    const bool isImplied = whole == Intrinsic::trunc && !to.isFloat();
    return whole == Intrinsic::not_intrinsic || isImplied
               ? value
               : b.CreateUnaryIntrinsic(whole, value);
  }

  /// Returns an integer source in the destination's type, or in a type from
  /// which it can be correctly rounded to that.
  Value *readInteger(Value *value) {
    const auto convert = [&](Value *part, Type *type) {
      return from.isSigned() ? b.CreateSIToFP(part, type)
                             : b.CreateUIToFP(part, type);
    };
    if (mode == Rounding::Nearest && (to == kF32 || to == kF64))
      return convert(value, op.llvmType(to));
    if (from.bits < 64)
      return convert(value, b.getDoubleTy());
    Type *wide = widerType(to == kF64 ? b.getDoubleTy() : b.getFloatTy());
    return oddSum(b, convert(b.CreateAnd(value, ~uint64_t{UINT32_MAX}), wide),
                  convert(b.CreateAnd(value, UINT32_MAX), wide),
                  Rounding::Zero);
  }

  Value *limit(Value *value, const APFloat &largest) {
    Value *bound = ConstantFP::get(value->getType(), largest.convertToDouble());
    return b.CreateMaximum(b.CreateMinimum(value, bound), b.CreateFNeg(bound));
  }

  /// Rounds to tf32, which is held as an f32 whose last 13 bits are zero.
  Value *toTf32(Value *value) {
    if (mode > Rounding::Zero)
      fail("tf32 is rounded with .rna, .rn or .rz");
    if (isSatfinite)
      value = limit(value, APFloat::getLargest(APFloat::FloatTF32()));
    Value *bits = b.CreateBitCast(value, b.getInt32Ty());
    Value *bias = b.getInt32(tiesAway ? 0x1000 : 0);
    if (!tiesAway && mode == Rounding::Nearest)
      bias = b.CreateAdd(b.CreateAnd(b.CreateLShr(bits, 13), 1),
                         b.getInt32(0xfff));
    return b.CreateAnd(b.CreateSelect(b.CreateFCmpUNO(value, value),
                                      b.getInt32(INT32_MAX),
                                      b.CreateAdd(bits, bias)),
                       ~uint32_t{0x1fff});
  }

  Value *toEightBits(Value *value) {
    if (mode != Rounding::Nearest || !isSatfinite)
      fail("8-bit floats are made with .rn.satfinite");
    return b.CreateTrunc(
        op.callHost("ptx.to_fp8", reinterpret_cast<void *>(fp8FromFloat),
                    b.getInt32Ty(),
                    {value, b.getInt32(to.kind == DataType::E4m3)}),
        b.getInt8Ty());
  }

  Operation &op;
  Builder &b;
  DataType from, to;
  Intrinsic::ID whole;
  Rounding mode;
  bool flushes, isSatfinite, tiesAway;
};

void convert(Operation &op) {
  if (op.has("pack"))
    return packIntegers(op);
  const DataType to = op.type(0), from = op.type(1);
  const auto isNumber = [](DataType type) {
    return type.kind > DataType::Bits && type.bits >= 8 &&
           (type.lanes == 1 || type.isFloat());
  };
  if (!isNumber(to) || !isNumber(from) || from.kind == DataType::Tf32 ||
      from.lanes > to.lanes)
    fail("the CPU device has no cvt between these types");
  Converter converter(op, from.lane(), to.lane());
  if (!to.isFloat())
    return op.write(op.operand(0), converter.convertToInteger(op.read(1, from)),
                    to.isSigned());

  auto lanes = op.unpack(op.read(1, from), op.llvmType(from.lane()));
  if (from.lanes < to.lanes) // The first of two sources is the upper lane.
    lanes.insert(lanes.begin(), op.read(2, from));
  const Clamp clamp(op);
  for (Value *&lane : lanes)
    lane = converter.convertToFloat(lane, clamp);
  op.write(op.pack(lanes));
}

constexpr Row kConversionRows[] = {{"cvt", nullptr, convert}};

} // namespace

Rows conversionInstructions() { return kConversionRows; }

} // namespace gantry::cpu::ptx
