// What translated code calls where a few instructions would not do.

#ifndef GANTRY_CPU_ABI_PTXFUNCTIONS_H
#define GANTRY_CPU_ABI_PTXFUNCTIONS_H

#include "cpu/abi/Operations.h"

namespace gantry::cpu::ptx {

/// fns. All ones if there is no such bit.
uint32_t findNthSetBit(uint32_t mask, uint32_t base, int32_t offset);

/// For e4m3, or else e5m2. Narrowing is to the nearest finite number.
float floatFromFp8(uint32_t bits, uint32_t isE4m3);
uint32_t fp8FromFloat(float value, uint32_t isE4m3);

uint64_t nanoseconds();

/// A simt::CollectiveFunction on the two words of a 64-bit value. They become
/// the lanes that gave the same value, and all that took part.
void matchLanes(const void *, uint32_t *words, simt::LaneMask lanes);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_ABI_PTXFUNCTIONS_H
