// Translates the video instructions, which work on bytes, half-words and words
// that are picked from registers, as in `vadd4.u32.u32.u32 d.b10, a.b0123, b,
// c`. Each part is widened to 64 bits, where nothing overflows.

#include "cpu/compiler/ptx/Operation.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

/// An operand without its selector, and what that selects.
struct Selection {
  Operand whole;
  /// The size of a part, and the numbers of the parts, with the last written
  /// first. There are none if the operand has no selector.
  unsigned bits = 32;
  SmallVector<unsigned, 4> parts = {};
};

Selection selectionOf(const Operand &operand) {
  Selection selection = {operand};
  selection.whole.isMinus = false;
  const auto [name, selector] = StringRef(operand.name).rsplit('.');
  const StringRef digits = selector.substr(1);
  if (digits.empty() || !StringRef("bh").contains(selector[0]) ||
      digits.find_first_not_of("01234567") != StringRef::npos)
    return selection;
  selection.whole.name = name;
  selection.bits = selector[0] == 'b' ? 8 : 16;
  for (const char digit : reverse(digits))
    selection.parts.push_back(digit - '0');
  return selection;
}

Value *partOf(Builder &b, Value *whole, unsigned bits, unsigned index,
              DataType type) {
  if (bits * index >= whole->getType()->getIntegerBitWidth())
    fail("it selects a part that its registers do not have");
  return b.CreateIntCast(
      b.CreateTrunc(b.CreateLShr(whole, bits * index), b.getIntNTy(bits)),
      b.getInt64Ty(), type.isSigned());
}

Value *clamp(Builder &b, Value *value, unsigned bits, bool isSigned) {
  const auto bound = [&](int64_t number) {
    return ConstantInt::getSigned(value->getType(), number);
  };
  return b.CreateBinaryIntrinsic(
      Intrinsic::smin,
      b.CreateBinaryIntrinsic(Intrinsic::smax, value,
                              bound(isSigned ? minIntN(bits) : 0)),
      bound(isSigned ? maxIntN(bits) : maxUIntN(bits)));
}

/// Replaces one part of a word by the low bits of `value`.
Value *merge(Builder &b, Value *word, Value *value, unsigned bits,
             unsigned index) {
  if (bits * index >= 32)
    fail("it selects a part that its destination does not have");
  const uint32_t mask = maxUIntN(bits) << bits * index;
  Value *moved =
      b.CreateShl(b.CreateTrunc(value, b.getInt32Ty()), bits * index);
  return b.CreateOr(b.CreateAnd(word, ~mask), b.CreateAnd(moved, mask));
}

class Video {
public:
  explicit Video(Operation &op)
      : op(op), b(op.b), kind(StringRef(op.name).drop_front().rtrim("24")),
        compares(kind == "set"), result(compares ? kB32 : op.type(0)),
        ofA(op.type(compares ? 0 : 1)), ofB(op.type(compares ? 1 : 2)),
        saturates(!compares && op.has("sat")),
        target(selectionOf(op.operand(0))) {
    if (compares)
      mode = op.requireOneOf({"eq", "ne", "lt", "le", "gt", "ge"});
    else if (kind.starts_with("sh"))
      mode = op.requireOneOf({"clamp", "wrap"});
  }

  void emitScalar() {
    Value *value = combine(readPart(1, ofA), readPart(2, ofB));
    if (saturates)
      value = clamp(b, value, target.bits, result.isSigned());
    if (const std::string_view how = op.oneOf({"add", "min", "max"});
        !how.empty())
      value = apply(how, value, partOf(b, op.read(3, kB32), 32, 0, result));
    op.write(target.whole, target.parts.empty()
                               ? b.CreateTrunc(value, b.getInt32Ty())
                               : merge(b, op.read(3, kB32), value, target.bits,
                                       target.parts[0]));
  }

  /// The parts of a and b are numbered together, with a's first.
  void emitPacked() {
    const unsigned count = op.name.back() - '0', bits = 32 / count;
    const Selection first = selectionOf(op.operand(1)),
                    second = selectionOf(op.operand(2));
    Value *both =
        op.pack({op.read(first.whole, kB32), op.read(second.whole, kB32)});
    const auto read = [&](const Selection &source, unsigned lane,
                          unsigned usual, DataType type) {
      if (!source.parts.empty() &&
          (source.parts.size() != count || source.bits != bits))
        fail("a source must select ", count, " parts of ", bits, " bits");
      return partOf(b, both, bits,
                    source.parts.empty() ? usual : source.parts[lane], type);
    };
    const bool adds = op.has("add");
    Value *word = op.read(3, kB32);
    for (unsigned lane = 0; lane < count; ++lane) {
      if (!target.parts.empty() && !is_contained(target.parts, lane))
        continue;
      Value *value = combine(read(first, lane, lane, ofA),
                             read(second, lane, count + lane, ofB));
      if (saturates)
        value = clamp(b, value, bits, result.isSigned());
      word = adds ? b.CreateAdd(word, b.CreateTrunc(value, b.getInt32Ty()))
                  : merge(b, word, value, bits, lane);
    }
    op.write(target.whole, word);
  }

