// Computes PTX's mma and wmma: gathers the matrices from the lanes' registers,
// has the TensorCore multiply them, and scatters the result.

#include "cpu/abi/PtxMatrices.h"

#include "cpu/abi/Ptx.h"
#include "cpu/exec/matrices/TensorCore.h"
#include "runtime/utils/SmallFloat.h"

#include <cfenv>
#include <cfloat>
#include <cmath>
#include <utility>

namespace gantry::cpu::ptx {
namespace {

using Place = Fragment::Place;

class Warp {
public:
  Warp(const MatrixProduct &product, uint32_t *words)
      : product(product), core(TensorCore::get()), a(words),
        b(a + product.a.wordCount() * kWarpSize),
        c(b + product.b.wordCount() * kWarpSize),
        metadata(c + product.c.wordCount() * kWarpSize), d(words) {}

  void clearAbsentLanes(simt::LaneMask lanes) {
    const size_t count = metadata - a + (product.isSparse() ? kWarpSize : 0);
    for (size_t i = 0; i < count; ++i)
      if (!(lanes >> i % kWarpSize & 1))
        d[i] = 0;
    firstLane = std::countr_zero(lanes);
  }

  void multiply() {
    if (product.d.type == kF64)
      return multiplyDoubles();
    if (product.isByQuadPairs)
      return multiplyByQuadPairs();
    Matrices &matrices =
        Matrices::ofShape(product.a.lines, product.b.lines, product.b.length);
    core.unpack(product.a, a, matrices.a.data());
    core.unpack(product.b, b, matrices.b.data());
    if (product.isSparse())
      spreadA(matrices);
    if (product.d.type == kS32)
      return multiplyIntegers(matrices);
    if (product.a.type.bits == 8 && product.chip >= 90) {
      multiplyAsHalves(matrices);
    } else {
      Summation rule = summationOf(product.chip, product.a.type, product.b.type,
                                   product.d.type);
      // The elements that a sparse A lacks take no room in a block.
      rule.block *= product.isSparse() ? 2 : 1;
      core.unpack(product.c, c, matrices.sums.data());
      core.accumulate(rule, matrices);
    }
    if (product.isSatfinite)
      clampSums(matrices);
    core.pack(product.d, matrices.sums.data(), d);
  }

private:
  Place placeOf(const Fragment &fragment, unsigned lane,
                unsigned element) const {
    const Place first = fragment.placeOf(element);
    return {first.line + lane / 4, first.along + lane % 4 * fragment.run()};
  }

  /// Each sum is a chain of fused multiply-adds, in the order of K.
  void multiplyDoubles() {
    constexpr size_t most = 16;
    using Matrix = double[most][most];
    const auto gather = [&](const Fragment &fragment, const uint32_t *words,
                            Matrix &matrix) {
      for (unsigned i = 0; i < fragment.elementCount(); ++i)
        for (unsigned lane = 0; lane < kWarpSize; ++lane) {
          const uint32_t *low = words + 2 * i * kWarpSize + lane;
          const Place at = placeOf(fragment, lane, i);
          matrix[at.line][at.along] =
              std::bit_cast<double>(uint64_t{low[kWarpSize]} << 32 | *low);
        }
    };
    Matrix rows = {}, columns = {}, starts = {};
    gather(product.a, a, rows);
    gather(product.b, b, columns);
    gather(product.c, c, starts);
    std::fesetround(product.rounding);
    for (unsigned i = 0; i < product.d.elementCount(); ++i)
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const auto [row, column] = placeOf(product.d, lane, i);
        double sum = starts[row][column];
        for (unsigned k = 0; k < product.b.length; ++k)
          sum = std::fma(rows[row][k], columns[column][k], sum);
        const auto bits = std::bit_cast<uint64_t>(sum);
        d[2 * i * kWarpSize + lane] = bits;
        d[(2 * i + 1) * kWarpSize + lane] = bits >> 32;
      }
    std::fesetround(FE_TONEAREST);
  }

  /// The four products of quad pairs are stacked, 8 lines each. They are made
  /// as the diagonal of one product of 32 x 32.
  size_t indexInQuadPairs(const Fragment &fragment, unsigned lane,
                          unsigned element) const {
    const unsigned top = lane / 4 % 4 * 8, first = top + lane / 16 * 4;
    const bool isAcross =
        (fragment.role == Fragment::A && product.isAByColumns) ||
        (fragment.role == Fragment::B && product.isBByRows);
    Place at = isAcross ? Place{first + element, lane % 4}
                        : Place{first + lane % 4, element};
    if (fragment.type == kF32)
      at = {first + (lane & 1) + (element & 2), (lane & 2) + (element & 5)};
    if (fragment.role == Fragment::Accumulator)
      at.along += top;
    return at.along * fragment.lines + at.line;
  }

