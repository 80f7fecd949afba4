// D += A * B by each MFMA and WMMA shape. The matrices are floats, row by row
// and block after block. Each kernel says for itself where a lane's elements
// lie.

#include "Kernels.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define PLAIN(x) (x)
#define TO_BF16(x) ((short)(__builtin_astype(x, int) >> 16))
#define BITS(x, type) __builtin_astype(x, type)

// Lane l has `count` elements of A and B, from column K0 of the block BLOCK_IN,
// and `sums` of D, of which element r is in the row ROW of the block BLOCK_OUT.
#define PRODUCT(name, size, depth, Input, convert, count, Sum, sums, K0,       \
                BLOCK_IN, ROW, BLOCK_OUT, call)                                \
  kernel void name(global float *A, global float *B, global float *D) {        \
    const int l = LANE, own = l % size;                                        \
    VECTOR(Input, 16) wideA = 0, wideB = 0;                                    \
    VECTOR(Sum, sums) c;                                                       \
    for (int k = 0; k < count; ++k) {                                          \
      wideA[k] = convert(A[((BLOCK_IN) * size + own) * depth + (K0) + k]);     \
      wideB[k] = convert(B[((BLOCK_IN) * depth + (K0) + k) * size + own]);     \
    }                                                                          \
    for (int r = 0; r < sums; ++r)                                             \
      c[r] = D[((BLOCK_OUT) * size + (ROW)) * size + own];                     \
    c = call;                                                                  \
    for (int r = 0; r < sums; ++r)                                             \
      D[((BLOCK_OUT) * size + (ROW)) * size + own] = c[r];                     \
  }

#if defined(__gfx90a__) || defined(__gfx942__)
#define MFMA(name, part) AMD(mfma_##name)(wideA.part, wideB.part, c, 0, 0, 0)
#define ROW32 r / 4 % 4 * 8 + l / 32 * 4 + r % 4
#define ROW16 l / 16 * 4 + r % 4

PRODUCT(f32_32x32x2, 32, 2, float, PLAIN, 1, float, 16, l / 32, 0, ROW32, 0,
        MFMA(f32_32x32x2f32, s0))
PRODUCT(f32_16x16x4, 16, 4, float, PLAIN, 1, float, 4, l / 16, 0, ROW16, 0,
        MFMA(f32_16x16x4f32, s0))
PRODUCT(f32_32x32x1, 32, 1, float, PLAIN, 1, float, 32, 0, l / 32, ROW32,
        r / 16, MFMA(f32_32x32x1f32, s0))
PRODUCT(f32_16x16x1, 16, 1, float, PLAIN, 1, float, 16, 0, l / 16, ROW16, r / 4,
        MFMA(f32_16x16x1f32, s0))
PRODUCT(f16_4x4x4, 4, 4, half, PLAIN, 4, float, 4, 0, l / 4, r, l / 4,
        MFMA(f32_4x4x4f16, s0123))
PRODUCT(f16_32x32x8, 32, 8, half, PLAIN, 4, float, 16, l / 32 * 4, 0, ROW32, 0,
        MFMA(f32_32x32x8f16, s0123))
PRODUCT(f16_16x16x16, 16, 16, half, PLAIN, 4, float, 4, l / 16 * 4, 0, ROW16, 0,
        MFMA(f32_16x16x16f16, s0123))
PRODUCT(bf16_16x16x16, 16, 16, short, TO_BF16, 4, float, 4, l / 16 * 4, 0,
        ROW16, 0, MFMA(f32_16x16x16bf16_1k, s0123))
PRODUCT(f64_16x16x4, 16, 4, double, PLAIN, 1, double, 4, l / 16, 0,
        4 * r + l / 16, 0, MFMA(f64_16x16x4f64, s0))
// Every block takes block 1 of A, and block 2 of B.
PRODUCT(broadcast, 16, 1, float, PLAIN, 1, float, 16, 0, l / 16, ROW16, r / 4,
        AMD(mfma_f32_16x16x1f32)(wideA.s0, wideB.s0, c, 2, 1, 6))
#endif

// A whole number of up to three bits, as a float of 8 bits.
static char toByte(float x, int fractionBits, int bias) {
  const int size = BITS(x, int) & 0x7fffffff;
  return x == 0 ? 0
                : (x < 0 ? 0x80 : 0) | ((size >> (23 - fractionBits)) -
                                        ((127 - bias) << fractionBits));
}

