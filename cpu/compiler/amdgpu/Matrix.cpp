// Rewrites the MFMA and WMMA matrix intrinsics as collectives, in which
// multiplyMatrices computes the product for the whole wave.

#include "cpu/abi/AmdgpuMatrices.h"
#include "cpu/compiler/amdgpu/Passes.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

using simt::Builder;

/// One lane's registers of a matrix.
struct Fragment {
  Value *bits;
  Element type;

  MatrixProduct::Share share() const {
    return {type, static_cast<unsigned>(
                      bits->getType()->getPrimitiveSizeInBits() / 32)};
  }
  unsigned count() const { return share().count(); }
};

/// The parts of an intrinsic's name, which reads
/// <result>.<size>x<size>x<depth><input>. There may be a dot before the input,
/// and more parts after it. With 8-bit floats, B's type follows A's.
struct Name {
  StringRef result, ofA, ofB;
  unsigned size = 0, depth = 0;
};

std::optional<Name> parse(StringRef text) {
  Name name;
  std::tie(name.result, text) = text.split('.');
  unsigned columns = 0;
  if (text.consumeInteger(10, name.size) || !text.consume_front("x") ||
      text.consumeInteger(10, columns) || !text.consume_front("x") ||
      text.consumeInteger(10, name.depth) || columns != name.size)
    return std::nullopt;
  std::tie(name.ofA, text) = text.ltrim('.').split('.');
  name.ofB =
      name.ofA == "fp8" || name.ofA == "bf8" ? text.split('.').first : name.ofA;
  return name;
}

std::optional<Element> typeNamed(StringRef name, const Chip &chip) {
  using enum Element;
  const bool isFnuz = chip.name == "gfx942";
  return StringSwitch<std::optional<Element>>(name)
      .Case("f16", F16)
      .Case("bf16", Bf16)
      .Case("f32", F32)
      .Case("xf32", Xf32)
      .Case("f64", F64)
      .Case("fp8", isFnuz ? Fp8Fnuz : Fp8)
      .Case("bf8", isFnuz ? Bf8Fnuz : Bf8)
      .Case("i32", I32)
      .Cases({"i8", "iu8"}, I8)
      .Case("iu4", I4)
      .Default(std::nullopt);
}

/// Emits D = A B + C, and returns this lane's part of D.
Value *multiply(Builder &b, Value *active, const MatrixShape &shape,
                const Fragment &left, const Fragment &right,
                const Fragment &sum, bool clamps = false) {
  const MatrixProduct product = {shape, sum.share(), left.share(),
                                 right.share(), clamps};
  return b.fromWords(
      b.collective(active, multiplyMatrices, b.hostConstant(product),
                   {sum.bits, left.bits, right.bits}, product.sum.words),
      sum.bits->getType());
}

[[noreturn]] void refuseShape(CallInst &call) {
  refuse(call, "a call of " + call.getCalledOperand()->getName());
}

[[noreturn]] void refuseChip(CallInst &call, const Chip &chip) {
  fail('\'', call.getFunction()->getName().str(), "' calls ",
       call.getCalledOperand()->getName().str(), ", which ", chip.name,
       " does not have in a wave of ", chip.waveSize(), kSetChip);
}

struct Types {
  Element a, b, sum;
};

Value *mfma(Builder &b, CallInst &call, Value *active, const Name &name,
            Types types, const Chip &chip) {
  const bool isNew =
      types.a == Element::Xf32 || name.ofA == "fp8" || name.ofA == "bf8";
  if (chip.name != "gfx942" &&
      (isNew || !is_contained({"gfx908", "gfx90a"}, chip.name)))
    refuseChip(call, chip);
  const bool isDouble = types.sum == Element::F64;
  const Fragment sum = {call.getArgOperand(2), types.sum};
  const MatrixShape shape = {
      .layout = MatrixLayout::Mfma,
      .size = name.size,
      .depth = name.depth,
      .blocks = sum.count() * 64 / (name.size * name.size),
      .rowsInGroup = isDouble ? 1U : 4U,
      .cbsz = static_cast<uint32_t>(immediate(call, 3) & 7),
      .abid = static_cast<uint32_t>(immediate(call, 4) & 15),
      .blgp = static_cast<uint32_t>(immediate(call, 5) & 7)};
  // For f64 the blocks are laid out otherwise, and the modifiers mean other
  // things.
  if (isDouble && (shape.blocks != 1 || shape.cbsz || shape.blgp))
    refuseShape(call);
  return multiply(b, active, shape, {call.getArgOperand(0), types.a},
                  {call.getArgOperand(1), types.b}, sum);
}

Value *wmma(Builder &b, CallInst &call, Value *active, const Name &name,
            Types types, const Chip &chip) {
  if (name.depth != 16 && (name.depth != 32 || types.a != Element::I4))
    refuseShape(call);
  // Each integer operand follows a flag for its sign, and the last operand says
  // whether to clamp.
  const bool isInteger = types.sum == Element::I32;
  const auto operand = [&](unsigned n) -> Fragment {
    if (!isInteger)
      return {call.getArgOperand(n), n == 0 ? types.a : types.b};
    const Element ifUnsigned =
        types.a == Element::I4 ? Element::U4 : Element::U8;
    return {call.getArgOperand(2 * n + 1),
            immediate(call, 2 * n) ? types.a : ifUnsigned};
  };
  const bool is11 = chip.generation == 11;
  // On gfx11 a 16-bit result takes one half of each register.
  const bool usesHalves = is11 && bitsOf(types.sum) == 16;
  Value *whole = call.getArgOperand(isInteger ? 4 : 2);
  Fragment sum = {whole, types.sum};
  if (chip.generation < 11 ||
      operand(0).count() != name.depth / (is11 ? 1 : 2) ||
      sum.count() != (usesHalves ? 16 : 8))
    refuseChip(call, chip);
  const int half = usesHalves ? immediate(call, 3) : 0;
  SmallVector<int> used, merged = to_vector(seq(16));
  for (int i = 0; usesHalves && i < 8; ++i) {
    used.push_back(2 * i + half);
    merged[2 * i + half] = 16 + i;
  }
  if (usesHalves)
    sum.bits = b.CreateShuffleVector(whole, used);
  const MatrixShape shape = {is11 ? MatrixLayout::Wmma11 : MatrixLayout::Wmma12,
                             16, name.depth};
  Value *product = multiply(b, active, shape, operand(0), operand(1), sum,
                            isInteger && immediate(call, 5));
  if (usesHalves)
    product = b.CreateShuffleVector(
        whole, b.CreateShuffleVector(product, product, to_vector(seq(16))),
        merged);
  return b.CreateBitCast(product, call.getType());
}

} // namespace

LaneRewrite matrixRewrite(StringRef text, const Chip &chip) {
  const bool isMfma = text.consume_front("llvm.amdgcn.mfma.");
  const std::optional<Name> name =
      isMfma || text.consume_front("llvm.amdgcn.wmma.") ? parse(text)
                                                        : std::nullopt;
  if (!name)
    return {};
  return [isMfma, name = *name, &chip](Builder &b, CallInst &call,
                                       Value *active) {
    const auto ofA = typeNamed(name.ofA, chip), ofB = typeNamed(name.ofB, chip),
               ofSum = typeNamed(name.result, chip);
    if (!ofA || !ofB || !ofSum)
      refuseShape(call);
    return (isMfma ? mfma : wmma)(b, call, active, name, {*ofA, *ofB, *ofSum},
                                  chip);
  };
}

} // namespace gantry::cpu::amdgpu
