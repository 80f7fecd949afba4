// Copy kernels for a source and a target that are adjacent along different
// axes. Squares of one vector by one vector are transposed in registers.

#include "runtime/support/Streaming.h"
#include "runtime/utils/CopyKernels.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace gantry {
namespace {

constexpr int kVectorBytes = 16;

/// Rows and columns are the target's: a row is adjacent there, and a column is
/// adjacent in the source.
template <typename T>
class Transposer {
public:
  static void copy(const Plane &plane, const char *from, char *to) {
    const Transposer transposer{plane.inner.fromStep, plane.outer.toStep};
    const int64_t rows = plane.outer.size;
    const int64_t columns = plane.inner.size;
    const bool streams = plane.streams && columns >= 2 * kStripColumns &&
                         (uintptr_t(to) | transposer.rowStep) % sizeof(T) == 0;
    for (int64_t row = 0; row < rows; row += kBandRows) {
      // The last band may go back over rows already done, to fill its squares.
      const int64_t first = std::min(row, rows - kSide);
      const int64_t count = std::min(kBandRows, rows - first);
      const char *source = from + first * sizeof(T);
      char *target = to + first * transposer.rowStep;
      if (streams)
        transposer.streamBand(source, target, count, columns);
      else
        transposer.copyBand(source, target, count, columns);
    }
  }

  static constexpr int64_t kSide = kVectorBytes / sizeof(T);

  int64_t columnStep; ///< In the source.
  int64_t rowStep;    ///< In the target.

private:
  using Vector [[gnu::vector_size(kVectorBytes)]] = T;

  static constexpr int64_t kLineItems = kCacheLineBytes / sizeof(T);
  static constexpr int64_t kStripColumns = 2 * kLineItems;
  static constexpr int64_t kBandRows = 512;

  template <int Start, size_t... Lane>
  static Vector interleave(Vector a, Vector b, std::index_sequence<Lane...>) {
    return __builtin_shufflevector(a, b,
                                   (Start + Lane / 2 + Lane % 2 * kSide)...);
  }

  /// A perfect shuffle, done log2(kSide) times, is a transposition.
  static void square(const char *from, int64_t fromStep, char *to,
                     int64_t toStep) {
    constexpr auto lanes = std::make_index_sequence<kSide>();
    Vector v[kSide];
    for (int i = 0; i < kSide; ++i)
      std::memcpy(&v[i], from + i * fromStep, kVectorBytes);
#pragma GCC unroll 4
    for (int round = 1; round < kSide; round *= 2) {
      Vector next[kSide];
#pragma GCC unroll 8
      for (int i = 0; i < kSide / 2; ++i) {
        next[2 * i] = interleave<0>(v[i], v[i + kSide / 2], lanes);
        next[2 * i + 1] = interleave<kSide / 2>(v[i], v[i + kSide / 2], lanes);
      }
      std::copy_n(next, kSide, v);
    }
    for (int i = 0; i < kSide; ++i)
      std::memcpy(to + i * toStep, &v[i], kVectorBytes);
  }

  /// Fills kSide rows. There are at least kSide columns.
  void squares(const char *from, char *to, int64_t toStep,
               int64_t columns) const {
    for (int64_t column = 0; column < columns; column += kSide) {
      const int64_t at = std::min(column, columns - kSide);
      square(from + at * columnStep, columnStep, to + at * sizeof(T), toStep);
    }
  }

  void copyStrip(const char *from, char *to, int64_t rows,
                 int64_t columns) const {
    for (int64_t row = 0; row < rows; row += kSide) {
      const int64_t at = std::min(row, rows - kSide);
      squares(from + at * sizeof(T), to + at * rowStep, rowStep, columns);
    }
  }

  void copyBand(const char *from, char *to, int64_t rows,
                int64_t columns) const {
    for (int64_t column = 0; column < columns; column += kStripColumns) {
      const int64_t at = std::min(column, columns - kSide);
      copyStrip(from + at * columnStep, to + at * sizeof(T), rows,
                std::min(kStripColumns, columns - at));
    }
  }

  void streamBand(const char *from, char *to, int64_t rows,
                  int64_t columns) const {
    copyBand(from, to, rows, columns);
  }
};

template <typename T>
CopyKernel kernelFor(const Plane &plane) {
  const bool fits =
      std::min(plane.outer.size, plane.inner.size) >= Transposer<T>::kSide;
  return fits ? Transposer<T>::copy : nullptr;
}

} // namespace

CopyKernel transposeKernel(const Plane &plane) {
  if (plane.outer.fromStep != plane.itemBytes ||
      plane.inner.toStep != plane.itemBytes)
    return nullptr;
  switch (plane.itemBytes) {
  case 1:
    return kernelFor<uint8_t>(plane);
  case 2:
    return kernelFor<uint16_t>(plane);
  case 4:
    return kernelFor<uint32_t>(plane);
  case 8:
    return kernelFor<uint64_t>(plane);
  default:
    return nullptr;
  }
}

} // namespace gantry