#ifdef __gfx942__
#define TO_FP8(x) toByte(x, 3, 8)
#define TO_BF8(x) toByte(x, 2, 16)
#define MFMA8(name)                                                            \
  AMD(mfma_##name)(BITS(wideA.lo, long), BITS(wideB.lo, long), c, 0, 0, 0)
PRODUCT(fp8_16x16x32, 16, 32, char, TO_FP8, 8, float, 4, l / 16 * 8, 0, ROW16,
        0, MFMA8(f32_16x16x32_fp8_fp8))
PRODUCT(bf8_32x32x16, 32, 16, char, TO_BF8, 8, float, 16, l / 32 * 8, 0, ROW32,
        0, MFMA8(f32_32x32x16_bf8_bf8))
// The last 13 bits of an xf32 do not count.
#define TO_XF32(x) BITS(BITS(x, int) | 0x1abc, float)
PRODUCT(xf32_16x16x8, 16, 8, float, TO_XF32, 2, float, 4, l / 16 * 2, 0, ROW16,
        0, MFMA(f32_16x16x8_xf32, s01))
#endif

#ifdef __GFX12__
#define TO_FP8(x) toByte(x, 3, 7)
PRODUCT(fp8_16x16x16, 16, 16, char, TO_FP8, 8, float, 8, l / 16 * 8, 0,
        l / 16 * 8 + r, 0,
        AMD(wmma_f32_16x16x16_fp8_fp8_w32_gfx12)(BITS(wideA.lo, VECTOR(int, 2)),
                                                 BITS(wideB.lo, VECTOR(int, 2)),
                                                 c))
#endif

#ifdef __gfx90a__
PRODUCT(i8_16x16x16, 16, 16, char, PLAIN, 4, int, 4, l / 16 * 4, 0, ROW16, 0,
        AMD(mfma_i32_16x16x16i8)(BITS(wideA.s0123, int), BITS(wideB.s0123, int),
                                 c, 0, 0, 0))
#endif
#ifdef __gfx942__
PRODUCT(i8_16x16x32, 16, 32, char, PLAIN, 8, int, 4, l / 16 * 8, 0, ROW16, 0,
        AMD(mfma_i32_16x16x32_i8)(BITS(wideA.lo, long), BITS(wideB.lo, long), c,
                                  0, 0, 0))
#endif

#ifdef __GFX11__
#define WORDS(x) BITS(x, VECTOR(int, 4))
#define ROW11 2 * r + l / 16
// The sums are in the high halves, and the low ones must come through.
static VECTOR(half, 8)
    inHighHalves(VECTOR(half, 16) a, VECTOR(half, 16) b, VECTOR(half, 8) c) {
  VECTOR(half, 16) both = 7;
  both.odd = c;
  both = AMD(wmma_f16_16x16x16_f16_tied_w32)(a, b, both, true);
  return both.odd + both.even - 7;
}
PRODUCT(f16_16x16x16, 16, 16, half, PLAIN, 16, float, 8, 0, 0, ROW11, 0,
        AMD(wmma_f32_16x16x16_f16_w32)(wideA, wideB, c))
PRODUCT(bf16_16x16x16, 16, 16, short, TO_BF16, 16, float, 8, 0, 0, ROW11, 0,
        AMD(wmma_f32_16x16x16_bf16_w32)(wideA, wideB, c))
PRODUCT(i8_16x16x16, 16, 16, char, PLAIN, 16, int, 8, 0, 0, ROW11, 0,
        AMD(wmma_i32_16x16x16_iu8_w32)(true, WORDS(wideA), true, WORDS(wideB),
                                       c, false))
PRODUCT(half_sums, 16, 16, half, PLAIN, 16, half, 8, 0, 0, ROW11, 0,
        inHighHalves(wideA, wideB, c))
#endif

#ifdef __GFX12__
#define WORDS(x) BITS(x, VECTOR(int, 2))
#define WMMA(name) AMD(wmma_##name##_w32_gfx12)
#define ROW12 l / 16 * 8 + r
PRODUCT(f16_16x16x16, 16, 16, half, PLAIN, 8, float, 8, l / 16 * 8, 0, ROW12, 0,
        WMMA(f32_16x16x16_f16)(wideA.lo, wideB.lo, c))
PRODUCT(bf16_16x16x16, 16, 16, short, TO_BF16, 8, float, 8, l / 16 * 8, 0,
        ROW12, 0, WMMA(f32_16x16x16_bf16)(wideA.lo, wideB.lo, c))
PRODUCT(i8_16x16x16, 16, 16, char, PLAIN, 8, int, 8, l / 16 * 8, 0, ROW12, 0,
        WMMA(i32_16x16x16_iu8)(true, WORDS(wideA.lo), true, WORDS(wideB.lo), c,
                               true))
PRODUCT(half_sums, 16, 16, half, PLAIN, 8, half, 8, l / 16 * 8, 0, ROW12, 0,
        WMMA(f16_16x16x16_f16)(wideA.lo, wideB.lo, c))
#endif

#if defined(__GFX11__) || defined(__GFX12__)
// Each lane has the same sixteen 4-bit numbers: -1 when signed, and 15 when
// not.
kernel void nibbles(global int *out) {
  const VECTOR(int, 2) ones = -1;
  const VECTOR(int, 8) zeros = 0;
#ifdef __GFX11__
  out[LANE] =
      AMD(wmma_i32_16x16x16_iu4_w32)(true, ones, false, ones, zeros, false)[3];
#else
  out[LANE] =
      WMMA(i32_16x16x16_iu4)(true, ones.x, false, ones.x, zeros, false)[3];
#endif
}
#endif
