// Plain CUDA C++, for nvcc -ptx. test_cuda.py has the results that each must
// give.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

using Word = long long;

#define KERNEL(name)                                                           \
  extern "C" __global__ void name(const Word *__restrict__ in, Word *out)

// 32 x 32, by four blocks of 256 threads.
KERNEL(tiled_product) {
  __shared__ float a[16][16], b[16][17];
  const int x = threadIdx.x % 16, y = threadIdx.x / 16;
  const int row = blockIdx.x / 2 * 16 + y, column = blockIdx.x % 2 * 16 + x;
  float sum = 0;
  for (int k = 0; k < 32; k += 16) {
    a[y][x] = in[row * 32 + k + x];
    b[y][x] = in[1024 + (k + y) * 32 + column];
    __syncthreads();
    for (int i = 0; i < 16; ++i)
      sum += a[y][i] * b[i][x];
    __syncthreads();
  }
  out[row * 32 + column] = sum;
}

KERNEL(bitonic_sort) {
  extern __shared__ int keys[];
  const unsigned own = threadIdx.x;
  keys[own] = in[own];
  for (unsigned size = 2; size <= blockDim.x; size *= 2) {
    for (unsigned step = size / 2; step > 0; step /= 2) {
      __syncthreads();
      const unsigned other = own ^ step;
      if (other > own && (keys[own] > keys[other]) == !(own & size)) {
        const int kept = keys[own];
        keys[own] = keys[other];
        keys[other] = kept;
      }
    }
  }
  __syncthreads();
  out[own] = keys[own];
}

KERNEL(warps) {
  const int value = in[threadIdx.x];
  Word scan = value;
  for (int step = 1; step < 8; step *= 2)
    if (const Word below = __shfl_up_sync(~0U, scan, step, 8);
        threadIdx.x % 8 >= step)
      scan += below;
  int agree = 0;
  out += 8 * threadIdx.x;
  out[0] = scan;
  out[1] = __match_any_sync(~0U, value & 3);
  out[2] = __match_all_sync(~0U, Word{threadIdx.x == 40} << 32, &agree);
  out[3] = agree;
  out[4] = __reduce_min_sync(~0U, value);
  out[5] = __syncthreads_count(value > 0);
  const unsigned odd = __ballot_sync(~0U, value & 1);
  out[6] = odd;
  if (value & 1)
    out[7] = __reduce_add_sync(odd, value);
}

KERNEL(atomics) {
  __shared__ unsigned counts[4];
  __shared__ float total;
  __shared__ __half2 halves;
  const int value = in[threadIdx.x];
  if (threadIdx.x < 4) {
    counts[threadIdx.x] = 0;
    total = 0;
    halves = __float2half2_rn(0);
  }
  __syncthreads();
  atomicInc(&counts[value & 3], 9);
  atomicAdd(&total, value);
  atomicAdd(&halves, __floats2half2_rn(1, -2));
  atomicMin(&out[0], Word{value});
  auto *bits = reinterpret_cast<unsigned long long *>(out);
  atomicXor(&bits[1], value);
  for (unsigned long long seen = 0, old;
       (old = atomicCAS(&bits[2], seen, seen + 3)) != seen;)
    seen = old;
  __syncthreads();
  if (threadIdx.x < 4)
    out[3 + threadIdx.x] = counts[threadIdx.x];
  if (threadIdx.x == 0) {
    out[7] = total;
    out[8] = __half2int_rn(halves.x) * 1000 + __half2int_rn(halves.y);
  }
}

struct Shape {
  __device__ virtual Word area() const = 0;
  Word side;
};
struct Square : Shape {
  __device__ Word area() const override { return side * side; }
};
struct Strip : Shape {
  __device__ Word area() const override { return 2 * side; }
};
struct Mixed {
  char small;
  double wide;
  short few[3];
};

__constant__ int primes[2][3] = {{2, 3, 5}, {7, 11}};
__device__ const char *names[] = {"zero", "one"};

__device__ __noinline__ Mixed rotate(Mixed given, int by) {
  return {
      static_cast<char>(given.few[by]), given.wide * 2, {given.small, 0, 1}};
}
__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}
__device__ __noinline__ int spaceOf(const void *pointer) {
  return __isShared(pointer) + 2 * __isGlobal(pointer) +
         4 * __isConstant(pointer);
}

