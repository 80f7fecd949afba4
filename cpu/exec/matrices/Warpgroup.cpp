// Computes one warp's quarter of a wgmma product. The product is made at once,
// not asynchronously.

#include "cpu/abi/Ptx.h"
#include "cpu/abi/PtxWarpgroup.h"
#include "cpu/exec/matrices/Squares.h"
#include "cpu/exec/matrices/TensorCore.h"
#include "cpu/exec/tma/Tma.h"

#include <bit>
#include <cstring>

namespace gantry::cpu::ptx {
namespace {

using tma::executor, tma::kChunkBytes, tma::require, tma::swizzled;

constexpr unsigned kGroupRows = WarpgroupProduct::kRows;

/// A matrix in shared memory, as a descriptor gives it. Its lines are A's rows
/// or B's columns.
class SharedMatrix {
public:
  /// `descriptor` points to lane 0's two words.
  explicit SharedMatrix(const uint32_t *descriptor)
      : SharedMatrix(uint64_t{descriptor[kWarpSize]} << 32 | *descriptor) {}

  /// Decodes `count` lines from `first` on into a matrix. It goes by tiles of
  /// eight chunks, each of which is laid out like a register of B.
  void read(DataType type, unsigned first, uint16_t count, bool isTransposed,
            float *matrix) const {
    uint32_t words[WarpgroupProduct::kMaxColumns * 8];
    uint32_t *tile = words;
    for (unsigned line = first; line < first + count; line += 8)
      for (unsigned half = 0; half < 2; ++half, tile += kWarpSize) {
        for (unsigned i = 0; i < 8; ++i)
          readChunk(isTransposed ? across(2 * line, 8 * half + i)
                                 : within(line + i, half * kChunkBytes),
                    tile + 4 * i);
        if (isTransposed)
          transposeSquare(tile);
      }
    const uint16_t depth = WarpgroupProduct::kDepthBits / type.bits;
    TensorCore::get().unpack({Fragment::B, type, count, depth}, words, matrix);
  }

private:
  explicit SharedMatrix(uint64_t descriptor)
      : observer(executor().blockObserver()),
        start(executor().cluster.fromLowBits(executor().running().rank(),
                                             field(descriptor, 0))),
        leading(field(descriptor, 16)), stride(field(descriptor, 32)),
        firstLine(descriptor >> 49 & 7),
        span(descriptor >> 62 ? 256 >> (descriptor >> 62) : kChunkBytes) {}

  static size_t field(uint64_t descriptor, unsigned shift) {
    return (descriptor >> shift & 0x3fff) * kChunkBytes;
  }

  /// Returns an offset in a K-major matrix, where eight lines lie one span
  /// apart.
  size_t within(size_t line, size_t byte) const {
    return line / 8 * stride + line % 8 * span +
           (span == kChunkBytes ? byte / kChunkBytes * leading : byte);
  }

  /// Returns an offset in an MN-major matrix, where a span runs across lines
  /// and eight steps along K follow it.
  size_t across(size_t byte, size_t along) const {
    const bool isPlain = span == kChunkBytes;
    return (byte >> std::countr_zero(span)) * (isPlain ? stride : leading) +
           (byte & (span - 1)) + along / 8 * (isPlain ? leading : stride) +
           along % 8 * span;
  }

  void readChunk(size_t offset, uint32_t *words) const {
    const char *address = swizzled(start + offset, span, firstLine);
    if (observer)
      observer->checkRead(address, kChunkBytes);
    std::memcpy(words, address, kChunkBytes);
  }

  BlockObserver *observer;
  char *start;
  size_t leading, stride, firstLine, span;
};

void requireWholeWarpgroup(simt::LaneMask lanes) {
  const uint32_t threads = executor().kernelCall().blockThreads();
  require(executor().running().warpInBlock() / 4 < threads / 128,
          "a wgmma needs a whole warpgroup of 128 threads, and the block has ",
          threads);
  require(lanes == UINT32_MAX, "only ", std::popcount(lanes),
          " lanes of a warp take part in a wgmma, which needs all 32");
}

} // namespace

void multiplyInWarpgroup(const void *description, uint32_t *words,
                         simt::LaneMask lanes) {
  requireWholeWarpgroup(lanes);
  const auto &product = *static_cast<const WarpgroupProduct *>(description);
  const Fragment &a = product.a, &d = product.d;
  const uint32_t *accumulates = words + d.wordCount() * kWarpSize;
  const uint32_t *ofB = accumulates + kWarpSize, *ofA = ofB + 2 * kWarpSize;
  const TensorCore &core = TensorCore::get();
  Matrices &matrices = Matrices::ofShape(kGroupRows, d.length, a.length);
  if (product.isAInRegisters)
    core.unpack(a, ofA, matrices.a.data());
  else
    SharedMatrix(ofA).read(
        a.type, executor().running().warpInBlock() % 4 * kGroupRows, kGroupRows,
        product.isATransposed, matrices.a.data());
  SharedMatrix(ofB).read(product.bType, 0, d.length, product.isBTransposed,
                         matrices.b.data());
  if (product.negates)
    for (float &element : std::span(matrices.a).first(kGroupRows * a.length))
      element = -element;
  if (!*accumulates)
    std::fill_n(words, d.wordCount() * kWarpSize, 0);
  if (d.type == kS32)
    return accumulateIntegers(matrices, d, product.isSatfinite, words, words);
  core.unpack(d, words, matrices.sums.data());
  core.accumulate(summationOf(90, a.type, product.bType, d.type), matrices);
  core.pack(d, matrices.sums.data(), words);
}

} // namespace gantry::cpu::ptx