  void multiplyByQuadPairs() {
    const auto gather = [&](const Fragment &fragment, const uint32_t *words,
                            std::vector<float> &matrix) {
      for (unsigned i = 0; i < fragment.elementCount(); ++i)
        for (unsigned lane = 0; lane < kWarpSize; ++lane) {
          const uint32_t word =
              words[i / fragment.perRegister() * kWarpSize + lane];
          matrix[indexInQuadPairs(fragment, lane, i)] =
              fragment.type == kF32 ? std::bit_cast<float>(word)
                                    : floatFromHalf(word >> i % 2 * 16);
        }
    };
    Matrices &matrices = Matrices::ofShape(32, 32, 4);
    gather(product.a, a, matrices.a);
    gather(product.b, b, matrices.b);
    gather(product.c, c, matrices.sums);
    core.accumulate(summationOf(product.chip, kF16, kF16, product.d.type),
                    matrices);
    // Each sum is moved to where the ordinary layout has the same register.
    float moved[32 * 8];
    for (unsigned i = 0; i < product.d.elementCount(); ++i)
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        const Place at = placeOf(product.d, lane, i);
        moved[at.along * 32 + at.line] =
            matrices.sums[indexInQuadPairs(product.d, lane, i)];
      }
    core.pack(product.d, moved, d);
  }

  /// Returns the column in which an element of a sparse A belongs. A row is
  /// made of units of 16 bits, or of 8 for narrower types. Two of each four
  /// units are kept, and two bits of metadata say which each of them is.
  unsigned columnOf(Place kept) const {
    const unsigned bits = product.a.type.bits, unitBits = bits >= 16 ? 16 : 8;
    const unsigned unit = kept.along * bits / unitBits;
    const unsigned row = kept.line % 8, isLower = kept.line / 8;
    // With 16-bit units a lane has the metadata of two rows, and otherwise of
    // one.
    const unsigned holder = unitBits == 16 ? unit / 8 : unit / 16 * 2 + isLower;
    const unsigned shift =
        unitBits == 16 ? unit % 8 * 2 + 16 * isLower : unit % 16 * 2;
    const unsigned holders = product.a.length * bits / unitBits / 8;
    const unsigned selector = metadata[kWarpSize + firstLane];
    const unsigned lane = 4 * row + (selector * holders + holder) % 4;
    const unsigned index = metadata[lane] >> shift & 3;
    return ((unit / 2 * 4 + index) * unitBits + kept.along * bits % unitBits) /
           bits;
  }

  /// Makes a sparse A dense.
  void spreadA(Matrices &matrices) const {
    const size_t m = matrices.m;
    const std::vector kept(matrices.a.begin(),
                           matrices.a.begin() + m * product.a.length);
    std::fill_n(matrices.a.begin(), m * matrices.k, 0);
    for (unsigned along = 0; along < product.a.length; ++along)
      for (unsigned line = 0; line < m; ++line)
        matrices.a[columnOf({line, along}) * m + line] = kept[along * m + line];
  }

  void multiplyIntegers(Matrices &matrices) const {
    if (product.countsDifferences) {
      // x xor y is x (1 - y) + (1 - x) y, which is a product twice as long.
      const size_t inA = size_t{matrices.m} * matrices.k;
      const size_t inB = size_t{matrices.n} * matrices.k;
      Matrices::ofShape(matrices.m, matrices.n, 2 * matrices.k);
      for (size_t i = 0; i < inA; ++i)
        matrices.a[inA + i] = 1 - matrices.a[i];
      for (size_t i = 0; i < inB; ++i)
        matrices.b[inB + i] = std::exchange(matrices.b[i], 1 - matrices.b[i]);
    }
    accumulateIntegers(matrices, product.d, product.isSatfinite, c, d);
  }

  /// From sm_90 on, mma has no fp8 of its own. It widens the factors to f16,
  /// sums the even pairs along K and then the odd ones, and adds C last.
  void multiplyAsHalves(Matrices &matrices) const {
    const auto sortPairs = [k = matrices.k](std::vector<float> &matrix,
                                            size_t lines) {
      const std::vector old(matrix.begin(), matrix.begin() + lines * k);
      for (size_t pair = 0; pair < k / 2; ++pair)
        std::copy_n(&old[2 * pair * lines], 2 * lines,
                    &matrix[(pair % 2 * k / 2 + pair / 2 * 2) * lines]);
    };
    sortPairs(matrices.a, matrices.m);
    sortPairs(matrices.b, matrices.n);
    Summation rule = summationOf(product.chip, kF16, kF16, product.d.type);
    rule.block = matrices.k / 2;
    std::vector<float> starts(size_t{matrices.m} * matrices.n);
    std::ranges::copy(starts, matrices.sums.begin());
    core.accumulate(rule, matrices);
    core.unpack(product.c, c, starts.data());
    for (size_t i = 0; i < starts.size(); ++i) {
      float &sum = matrices.sums[i];
      sum = rule.isHalf ? floatFromHalf(halfFromDouble(double{sum} + starts[i]))
                        : sum + starts[i];
    }
  }

  void clampSums(Matrices &matrices) const {
    const float largest = product.d.type == kF16 ? 65504 : FLT_MAX;
    for (float &sum : std::span(matrices.sums).first(matrices.m * matrices.n))
      sum = std::isnan(sum) ? 0 : std::clamp(sum, -largest, largest);
  }

  const MatrixProduct &product;
  const TensorCore &core;
  const uint32_t *a, *b, *c, *metadata;
  uint32_t *d;
  unsigned firstLane = 0;
};

} // namespace

void multiplyMatrices(const void *product, uint32_t *words,
                      simt::LaneMask lanes) {
  Warp warp(*static_cast<const MatrixProduct *>(product), words);
  if (lanes != UINT32_MAX)
    warp.clearAbsentLanes(lanes);
  warp.multiply();
}

} // namespace gantry::cpu::ptx