KERNEL(calls) {
  __shared__ int shared;
  const int value = in[threadIdx.x], index = threadIdx.x % 3;
  Shape *shape = value & 1 ? static_cast<Shape *>(new Square) : new Strip;
  shape->side = value;
  const Mixed made = rotate({-3, value + 0.5, {-4, 5, 6}}, index);
  const void *places[] = {&shared, in, primes};
  out += 5 * threadIdx.x;
  out[0] = shape->area();
  out[1] =
      made.small * 10000 + made.few[0] * 1000 + static_cast<int>(made.wide);
  out[2] = fibonacci(threadIdx.x % 12);
  out[3] = primes[value & 1][index] * names[value & 1][index];
  out[4] = spaceOf(places[index]);
  free(shape);
}

// The first warp hands values to the second, through barriers that the third
// never sees.
KERNEL(named_barriers) {
  __shared__ Word slots[32];
  const unsigned lane = threadIdx.x % 32;
  for (int round = 0; round < 4 && threadIdx.x < 64; ++round) {
    if (threadIdx.x < 32) {
      slots[lane] = in[32 * round + lane];
      asm volatile("bar.arrive 1, 64; bar.sync 2, 64;" ::: "memory");
    } else {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      out[threadIdx.x] += (round + 1) * slots[31 - lane];
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
}

KERNEL(pipeline) {
  __shared__ alignas(16) Word staged[64][2];
  __pipeline_memcpy_async(staged[threadIdx.x], in + 2 * threadIdx.x, 16,
                          threadIdx.x % 2 * 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[2 * threadIdx.x] = staged[63 - threadIdx.x][0];
  out[2 * threadIdx.x + 1] = staged[63 - threadIdx.x][1];
}

KERNEL(tokens) {
  __shared__ Word cells[64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0)
    init(&barrier, 64);
  __syncthreads();
  Word sum = 0;
  for (int round = 0; round < 3; ++round) {
    cells[threadIdx.x] = in[64 * round + threadIdx.x];
    barrier.wait(barrier.arrive());
    sum += cells[63 - threadIdx.x];
    barrier.arrive_and_wait();
  }
  out[threadIdx.x] = sum;
}

KERNEL(wide_tiles) {
  namespace groups = cooperative_groups;
  const auto tile = groups::tiled_partition<64>(groups::this_thread_block());
  out[threadIdx.x] =
      groups::reduce(tile, in[threadIdx.x], groups::plus<Word>());
}

// Each block waits for the one before it.
KERNEL(chain) {
  volatile Word *before = out + 64 * blockIdx.x - 1;
  if (blockIdx.x != 0 && threadIdx.x == 0)
    while (*before == 0) {
    }
  __syncthreads();
  static_cast<volatile Word *>(out)[64 * blockIdx.x + threadIdx.x] =
      (blockIdx.x != 0 ? *before : 0) + threadIdx.x;
}

KERNEL(small_floats) {
  const float value = in[threadIdx.x] % 8;
  const __half2 half = __floats2half2_rn(value, -value);
  const __nv_bfloat162 brain = __floats2bfloat162_rn(value, 2);
  const __half2 first = __hmax2(__hfma2(half, half, half), __float2half2_rn(3));
  const __nv_bfloat162 second = brain * brain - brain;
  out[2 * threadIdx.x] = __low2float(first) * 100 + __high2float(first);
  out[2 * threadIdx.x + 1] = __low2float(second) * 100 + __high2float(second);
}

// 16 x 16, by one warp.
KERNEL(tensor_product) {
  using namespace nvcuda::wmma;
  __shared__ alignas(32) __half factors[512];
  __shared__ alignas(32) float product[256];
  for (int i = threadIdx.x; i < 512; i += 32)
    factors[i] = __ll2half_rn(in[i]);
  __syncwarp();
  fragment<matrix_a, 16, 16, 16, __half, row_major> a;
  fragment<matrix_b, 16, 16, 16, __half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> sum;
  load_matrix_sync(a, factors, 16);
  load_matrix_sync(b, factors + 256, 16);
  fill_fragment(sum, 1);
  mma_sync(sum, a, b, sum);
  for (float &element : sum.x)
    element *= 2;
  store_matrix_sync(product, sum, 16, mem_row_major);
  __syncwarp();
  for (int i = threadIdx.x; i < 256; i += 32)
    out[i] = product[i];
}
