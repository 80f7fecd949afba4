// Declares the host functions that compute PTX's wmma and mma instructions: D =
// A B + C, for matrices that are spread over a warp's registers.

#ifndef GANTRY_CPU_ABI_PTXMATRICES_H
#define GANTRY_CPU_ABI_PTXMATRICES_H

#include "cpu/abi/Operations.h"
#include "cpu/abi/PtxTypes.h"

#include <algorithm>

namespace gantry::cpu::ptx {

struct Shape {
  std::string_view name;
  uint16_t m, n, k;
  /// The widths in bits that an element of A or B may have, ORed together, for
  /// wmma, mma and mma.sp.
  uint8_t inWmma, inDense, inSparse;
};

inline constexpr Shape kShapes[] = {
    {"m16n16k16", 16, 16, 16, 16 | 8, 0, 0},
    {"m32n8k16", 32, 8, 16, 16 | 8, 0, 0},
    {"m8n32k16", 8, 32, 16, 16 | 8, 0, 0},
    {"m16n16k8", 16, 16, 8, 32, 0, 0},
    {"m8n8k4", 8, 8, 4, 64, 64 | 16, 0},
    {"m8n8k16", 8, 8, 16, 0, 8, 0},
    {"m8n8k32", 8, 8, 32, 4, 4, 0},
    {"m8n8k128", 8, 8, 128, 1, 1, 0},
    {"m16n8k4", 16, 8, 4, 0, 64 | 32, 0},
    {"m16n8k8", 16, 8, 8, 0, 64 | 32 | 16, 32},
    {"m16n8k16", 16, 8, 16, 0, 64 | 16 | 8, 32 | 16},
    {"m16n8k32", 16, 8, 32, 0, 8 | 4, 16 | 8},
    {"m16n8k64", 16, 8, 64, 0, 4, 8 | 4},
    {"m16n8k128", 16, 8, 128, 0, 1, 4},
    {"m16n8k256", 16, 8, 256, 0, 1, 0}};

/// Says how one matrix is spread over the registers. A line is a column of B,
/// or a row of any other matrix, and the matrix is cut into tiles of 8 lines.
/// Lanes 4i to 4i + 3 share line i of each tile, and each holds a run of
/// adjacent elements of it.
struct Fragment {
  enum Role : uint8_t { A, B, Accumulator };

  /// The position of one of lane 0's elements: its line, and its index along
  /// that line.
  struct Place {
    unsigned line, along;
  };

  Role role;
  DataType type;
  uint16_t lines, length;

  unsigned registerBits() const { return std::max<unsigned>(type.bits, 32); }
  unsigned perRegister() const { return registerBits() / type.bits; }
  unsigned run() const { return role == Accumulator ? 2 : perRegister(); }
  unsigned elementCount() const { return lines * length / 32; }
  unsigned registerCount() const { return elementCount() / perRegister(); }

  unsigned wordCount() const { return elementCount() * type.bits / 32; }
  auto operator<=>(const Fragment &) const = default;

  Place placeOf(unsigned element) const {
    const unsigned tile = element / run(), width = 4 * run();
    const unsigned down = lines / 8, across = length / width;
    return {8 * (role == B ? tile / across : tile % down),
            width * (role == B ? tile % across : tile / down) +
                element % run()};
  }
};

struct MatrixProduct {
  bool isSparse() const { return a.length < b.length; }
  auto operator<=>(const MatrixProduct &) const = default;

  /// A sparse A has half of B's length.
  Fragment a, b, c, d;
  /// For one-bit elements, whether the operation is .xor.popc instead of
  /// .and.popc.
  bool countsDifferences = false;
  /// Whether the instruction has .satfinite.
  bool isSatfinite = false;
  /// mma.m8n8k4 on f16 is four products, by eight lanes each.
  bool isByQuadPairs = false, isAByColumns = false, isBByRows = false;
  /// The rounding mode of an f64 product, as <cfenv> numbers it.
  int32_t rounding = 0;
  /// The chip whose tensor cores' rounding is reproduced, such as 80 for sm_80.
  unsigned chip = 0;
};

/// A simt::CollectiveFunction whose argument is a MatrixProduct. Each lane
/// gives its words of A, B and C, and for a sparse A the metadata and its
/// selector. It gets its words of D.
void multiplyMatrices(const void *product, uint32_t *words,
                      simt::LaneMask lanes);

/// Returns the function for an ldmatrix or an stmatrix of 1, 2 or 4 matrices,
/// whose argument is the block's shared memory. Each lane gives the low 32 bits
/// of its row's address, and then gets or gives its registers.
simt::CollectiveFunction squareTransfer(bool loads, unsigned count,
                                        bool isTransposed);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_ABI_PTXMATRICES_H
