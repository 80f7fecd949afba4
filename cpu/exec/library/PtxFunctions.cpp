// Implements the PTX instructions that are too long to emit inline. These
// functions run on the kernel's own stack, under either executor.

#include "cpu/abi/PtxFunctions.h"

#include "cpu/abi/Ptx.h"
#include "runtime/utils/SmallFloat.h"

#include <chrono>
#include <cmath>

namespace gantry::cpu::ptx {

uint32_t findNthSetBit(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0)
    return base < 32 && (mask >> base & 1) ? base : UINT32_MAX;
  const int step = offset > 0 ? 1 : -1;
  for (uint32_t bit = base; bit < 32; bit += step) {
    offset -= mask >> bit & 1 ? step : 0;
    if (offset == 0)
      return bit;
  }
  return UINT32_MAX;
}

float floatFromFp8(uint32_t bits, uint32_t isE4m3) {
  if (!isE4m3)
    return floatFromHalf(bits << 8);
  // e4m3 has no infinity. With its fields in an f16's places, the bias is 8
  // off.
  if ((bits & 0x7f) == 0x7f)
    return NAN;
  return 0x1p8F * floatFromHalf((bits & 0x80) << 8 | (bits & 0x7f) << 7);
}

uint32_t fp8FromFloat(float value, uint32_t isE4m3) {
  if (std::isnan(value))
    return 0x7f;
  const int fractionBits = isE4m3 ? 3 : 2, leastExponent = isE4m3 ? -6 : -14;
  const float size = std::min(std::abs(value), isE4m3 ? 448.F : 57344.F);
  const int exponent = std::max(std::ilogb(size), leastExponent);
  // The leading one, and a carry out of rounding, add to the exponent field.
  const uint32_t magnitude =
      ((exponent - leastExponent) << fractionBits) +
      std::lrint(std::ldexp(size, fractionBits - exponent));
  return magnitude | (std::signbit(value) ? 0x80 : 0);
}

uint64_t nanoseconds() {
  return std::chrono::nanoseconds(
             std::chrono::system_clock::now().time_since_epoch())
      .count();
}

void matchLanes(const void *, uint32_t *words, simt::LaneMask lanes) {
  uint32_t *low = words, *high = words + kWarpSize;
  for (simt::LaneMask rest = lanes; rest != 0;) {
    const int first = std::countr_zero(rest);
    simt::LaneMask same = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      if ((rest >> lane & 1) && low[lane] == low[first] &&
          high[lane] == high[first])
        same |= simt::LaneMask{1} << lane;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      if (same >> lane & 1) {
        low[lane] = same;
        high[lane] = lanes;
      }
    rest &= ~same;
  }
}

} // namespace gantry::cpu::ptx
