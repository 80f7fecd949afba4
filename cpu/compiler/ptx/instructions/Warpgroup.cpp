// Translates wgmma, with which a warpgroup of four warps multiplies matrices
// from shared memory.

#include "cpu/abi/PtxWarpgroup.h"

#include "cpu/abi/PtxFiberCalls.h"
#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

bool isFp8(DataType type) { return type.kind >= DataType::E4m3; }

bool goTogether(DataType d, DataType a, DataType b) {
  if (a.bits != b.bits || a.lanes != 1 || b.lanes != 1)
    return false;
  if (a.bits == 1)
    return d == kS32 && a.kind == DataType::Bits && a == b;
  if (d == kS32)
    return a.bits == 8 && all_of(std::array{a, b}, [](DataType type) {
             return type.kind == DataType::Unsigned || type.isSigned();
           });
  if ((isFp8(a) && isFp8(b)) || (a == kF16 && b == kF16))
    return d == kF16 || d == kF32;
  return d == kF32 && a == b &&
         (a.kind == DataType::Bfloat || a.kind == DataType::Tf32);
}

WarpgroupProduct describeProduct(Operation &op) {
  const DataType d = op.type(0), a = op.type(1), b = op.type(2);
  if (!goTogether(d, a, b))
    fail("its types do not go together");
  const uint16_t k = WarpgroupProduct::kDepthBits / a.bits;
  StringRef shape =
      op.take([](StringRef each) { return each.starts_with("m64n"); });
  uint16_t n = 0;
  if (!shape.consume_front("m64n") || shape.consumeInteger(10, n) ||
      shape != concat('k', k) || n == 0 || n % 8 != 0 ||
      n > WarpgroupProduct::kMaxColumns)
    fail("with these types its shape must be m64nNk", k,
         ", where N is a multiple of 8 up to ", WarpgroupProduct::kMaxColumns);
  WarpgroupProduct product = {
      {Fragment::A, a, WarpgroupProduct::kRows, k},
      {Fragment::Accumulator, d, WarpgroupProduct::kRows, n},
      b};
  if (a.bits == 1) {
    op.requireOneOf({"and"});
    op.requireOneOf({"popc"});
  }
  product.isSatfinite = d == kS32 && op.has("satfinite");
  product.isAInRegisters = op.operand(1).kind == Operand::Vector;
  return product;
}

/// Reads the operands after scale-d: the signs of A and B and, for 16-bit
/// types, whether each is transposed.
void takeImmediates(Operation &op, WarpgroupProduct &product) {
  size_t next = 4;
  const auto isSet = [&](int64_t clear, int64_t set) {
    const Operand &operand = op.operand(next++);
    const auto value = static_cast<int64_t>(operand.value);
    if (operand.kind != Operand::Integer || (value != clear && value != set))
      fail("operand ", next, " must be ", clear, " or ", set);
    return value == set;
  };
  if (!product.a.type.isFloat())
    return;
  product.negates = isSet(1, -1);
  product.negates ^= isSet(1, -1);
  if (product.a.type.bits != 16)
    return;
  product.isATransposed = !product.isAInRegisters && isSet(0, 1);
  product.isBTransposed = isSet(0, 1);
}

void emitWarpgroupProduct(Operation &op) {
  Builder &b = op.b;
  WarpgroupProduct product = describeProduct(op);
  takeImmediates(op, product);

  op.note(check::Note::Uniform, op.read(2, kB64));
  if (!product.isAInRegisters)
    op.note(check::Note::Uniform, op.read(1, kB64));
  const ArrayRef<Operand> sums = op.elements(0, product.d.registerCount());
  SmallVector<Value *> inputs;
  for (const Operand &sum : sums)
    inputs.push_back(op.read(sum, kB32));
  inputs.append(
      {b.CreateZExt(op.read(3, kPred), b.getInt32Ty()), op.read(2, kB64)});
  for (const Operand &ofA : op.elements(1, product.isAInRegisters ? 4 : 1))
    inputs.push_back(op.read(ofA, product.isAInRegisters ? kB32 : kB64));
  for (const auto [sum, word] : zip_equal(
           sums, b.collective(b.getInt32(UINT32_MAX), multiplyInWarpgroup,
                              b.hostConstant(product), inputs, sums.size(),
                              {simt::kNeedsFiber, simt::kReadsShared,
                               simt::kIsAsynchronous})))
    op.write(sum, word);
}

void wgmma(Operation &op) {
  op.requireOneOf({"sync"});
  op.has("aligned");
  const std::string_view kind =
      op.requireOneOf({"mma_async", "fence", "commit_group", "wait_group"});
  if (kind == "mma_async")
    return emitWarpgroupProduct(op);
  op.note(check::Note::Uniform);
  if (kind != "wait_group")
    return op.note(kind == "fence" ? check::Note::WgmmaFence
                                   : check::Note::WgmmaCommit);
  op.note(check::Note::WgmmaWait, op.read(0, kB32));
  // After it, one thread may tell others that the whole warpgroup has read.
  op.call(FiberCall::WaitForWarpgroup, {});
}

constexpr Row kWarpgroupRows[] = {{"wgmma", nullptr, wgmma}};

} // namespace

Rows warpgroupInstructions() { return kWarpgroupRows; }

} // namespace gantry::cpu::ptx
