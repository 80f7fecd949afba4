// Declares the host function that computes wgmma.mma_async, the matrix product
// that a warpgroup of four warps makes together.

#ifndef GANTRY_CPU_ABI_PTXWARPGROUP_H
#define GANTRY_CPU_ABI_PTXWARPGROUP_H

#include "cpu/abi/PtxMatrices.h"

namespace gantry::cpu::ptx {

/// Describes one such instruction. Each of the four warps has 16 rows of A and
/// of D, laid out as for mma.
struct WarpgroupProduct {
  static constexpr unsigned kRows = 16, kMaxColumns = 256;
  /// The length in bits of A's rows and B's columns.
  static constexpr unsigned kDepthBits = 256;

  auto operator<=>(const WarpgroupProduct &) const = default;

  Fragment a, d;
  DataType bType;
  bool isAInRegisters = false, isATransposed = false, isBTransposed = false;
  bool negates = false, isSatfinite = false;
};

/// A simt::CollectiveFunction whose argument is a WarpgroupProduct. Each lane
/// gives its words of D, a word that is zero if D is to be overwritten, B's
/// descriptor, and A's descriptor or registers. It must be called on a fiber.
void multiplyInWarpgroup(const void *description, uint32_t *words,
                         simt::LaneMask lanes);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_ABI_PTXWARPGROUP_H
