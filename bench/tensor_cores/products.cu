// C = A B for square matrices of N rows, from f16 to f32, in three ways.

#define KERNEL extern "C" __attribute__((global)) void
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define BLOCK_X __nvvm_read_ptx_sreg_ctaid_x()
#define BLOCK_Y __nvvm_read_ptx_sreg_ctaid_y()

// A block has a row of C, and a thread has one element.
KERNEL scalar(const _Float16 *a, const _Float16 *b, float *c) {
  const long row = BLOCK_X, column = THREAD;
  float sum = 0;
  for (long k = 0; k < N; ++k)
    sum = __builtin_fmaf(a[row * N + k], b[k * N + column], sum);
  c[row * N + column] = sum;
}

// A block is one warp, which has a tile of 16 x 16.
KERNEL wmma(const _Float16 *a, const _Float16 *b, float *c) {
  const long row = 16 * BLOCK_X, column = 16 * BLOCK_Y;
  float sums[8] = {};
  for (long k = 0; k < N; k += 16) {
    int left[8], right[8];
    __hmma_m16n16k16_ld_a(left, (const int *)(a + row * N + k), N, 0);
    __hmma_m16n16k16_ld_b(right, (const int *)(b + k * N + column), N, 0);
    __hmma_m16n16k16_mma_f32f32(sums, left, right, sums, 0, 0);
  }
  __hmma_m16n16k16_st_c_f32(c + row * N + column, sums, N, 0);
}

// The same tile is two products of 16 x 8, and each lane loads its own elements.
KERNEL mma_sync(const _Float16 *a, const _Float16 *b, float *c) {
  typedef _Float16 Pair __attribute__((ext_vector_type(2)));
  const long row = 16 * BLOCK_X + THREAD / 4, member = THREAD % 4 * 2;
  float sums[2][4] = {};
  for (long k = 0; k < N; k += 16) {
    const int *left = (const int *)(a + row * N + k + member);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const _Float16 *right = b + (k + member) * N + 16 * BLOCK_Y + 8 * half + THREAD / 4;
      float *own = sums[half];
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                   "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                   : "+f"(own[0]), "+f"(own[1]), "+f"(own[2]), "+f"(own[3])
                   : "r"(left[0]), "r"(left[4 * N]), "r"(left[4]), "r"(left[4 * N + 4]),
                     "r"(__builtin_bit_cast(int, Pair{right[0], right[N]})),
                     "r"(__builtin_bit_cast(int, Pair{right[8 * N], right[9 * N]})));
    }
  }
  for (int half = 0; half < 2; ++half)
    for (int i = 0; i < 4; ++i)
      c[(row + i / 2 * 8) * N + 16 * BLOCK_Y + 8 * half + member + i % 2] = sums[half][i];
}
