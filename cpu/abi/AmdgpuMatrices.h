// Declares the host function that computes AMD's matrix instructions, MFMA and
// WMMA: D = A * B + C, for matrices that are spread over a wave's registers.

#ifndef GANTRY_CPU_ABI_AMDGPUMATRICES_H
#define GANTRY_CPU_ABI_AMDGPUMATRICES_H

#include "cpu/abi/Operations.h"

namespace gantry::cpu::amdgpu {

/// Says which lane holds which element. WMMA's layout differs between gfx11 and
/// gfx12.
enum class MatrixLayout : uint32_t { Mfma, Wmma11, Wmma12 };

/// The shape of a product, which is the same in every lane. A is size x depth,
/// and B is depth x size.
struct MatrixShape {
  MatrixLayout layout;
  uint32_t size, depth;
  /// How many independent products the wave makes.
  uint32_t blocks = 1;
  /// How many consecutive rows of D a lane of an MFMA holds.
  uint32_t rowsInGroup = 4;
  /// MFMA's modifiers: each 2^cbsz blocks share block abid's A, and blgp
  /// rearranges the lanes of B.
  uint32_t cbsz = 0, abid = 0, blgp = 0;

  auto operator<=>(const MatrixShape &) const = default;
};

/// The types of elements. Xf32 is an f32 whose last 13 bits are ignored. The
/// FNUZ formats are gfx942's, which have no infinity and no negative zero.
enum class Element : uint8_t {
  F64,
  F32,
  Xf32,
  I32,
  F16,
  Bf16,
  I8,
  U8,
  Fp8,
  Bf8,
  Fp8Fnuz,
  Bf8Fnuz,
  I4,
  U4
};

constexpr unsigned bitsOf(Element type) {
  using enum Element;
  if (type <= I32)
    return type == F64 ? 64 : 32;
  return type <= Bf16 ? 16 : (type < I4 ? 8 : 4);
}

struct MatrixProduct {
  /// What one lane holds of a matrix.
  struct Share {
    Element type;
    unsigned words;

    unsigned count() const { return 32 * words / bitsOf(type); }
    auto operator<=>(const Share &) const = default;
  };

  MatrixShape shape;
  /// `sum` describes both C and D.
  Share sum, a, b;
  /// Whether an integer sum saturates. Otherwise it wraps.
  bool clamps;

  auto operator<=>(const MatrixProduct &) const = default;
};

/// A simt::CollectiveFunction whose argument is a MatrixProduct. Each lane
/// gives its words of C, A and B, and gets those of D. An absent lane gives
/// zeros.
void multiplyMatrices(const void *description, uint32_t *words,
                      simt::LaneMask lanes);

} // namespace gantry::cpu::amdgpu

#endif // GANTRY_CPU_ABI_AMDGPUMATRICES_H
