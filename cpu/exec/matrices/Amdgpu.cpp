// Computes MFMA and WMMA products, with the register layouts of AMD's
// instruction set manuals.

#include "cpu/abi/AmdgpuMatrices.h"

#include "cpu/abi/PtxFunctions.h"
#include "runtime/utils/SmallFloat.h"

#include <algorithm>
#include <cmath>

namespace gantry::cpu::amdgpu {
namespace {

struct Position {
  uint32_t block, row, column;
};

/// Returns which element of D a lane holds as its nth `item`.
Position resultAt(const MatrixShape &shape, uint32_t lane, uint32_t item) {
  const uint32_t column = lane % shape.size, group = lane / shape.size;
  if (shape.layout == MatrixLayout::Wmma11)
    return {0, 2 * item + group, column};
  if (shape.layout == MatrixLayout::Wmma12)
    return {0, 8 * group + item, column};
  // Groups of rows go round the wave, block after block, and then round again.
  const uint32_t height = shape.rowsInGroup;
  const uint32_t row =
      (item / height * (64 / shape.size) + group) * height + item % height;
  return {row / shape.size, row % shape.size, column};
}

/// Returns the lane from which `lane` takes B under MFMA's blgp modifier.
uint32_t laneOfB(uint32_t blgp, uint32_t lane) {
  switch (blgp) {
  case 0:
    return lane;
  case 1:
  case 2:
    return lane % 32 + 32 * (blgp - 1);
  case 3:
    return (lane + 16) % 64;
  default:
    return lane % 16 + 16 * (blgp - 4);
  }
}

double decodeFnuz(uint32_t bits, int fractionBits) {
  if (bits == 0x80)
    return NAN;
  const int field = (bits & 0x7f) >> fractionBits, one = 1 << fractionBits;
  const int bias = 1 << (6 - fractionBits);
  const double size = std::ldexp(bits % one + (field != 0 ? one : 0),
                                 std::max(field, 1) - bias - fractionBits);
  return bits & 0x80 ? -size : size;
}

/// A double holds every type exactly.
double decode(Element type, uint64_t bits) {
  using enum Element;
  switch (type) {
  case F64:
    return std::bit_cast<double>(bits);
  case F32:
  case Xf32:
    return std::bit_cast<float>(
        static_cast<uint32_t>(type == F32 ? bits : bits >> 13 << 13));
  case F16:
    return floatFromHalf(bits);
  case Bf16:
    return floatFromBfloat(bits);
  case Fp8:
  case Bf8:
    return ptx::floatFromFp8(bits, type == Fp8);
  case Fp8Fnuz:
  case Bf8Fnuz:
    return decodeFnuz(bits, type == Fp8Fnuz ? 3 : 2);
  case U8:
  case U4:
    return bits;
  default:
    const unsigned unused = 64 - bitsOf(type);
    return static_cast<int64_t>(bits << unused) >> unused;
  }
}

uint64_t encode(Element type, double sum, bool clamps) {
  switch (type) {
  case Element::F64:
    return std::bit_cast<uint64_t>(sum);
  case Element::F32:
    return std::bit_cast<uint32_t>(static_cast<float>(sum));
  case Element::F16:
    return halfFromDouble(sum);
  case Element::Bf16:
    return bfloatFromDouble(sum);
  default:
    return static_cast<uint32_t>(static_cast<int64_t>(
        clamps ? std::clamp<double>(sum, INT32_MIN, INT32_MAX) : sum));
  }
}

class Wave {
public:
  Wave(const MatrixProduct &product, uint32_t *words, simt::LaneMask lanes)
      : product(product), shape(product.shape), words(words), lanes(lanes),
        width(shape.layout == MatrixLayout::Mfma ? 64 : 32) {
    for (unsigned lane = 0; lane < width; ++lane) {
      for (unsigned i = 0; i < product.a.count(); ++i)
        a[lane][i] = read(product.a.type, product.sum.words, lane, i);
      for (unsigned i = 0; i < product.b.count(); ++i)
        b[lane][i] =
            read(product.b.type, product.sum.words + product.a.words, lane, i);
    }
  }

  void multiply() {
    const unsigned bits = bitsOf(product.sum.type);
    for (unsigned lane = 0; lane < width; ++lane)
      for (unsigned item = 0; item < product.sum.count(); ++item) {
        const uint64_t sum =
            encode(product.sum.type, sumAt(lane, item), product.clamps);
        uint32_t *word = words + item * bits / 32 * width + lane;
        const unsigned shift = item * bits % 32;
        *word = bits == 16 ? (*word & ~(0xffffU << shift)) | sum << shift : sum;
        if (bits == 64)
          word[width] = sum >> 32;
      }
  }

private:
  /// Decodes an element of the share that begins with the word `first`.
  double read(Element type, unsigned first, unsigned lane,
              unsigned index) const {
    if (!(lanes >> lane & 1))
      return 0;
    const unsigned bits = bitsOf(type);
    const uint32_t *word = words + (first + index * bits / 32) * width + lane;
    return decode(type, bits == 64 ? uint64_t{word[width]} << 32 | *word
                                   : *word >> index * bits % 32 &
                                         UINT32_MAX >> (32 - bits));
  }

  /// For factors of f32 or f64 it is a chain of fused multiply-adds, in the
  /// order of K. Other sums are rounded only when they are encoded.
  double sumAt(uint32_t lane, uint32_t item) const {
    const auto [block, row, column] = resultAt(shape, lane, item);
    const uint32_t blockOfA =
        (block >> shape.cbsz << shape.cbsz) + (shape.cbsz ? shape.abid : 0);
    const uint32_t perLane = product.a.count();
    double sum = read(product.sum.type, 0, lane, item);
    // On gfx11 each half of the wave has all of A and B, and uses its own.
    uint32_t first = shape.layout == MatrixLayout::Wmma11 ? lane & 16 : 0;
    for (uint32_t k = 0; k < shape.depth; k += perLane) {
      const double *x = a[(first + blockOfA * shape.size + row) % width];
      const double *y =
          b[laneOfB(shape.blgp, first + block * shape.size + column)];
      for (uint32_t i = 0; i < perLane; ++i)
        if (product.a.type == Element::F32)
          sum = std::fmaf(x[i], y[i], sum);
        else if (product.a.type == Element::F64)
          sum = std::fma(x[i], y[i], sum);
        else
          sum += x[i] * y[i];
      first += shape.size * shape.blocks;
    }
    return sum;
  }

  const MatrixProduct &product;
  const MatrixShape &shape;
  uint32_t *words;
  const simt::LaneMask lanes;
  const unsigned width;
  double a[simt::kMaxWarpSize][16] = {}, b[simt::kMaxWarpSize][16] = {};
};

} // namespace

void multiplyMatrices(const void *description, uint32_t *words,
                      simt::LaneMask lanes) {
  Wave(*static_cast<const MatrixProduct *>(description), words, lanes)
      .multiply();
}

} // namespace gantry::cpu::amdgpu
