// Lists the NVIDIA chips that the CPU device can emulate.

#ifndef GANTRY_CPU_ABI_NVIDIACHIPS_H
#define GANTRY_CPU_ABI_NVIDIACHIPS_H

#include "cpu/abi/Operations.h"
#include "runtime/support/process/Settings.h"

#include <algorithm>

namespace gantry::cpu {

/// The limits are those of the CUDA programming guide's table of compute
/// capabilities. The number of multiprocessors is that of one card with the
/// chip.
struct NvidiaChip {
  /// The compute capability, such as 80 for sm_80.
  unsigned number;
  /// The most shared memory that a block can have.
  unsigned sharedBytes;
  unsigned multiprocessors;
  /// The most blocks and threads that one multiprocessor holds at once.
  unsigned residentBlocks, residentThreads;
  /// Whether it has clusters and tensor maps.
  bool isHopper = false;

  /// From sm_80 on, each block also takes shared memory for the system.
  constexpr unsigned reservedSharedBytes() const {
    return number >= 80 ? 1024 : 0;
  }

  /// Returns how many blocks one multiprocessor holds, if each has this many
  /// threads and bytes of shared memory. It ignores their use of registers,
  /// which is not known here and could only lower the result.
  constexpr unsigned occupancy(unsigned threads, size_t blockBytes) const {
    const size_t reserved = reservedSharedBytes();
    const unsigned warps = (threads + 31) / 32;
    return std::min<size_t>({residentBlocks, residentThreads / 32 / warps,
                             (sharedBytes + reserved) /
                                 std::max<size_t>(blockBytes + reserved, 1)});
  }
};

/// Returns the chip with this number. Any other number gives the device that
/// takes every program: an sm_80 with the features and the size of an H100.
constexpr NvidiaChip nvidiaChip(unsigned number) {
  constexpr NvidiaChip chips[] = {
      {70, 96 << 10, 80, 32, 2048},         // V100
      {72, 96 << 10, 8, 32, 2048},          // AGX Xavier
      {75, 64 << 10, 40, 16, 1024},         // T4
      {80, 163 << 10, 108, 32, 2048},       // A100
      {86, 99 << 10, 84, 16, 1536},         // A40
      {87, 163 << 10, 16, 16, 1536},        // AGX Orin
      {89, 99 << 10, 142, 24, 1536},        // L40
      {90, 227 << 10, 132, 32, 2048, true}, // H100
  };
  for (const NvidiaChip &chip : chips)
    if (chip.number == number)
      return chip;
  return {80, simt::kMaxSharedBytes, 132, 32, 2048, true};
}

/// Returns the chip that GANTRY_CPU_NVIDIA_CHIP names.
inline NvidiaChip ownChip() { return nvidiaChip(settings().cpuNvidiaChip); }

} // namespace gantry::cpu

#endif // GANTRY_CPU_ABI_NVIDIACHIPS_H
