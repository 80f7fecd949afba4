// Instructions that involve one lane. Their operands come from memory, so that
// the optimiser cannot work them out.

#include "Kernels.h"

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

kernel void integers(global unsigned *in, global unsigned *out) {
  const unsigned x = in[3 * THREAD], y = in[3 * THREAD + 1],
                 z = in[3 * THREAD + 2];
  out += 6 * THREAD;
  out[0] = AMD(ubfe)(x, y, z);
  out[1] = AMD(sbfe)(x, y, z);
  out[2] = AMD(alignbyte)(x, y, z & 3);
  out[3] = AMD(udot4)(x, y, z, true);
  out[4] = AMD(udot8)(x, y, z, false);
#if defined(__GFX11__) || defined(__GFX12__)
  out[5] = AMD(sudot4)(true, x, true, y, z, false);
#else
  out[5] = AMD(sdot4)(x, y, z, false);
#endif
}

kernel void bytes(global unsigned *selectors) {
  selectors[THREAD] = AMD(perm)(0xf7667544, 0x3322b100, selectors[THREAD]);
}

kernel void floats(global float *in, global int *mask, global float *out) {
  const float x = in[THREAD];
  const VECTOR(half, 2) packed = AMD(cvt_pkrtz)(x, -x);
  out += 8 * THREAD;
  out[0] = AMD(fractf)(x);
  out[1] = AMD(frexp_mantf)(x);
  out[2] = AMD(frexp_expf)(x);
  out[3] = AMD(classf)(x, *mask);
  out[4] = AMD(fmed3f)(in[0], x, in[1]);
  out[5] = packed.x;
  out[6] = AMD(fdot2)(packed, (VECTOR(half, 2)){3, 1}, 1, false);
  out[7] = AMD(sinf)(x);
}

// The fences keep the operations between the two changes of the mode.
#define IN_MODE(field, mode, result, value)                                    \
  AMD(s_setreg)(field, mode);                                                  \
  __asm__ volatile("" ::: "memory");                                           \
  result = value;                                                              \
  __asm__ volatile("" ::: "memory");                                           \
  AMD(s_setreg)(field, 0)

kernel void directed(global float *f, global double *d) {
  IN_MODE(0x801, 1, f[2], f[0] + f[1]);
  IN_MODE(0x801, 2, f[3], f[0] - f[1]);
  IN_MODE(0x801, 3, f[4], __builtin_fmaf(f[2], f[2], -f[1]));
  IN_MODE(0x801, 1, d[2], d[0] + d[1]);
  IN_MODE(0x881, 1, d[3], d[0] + d[1]);
  IN_MODE(0x881, 1, d[4], d[3] * d[3]);
}

kernel void sizes(global int *out) {
  const constant unsigned short *packet = AMD(dispatch_ptr)();
  out[0] = AMD(workgroup_size_x)();
  out[1] = packet[2];
  out[2] = AMD(grid_size_x)();
  out[3] = AMD(wavefrontsize)();
}
