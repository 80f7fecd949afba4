// The rules by which an NVIDIA GPU serves one warp's access, which is a
// request. docs/profiling.md states them, with their sources.

#ifndef GANTRY_CPU_EXEC_PROFILE_REQUESTS_H
#define GANTRY_CPU_EXEC_PROFILE_REQUESTS_H

#include "cpu/abi/Operations.h"
#include "cpu/abi/Probes.h"

#include <span>

namespace gantry::cpu::profile {

inline constexpr unsigned kSectorBytes = 32, kBanks = 32, kBankBytes = 4;

/// Counts sectors, which are aligned pieces of 32 bytes of global memory, or
/// wavefronts, which are passes over the banks of shared memory.
struct Cost {
  uint64_t actual = 0, ideal = 0;

  uint64_t excess() const { return actual - std::min(actual, ideal); }
  void add(Cost other, uint64_t times = 1) {
    actual += other.actual * times;
    ideal += other.ideal * times;
  }
};

/// Takes the addresses of the active lanes, and may reorder them.
Cost countSectors(std::span<uint64_t> addresses, unsigned bytes);

/// The offset in shared memory that each lane uses, or kInactive.
using Offsets = std::array<uint32_t, simt::kMinWarpSize>;
inline constexpr uint32_t kInactive = UINT32_MAX;

/// Returns how many bytes each address of the access stands for. The address of
/// a matrix access is that of a row.
inline unsigned widthOf(const Probe &access) {
  return access.isMatrix() ? 16 : access.bytes;
}

/// Returns how many consecutive lanes are served together.
unsigned groupSize(const Offsets &offsets, const Probe &access);
Cost countWavefronts(const Offsets &offsets, const Probe &access);

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_EXEC_PROFILE_REQUESTS_H
