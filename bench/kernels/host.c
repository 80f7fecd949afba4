// The kernels as plain OpenMP loops, which also give the right results, and the
// parts of the benchmark that Python is too slow for.

#include <math.h>
#include <stddef.h>

void saxpy(float *restrict y, const float *restrict x, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i)
    y[i] = 1.5F * x[i] + y[i];
}

void stride(float *restrict y, const float *restrict x, int n) {
  saxpy(y, x, n);
}

void stencil(float *restrict out, const float *restrict in, int n) {
#pragma omp parallel for
  for (ptrdiff_t y = 0; y < n; ++y) {
    const float *row = in + (y + 1) * (n + 2) + 1;
    for (ptrdiff_t x = 0; x < n; ++x)
      out[y * n + x] = 0.2F * (row[x] + row[x - 1] + row[x + 1] +
                               row[x - n - 2] + row[x + n + 2]);
  }
}

void transpose(float *out, const float *in, int n) {
  for (int i = 0; i < n * n; ++i)
    out[i % n * n + i / n] = in[i];
}

void matmul(float *restrict c, const float *restrict a, int n) {
  for (int row = 0; row < n; ++row)
    for (int k = 0; k < n; ++k)
      for (int column = 0; column < n; ++column)
        c[row * n + column] += a[row * n + k] * a[(n + k) * n + column];
}

void reduction(float *sums, const float *in, int n) {
  for (int i = 0; i < n; ++i)
    sums[i / 2048] += in[i];
}

void histogram(int *bins, const float *in, int n) {
  for (int i = 0; i < n; ++i)
    ++bins[(int)(in[i] * 256)];
}

void nbody(float *restrict force, const float *restrict body, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; ++i) {
    float fx = 0, fy = 0, fz = 0;
#pragma omp simd reduction(+ : fx, fy, fz)
    for (int j = 0; j < n; ++j) {
      const float dx = body[j] - body[i], dy = body[n + j] - body[n + i];
      const float dz = body[2 * n + j] - body[2 * n + i];
      const float inverse = 1 / sqrtf(dx * dx + dy * dy + dz * dz + 0.01F);
      const float scale = body[3 * n + j] * inverse * inverse * inverse;
      fx += dx * scale;
      fy += dy * scale;
      fz += dz * scale;
    }
    force[i] = fx;
    force[n + i] = fy;
    force[2 * n + i] = fz;
  }
}

/// With numbers from [0, 1).
void fill(float *values, int count) {
  unsigned long long state = 1;
  for (int i = 0; i < count; ++i) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    values[i] = (float)(state >> 40) * 0x1p-24F;
  }
}

/// How many differ by more than `tolerance` times the largest right value.
int countWrong(const float *got, const float *right, int count,
               float tolerance) {
  float largest = 0;
  for (int i = 0; i < count; ++i)
    largest = fmaxf(largest, fabsf(right[i]));
  int wrong = 0;
  for (int i = 0; i < count; ++i)
    wrong += !(fabsf(got[i] - right[i]) <= tolerance * largest);
  return wrong;
}

typedef int Launch(void *, unsigned, unsigned, unsigned, unsigned, unsigned,
                   unsigned, unsigned, void *, void **, void **);

/// Launches one thread and waits, `count` times. Zero if all went well.
int launchAndWait(Launch *launch, int (*wait)(void *), void *function,
                  int count) {
  void *unused = NULL, *arguments[] = {&unused, &unused, &unused};
  int result = 0;
  for (int i = 0; i < count && result == 0; ++i) {
    result = launch(function, 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL);
    result |= wait(NULL);
  }
  return result;
}
