// Declares the host functions that translated PTX calls for instructions that
// are too complex to expand inline.

#ifndef GANTRY_CPU_ABI_PTXFUNCTIONS_H
#define GANTRY_CPU_ABI_PTXFUNCTIONS_H

#include "cpu/abi/Operations.h"

namespace gantry::cpu::ptx {

/// Implements fns. Returns all ones if there is no such bit.
uint32_t findNthSetBit(uint32_t mask, uint32_t base, int32_t offset);

/// These convert from and to e4m3, or e5m2 if `isE4m3` is zero. Narrowing
/// rounds to the nearest finite number.
float floatFromFp8(uint32_t bits, uint32_t isE4m3);
uint32_t fp8FromFloat(float value, uint32_t isE4m3);

uint64_t nanoseconds();

/// A simt::CollectiveFunction for match.sync. Each lane gives the two words of
/// a 64-bit value. It gets the mask of the lanes that gave the same value, and
/// the mask of all that took part.
void matchLanes(const void *, uint32_t *words, simt::LaneMask lanes);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_ABI_PTXFUNCTIONS_H
