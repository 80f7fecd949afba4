// D = A B + C, for matrices that are spread over a warp's registers.

#ifndef GANTRY_CPU_ABI_PTXMATRICES_H
#define GANTRY_CPU_ABI_PTXMATRICES_H

#include "cpu/abi/Operations.h"
#include "cpu/abi/PtxTypes.h"

#include <algorithm>

namespace gantry::cpu::ptx {

struct Shape {
  std::string_view name;
  uint16_t m, n, k;
  /// The bits that an element of A or B may have, as a set: for wmma, mma and
  /// mma.sp.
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

/// How one matrix lies in the registers. It is made of tiles of 8 lines, which
/// are B's columns and the others' rows. Lanes 4 i to 4 i + 3 share line i of
/// each tile, and each has a run of neighbouring elements in it.
struct Fragment {
  enum Role : uint8_t { A, B, Accumulator };

  /// Where an element of lane 0 is.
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
  /// For single bits: count those that differ, and not those set in both.
  bool countsDifferences = false;
  bool staysFinite = false;
  /// mma.m8n8k4 on f16 is four products, by eight lanes each.
  bool isByQuadPairs = false, isAByColumns = false, isBByRows = false;
  /// For f64; as in <cfenv>.
  int32_t rounding = 0;
  /// The chip whose rounding it has, such as 80 for sm_80.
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
