// Reproduces the arithmetic of NVIDIA's tensor cores bit for bit, for mma, wmma
// and wgmma. It follows Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor
// Cores"; docs/tensor-cores.md gives the rule.

#ifndef GANTRY_CPU_EXEC_MATRICES_TENSORCORE_H
#define GANTRY_CPU_EXEC_MATRICES_TENSORCORE_H

#include "cpu/abi/PtxMatrices.h"

#include <span>
#include <vector>

namespace gantry::cpu::ptx {

/// How a tensor core adds up a dot product. It takes a block of products at a
/// time, and aligns them and the running sum to the largest of their exponents.
struct Summation {
  /// How many products make a block.
  unsigned block;
  /// How many bits below that exponent each term keeps.
  int alignedBits;
  /// The least that the exponent can be.
  int leastExponent;
  /// The exponents that subnormal elements of A and of B are taken to have.
  int leastOfA, leastOfB;
  /// How many fraction bits a block's sum keeps.
  int keptBits;
  /// Whether the sum is an f16, which is rounded to nearest. Otherwise it is an
  /// f32, which is truncated towards zero.
  bool isHalf;
};

/// Returns the rule for a product of these types on a chip, such as 90 for
/// sm_90. For integers the rule is exact. It does not cover f64.
Summation summationOf(unsigned chip, DataType a, DataType b, DataType d);

/// The matrices of one product, as floats, which hold every element type
/// exactly. An element of each is at `along * lines + line`, in the terms of
/// Fragment. So A is m x k, B is n x k, and the sums are m x n.
struct Matrices {
  /// Returns the calling host thread's instance, resized for this shape. Its
  /// contents are unspecified.
  static Matrices &ofShape(unsigned m, unsigned n, unsigned k);

  unsigned m = 0, n = 0, k = 0;
  std::vector<float> a, b, sums;
  /// Working memory for `accumulate`.
  std::vector<double> widened;
  std::vector<int32_t> exponents;
};

/// The inner loops, compiled for one instruction set. `words` holds a warp's
/// registers as a simt::CollectiveFunction gets them.
struct TensorCore {
  /// Returns the versions that this processor can run, with the fastest last.
  static std::span<const TensorCore> versions();
  static const TensorCore &get() { return versions().back(); }

  /// Decodes the registers of a fragment into a matrix.
  void (*unpack)(const Fragment &fragment, const uint32_t *words,
                 float *matrix);
  /// Does the reverse for an accumulator of f16 or f32, whose type must hold
  /// every value exactly.
  void (*pack)(const Fragment &fragment, const float *matrix, uint32_t *words);
  /// Adds A B to the sums.
  void (*accumulate)(const Summation &summation, Matrices &matrices);
};

/// Adds A B to an accumulator of s32 in `c`, and puts the result in `d`, which
/// may begin at or before `c`. It wraps unless `saturates`.
void accumulateIntegers(Matrices &matrices, const Fragment &fragment,
                        bool saturates, const uint32_t *c, uint32_t *d);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_EXEC_MATRICES_TENSORCORE_H
