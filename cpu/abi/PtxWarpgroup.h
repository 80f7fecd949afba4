// What a thread gives to wgmma.mma_async, and gets from it.

#ifndef GANTRY_CPU_ABI_PTXWARPGROUP_H
#define GANTRY_CPU_ABI_PTXWARPGROUP_H

#include "cpu/abi/PtxMatrices.h"

namespace gantry::cpu::ptx {

/// Each of the four warps has 16 rows of A and of D, laid out as for mma.
struct WarpgroupProduct {
  static constexpr unsigned kRows = 16, kMaxColumns = 256;
  /// The length of A's rows and B's columns.
  static constexpr unsigned kDepthBits = 256;

  auto operator<=>(const WarpgroupProduct &) const = default;

  Fragment a, d;
  DataType bType;
  bool isAInRegisters = false, isATransposed = false, isBTransposed = false;
  bool negates = false, staysFinite = false;
};

/// A simt::CollectiveFunction whose argument is a WarpgroupProduct. Each lane
/// gives its words of D, a word that is zero if D is to be overwritten, B's
/// descriptor, and A's descriptor or registers. It must be called on a fiber.
void multiplyInWarpgroup(const void *description, uint32_t *words,
                         simt::LaneMask lanes);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_ABI_PTXWARPGROUP_H
