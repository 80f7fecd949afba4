// The kernels, in OpenCL C. With as_cuda.inc they are CUDA too.
//
// A macro picks the kernel. X and Y are the block's shape, and INDEX is int or
// long. TUNED unrolls loops. For PoCL alone it also drops the bounds checks,
// which cost it masked stores, and lets it reorder the sums of n-body.

#if TUNED
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED
#endif

#if TUNED && defined(__OPENCL_VERSION__)
#define INSIDE(condition) 1
#define LONG_SUM _Pragma("clang loop vectorize(enable)")
#undef sqrt
#define sqrt __builtin_sqrtf
#else
#define INSIDE(condition) (condition)
#define LONG_SUM
#endif

#ifdef SAXPY
__kernel void saxpy(__global float *y, __global const float *x, int n) {
  INDEX i = get_global_id(0);
  if (INSIDE(i < n))
    y[i] = 1.5f * x[i] + y[i];
}
#endif

#ifdef STRIDE
// Saxpy as a grid-stride loop.
__kernel void stride(__global float *y, __global const float *x, int n) {
  for (INDEX i = get_global_id(0); i < n; i += get_global_size(0))
    y[i] = 1.5f * x[i] + y[i];
}
#endif

#ifdef STENCIL
// The input has a border of one element.
__kernel void stencil(__global float *out, __global const float *in, int n) {
  INDEX x = get_global_id(0), y = get_global_id(1);
  INDEX row = n + 2, i = (y + 1) * row + x + 1;
  if (INSIDE(x < n && y < n))
    out[y * n + x] =
        0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - row] + in[i + row]);
}
#endif

#ifdef TRANSPOSE
// A block moves a tile of X by X.
__kernel void transpose(__global float *out, __global const float *in, int n) {
  __local float tile[X][X + 1];
  INDEX tx = get_local_id(0), ty = get_local_id(1);
  INDEX left = get_group_id(0) * X, top = get_group_id(1) * X;
  UNROLLED
  for (int row = 0; row < X; row += Y)
    tile[ty + row][tx] = in[(top + ty + row) * n + left + tx];
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED
  for (int row = 0; row < X; row += Y)
    out[(left + ty + row) * n + top + tx] = tile[tx][ty + row];
}
#endif

#ifdef MATMUL
// The two factors lie one after the other.
__kernel void matmul(__global float *c, __global const float *a, int n) {
  __local float left[X][X];
  __local float right[X][X];
  __global const float *b = a + n * n;
  INDEX tx = get_local_id(0), ty = get_local_id(1);
  INDEX column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += X) {
    left[ty][tx] = a[row * n + start + tx];
    right[ty][tx] = b[(start + ty) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    UNROLLED
    for (int k = 0; k < X; ++k)
      sum += left[ty][k] * right[k][tx];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}
#endif

#ifdef REDUCTION
// A block sums 2048 numbers.
__kernel void reduction(__global float *sums, __global const float *in, int n) {
  __local float partial[X];
  INDEX t = get_local_id(0), first = get_group_id(0) * 2048 + t;
  float sum = 0;
  UNROLLED
  for (int k = 0; k < 2048; k += X)
    sum += in[first + k];
  partial[t] = sum;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED
  for (int step = X / 2; step > 0; step /= 2) {
    if (t < step)
      partial[t] += partial[t + step];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (t == 0)
    sums[get_group_id(0)] = partial[0];
}
#endif

#ifdef HISTOGRAM
// A block counts 8192 numbers from [0, 1) into 256 bins of its own.
__kernel void histogram(__global int *bins, __global const float *in, int n) {
  __local int own[256];
  INDEX t = get_local_id(0), first = get_group_id(0) * 8192 + t;
  UNROLLED
  for (int k = 0; k < 256; k += X)
    own[t + k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED
  for (int k = 0; k < 8192; k += X)
    atomic_add(&own[(int)(in[first + k] * 256)], 1);
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED
  for (int k = 0; k < 256; k += X)
    atomic_add(&bins[t + k], own[t + k]);
}
#endif

#ifdef NBODY
// Each array has all the x, then all the y, and so on. The fourth is the mass.
__kernel void nbody(__global float *force, __global const float *body, int n) {
  INDEX i = get_global_id(0);
  float x = body[i], y = body[n + i], z = body[2 * n + i];
  float fx = 0, fy = 0, fz = 0;
  LONG_SUM
  for (int j = 0; j < n; ++j) {
    float dx = body[j] - x, dy = body[n + j] - y, dz = body[2 * n + j] - z;
    float inverse = 1 / sqrt(dx * dx + dy * dy + dz * dz + 0.01f);
    float scale = body[3 * n + j] * inverse * inverse * inverse;
    fx += dx * scale;
    fy += dy * scale;
    fz += dz * scale;
  }
  force[i] = fx;
  force[n + i] = fy;
  force[2 * n + i] = fz;
}
#endif

#ifdef EMPTY
__kernel void empty(__global float *out, __global const float *in, int n) {}
#endif
