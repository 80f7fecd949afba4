// Gives each chip's rule of summation, and multiplies integers.

#include "cpu/exec/matrices/TensorCore.h"

#include "cpu/abi/Ptx.h"
#include "runtime/support/process/PerThread.h"

#include <bit>

namespace gantry::cpu::ptx {
namespace {

int leastExponentOf(DataType type) {
  if (type.kind == DataType::E4m3)
    return -6;
  return type == kF16 || type.kind == DataType::E5m2 ? -14 : -126;
}

void growTo(auto &elements, size_t count) {
  if (elements.size() < count)
    elements.resize(count);
}

} // namespace

Summation summationOf(unsigned chip, DataType a, DataType b, DataType d) {
  if (!a.isFloat())
    return {.block = UINT16_MAX,
            .alignedBits = 40,
            .leastExponent = 0,
            .leastOfA = 0,
            .leastOfB = 0,
            .keptBits = 23,
            .isHalf = false};
  // A chip that lacks a type takes the rule of the first that has it.
  if (a != kF16)
    chip = std::max(chip, a.bits == 8 ? 89U : 80U);
  // Volta, the chips from Turing to Ada, and those from Hopper on each take
  // twice as many bits of factors at once as the last, and keep one bit more.
  const int step = int{chip >= 75} + int{chip >= 90};
  const bool isHalf = d == kF16, isFp8 = a.bits == 8;
  return {.block = (64U << step) / a.bits,
          .alignedBits = isFp8 ? 13 : 23 + step,
          .leastExponent = (isHalf ? -19 : -131) - step,
          .leastOfA = leastExponentOf(a),
          .leastOfB = leastExponentOf(b),
          .keptBits = isHalf ? 10 : (isFp8 ? 13 : 23),
          .isHalf = isHalf};
}

Matrices &Matrices::ofShape(unsigned m, unsigned n, unsigned k) {
  Matrices &own = PerThread<Matrices>::get();
  own.m = m;
  own.n = n;
  own.k = k;
  growTo(own.a, size_t{m} * k);
  growTo(own.b, size_t{n} * k);
  growTo(own.sums, size_t{m} * n);
  growTo(own.widened, size_t{2} * (m + n) * k + 8);
  growTo(own.exponents, size_t{m + n} * k);
  return own;
}

void accumulateIntegers(Matrices &matrices, const Fragment &fragment,
                        bool saturates, const uint32_t *c, uint32_t *d) {
  // Without C, every sum is below 2^24, so a float holds it.
  const size_t count = size_t{matrices.m} * matrices.n;
  std::fill_n(matrices.sums.begin(), count, 0);
  const TensorCore &core = TensorCore::get();
  core.accumulate(summationOf(0, kS32, kS32, kS32), matrices);
  uint32_t sums[simt::kMaxCollectiveWords * kWarpSize];
  core.pack({fragment.role, kF32, fragment.lines, fragment.length},
            matrices.sums.data(), sums);
  for (size_t i = 0; i < count; ++i) {
    const int64_t sum = static_cast<int32_t>(c[i]) +
                        static_cast<int64_t>(std::bit_cast<float>(sums[i]));
    d[i] = saturates ? std::clamp<int64_t>(sum, INT32_MIN, INT32_MAX) : sum;
  }
}

} // namespace gantry::cpu::ptx