  void emitMultiplyAdd() {
    const bool negatesProduct = op.operand(1).isMinus != op.operand(2).isMinus;
    const bool negatesSum = op.operand(3).isMinus;
    const bool isSigned =
        ofA.isSigned() || ofB.isSigned() || negatesProduct || negatesSum;
    Type *wide = b.getInt128Ty();
    Value *product = b.CreateMul(b.CreateSExt(readPart(1, ofA), wide),
                                 b.CreateSExt(readPart(2, ofB), wide));
    Value *addend = b.CreateIntCast(
        op.read(selectionOf(op.operand(3)).whole, kB32), wide, isSigned);
    Value *total = b.CreateAdd(negatesProduct ? b.CreateNeg(product) : product,
                               negatesSum ? b.CreateNeg(addend) : addend);
    total = b.CreateAdd(total, ConstantInt::get(wide, op.has("po")));
    if (const std::string_view scale = op.oneOf({"shr7", "shr15"});
        !scale.empty())
      total = b.CreateAShr(total, scale == "shr7" ? 7 : 15);
    op.write(b.CreateTrunc(saturates ? clamp(b, total, 32, isSigned) : total,
                           b.getInt32Ty()));
  }

private:
  Value *readPart(size_t index, DataType type) {
    const Selection source = selectionOf(op.operand(index));
    if (source.parts.size() > 1)
      fail("operand ", index + 1, " must select a single part");
    return partOf(b, op.read(source.whole, kB32), source.bits,
                  source.parts.empty() ? 0 : source.parts[0], type);
  }

  Value *apply(StringRef how, Value *x, Value *y) {
    if (how == "add")
      return b.CreateAdd(x, y);
    return b.CreateBinaryIntrinsic(
        how == "min" ? Intrinsic::smin : Intrinsic::smax, x, y);
  }

  Value *combine(Value *x, Value *y) {
    if (compares)
      return b.CreateZExt(b.CreateICmp(relation(), x, y), b.getInt64Ty());
    if (kind == "sub")
      return b.CreateSub(x, y);
    if (kind == "absdiff")
      return b.CreateSub(apply("max", x, y), apply("min", x, y));
    if (kind == "avrg") { // A half is rounded away from zero.
      Value *sum = b.CreateAdd(x, y);
      return b.CreateAShr(
          b.CreateAdd(sum, b.CreateZExt(b.CreateIsNotNeg(sum), sum->getType())),
          1);
    }
    if (!kind.starts_with("sh"))
      return apply(kind, x, y);
    y = mode == "wrap" ? b.CreateAnd(y, 31) : apply("min", y, b.getInt64(32));
    // The manual's intermediate result is a signed number of 34 bits.
    return kind == "shr" ? b.CreateAShr(x, y)
                         : partOf(b, b.CreateShl(x, y), 34, 0, kS32);
  }

  CmpInst::Predicate relation() const {
    return StringSwitch<CmpInst::Predicate>(mode)
        .Case("eq", CmpInst::ICMP_EQ)
        .Case("ne", CmpInst::ICMP_NE)
        .Case("lt", CmpInst::ICMP_SLT)
        .Case("le", CmpInst::ICMP_SLE)
        .Case("gt", CmpInst::ICMP_SGT)
        .Default(CmpInst::ICMP_SGE);
  }

  Operation &op;
  Builder &b;
  /// The instruction's name, without its v and its number of parts.
  const StringRef kind;
  const bool compares;
  const DataType result, ofA, ofB;
  const bool saturates;
  const Selection target;
  /// The relation of a comparison, or how a shift limits its amount.
  std::string_view mode;
};

void scalar(Operation &op) { Video(op).emitScalar(); }
void packed(Operation &op) { Video(op).emitPacked(); }

constexpr const char *kVideo = "u32 s32";

constexpr Row kVideoRows[] = {
    {"vabsdiff", kVideo, scalar},
    {"vabsdiff2", kVideo, packed},
    {"vabsdiff4", kVideo, packed},
    {"vadd", kVideo, scalar},
    {"vadd2", kVideo, packed},
    {"vadd4", kVideo, packed},
    {"vavrg2", kVideo, packed},
    {"vavrg4", kVideo, packed},
    {"vmad", kVideo, [](Operation &op) { Video(op).emitMultiplyAdd(); }},
    {"vmax", kVideo, scalar},
    {"vmax2", kVideo, packed},
    {"vmax4", kVideo, packed},
    {"vmin", kVideo, scalar},
    {"vmin2", kVideo, packed},
    {"vmin4", kVideo, packed},
    {"vset", kVideo, scalar},
    {"vset2", kVideo, packed},
    {"vset4", kVideo, packed},
    {"vshl", kVideo, scalar},
    {"vshr", kVideo, scalar},
    {"vsub", kVideo, scalar},
    {"vsub2", kVideo, packed},
    {"vsub4", kVideo, packed}};

} // namespace

Rows videoInstructions() { return kVideoRows; }

} // namespace gantry::cpu::ptx
