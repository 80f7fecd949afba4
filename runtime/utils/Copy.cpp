// Implements memrefCopy, by reducing a strided copy to a few loops around a
// kernel. Adjacent axes are coalesced, and the rest are interchanged for
// locality.
//
// The result is always that of copying element by element in row-major order.
// Loops are reordered only where no byte is touched twice, so that the order
// cannot show.

#include "gantry/utils.h"
#include "runtime/support/Streaming.h"
#include "runtime/utils/CopyKernels.h"
#include "runtime/utils/MemRefCheck.h"

#include <algorithm>
#include <cstdlib>

using namespace gantry;

namespace {

/// Smaller copies are not worth reordering.
constexpr int64_t kMinReorderedBytes = 256;
/// Larger targets would not stay in the cache anyway.
constexpr int64_t kMinStreamedBytes = 8 << 20;

constexpr int64_t kMaxUnplannedRows = 16;

struct Range {
  int64_t least;
  int64_t greatest;
};

int64_t gapBetween(const char *from, const char *to) {
  return reinterpret_cast<intptr_t>(to) - reinterpret_cast<intptr_t>(from);
}

/// Returns whether a memmove of a row equals a forward copy for all these gaps,
/// which holds if no target row starts inside its own source row.
bool movesWhole(Range gaps, int64_t rowBytes) {
  return gaps.greatest <= 0 || gaps.least >= rowBytes;
}

class Copy {
public:
  /// Sets up the loops of a copy. Returns false if there is nothing to copy.
  bool describe(int64_t elementBytes, AnyMemRef source, AnyMemRef target) {
    from = source.aligned() + source.offset() * elementBytes;
    to = target.aligned() + target.offset() * elementBytes;
    itemBytes = totalBytes = elementBytes;
    for (int64_t d = 0; d < source.rank; ++d) {
      const int64_t size = source.sizes()[d];
      if (size <= 0)
        return false;
      if (size == 1 || rank == kMaxAxes)
        continue;
      totalBytes *= size;
      append({size, source.strides()[d] * elementBytes,
              target.strides()[d] * elementBytes});
    }
    return elementBytes > 0;
  }

  void run() {
    const bool anyOrder = mayGainFromReordering() && reorder();
    if (rank > 0 && isRow(axes[rank - 1]) && (anyOrder || rowsMoveWhole()))
      itemBytes *= axes[--rank].size;
    if (anyOrder)
      pairAdjacentAxes();

    Plane plane{.outer = {1, 0, 0},
                .inner = {1, 0, 0},
                .itemBytes = itemBytes,
                .streams = anyOrder && totalBytes >= kMinStreamedBytes};
    if (rank > 0)
      plane.inner = axes[--rank];
    if (rank > 0)
      plane.outer = axes[--rank];
    const CopyKernel blocked = anyOrder ? transposeKernel(plane) : nullptr;
    repeat(blocked ? blocked : itemKernel(plane), plane, 0, from, to);
    if (plane.streams)
      finishStreaming();
  }

private:
  /// With more axes of size 2 or above, the elements could not be counted.
  static constexpr int kMaxAxes = 64;

  /// Adds an innermost axis, merged with the last if it continues that.
  void append(Axis axis) {
    if (rank > 0 && axes[rank - 1].fromStep == axis.size * axis.fromStep &&
        axes[rank - 1].toStep == axis.size * axis.toStep)
      axis.size *= axes[--rank].size;
    axes[rank++] = axis;
  }

  bool isRow(const Axis &axis) const {
    return axis.fromStep == itemBytes && axis.toStep == itemBytes;
  }

  bool mayGainFromReordering() const {
    const bool isPlainRows = rank > 0 && rank <= 2 && isRow(axes[rank - 1]);
    return totalBytes >= (isPlainRows && rowsMoveWhole() ? kMinStreamedBytes
                                                         : kMinReorderedBytes);
  }

  /// Returns the least and greatest values that `start` can reach by steps
  /// along the axes.
  template <typename Step>
  Range reach(int64_t start, int axisCount, Step step) const {
    Range range{start, start};
    for (const Axis &axis : std::span(axes, axisCount)) {
      const int64_t distance = (axis.size - 1) * step(axis);
      (distance < 0 ? range.least : range.greatest) += distance;
    }
    return range;
  }

  bool rowsMoveWhole() const {
    const Range gaps =
        reach(gapBetween(from, to), rank - 1,
              [](const Axis &axis) { return axis.toStep - axis.fromStep; });
    return movesWhole(gaps, axes[rank - 1].size * itemBytes);
  }

  bool areApart() const {
    const Range source =
        reach(0, rank, [](const Axis &axis) { return axis.fromStep; });
    const Range target = reach(gapBetween(from, to), rank,
                               [](const Axis &axis) { return axis.toStep; });
    return source.greatest + itemBytes <= target.least ||
           target.greatest + itemBytes <= source.least;
  }

  /// Makes the loops walk the target from low addresses to high, if no byte is
  /// touched twice. Returns whether that is so.
  bool reorder() {
    if (!areApart())
      return false;
    Axis storage[kMaxAxes];
    const std::span sorted(storage, std::copy_n(axes, rank, storage));
    std::ranges::sort(sorted, {},
                      [](const Axis &axis) { return std::abs(axis.toStep); });
    int64_t covered = itemBytes;
    for (const Axis &axis : sorted) {
      if (std::abs(axis.toStep) < covered)
        return false;
      covered += (axis.size - 1) * std::abs(axis.toStep);
    }

    rank = 0;
    for (size_t i = sorted.size(); i-- > 0;) {
      Axis axis = sorted[i];
      if (axis.toStep < 0) {
        from += (axis.size - 1) * axis.fromStep;
        to += (axis.size - 1) * axis.toStep;
        axis = {axis.size, -axis.fromStep, -axis.toStep};
      }
      append(axis);
    }
    return true;
  }

  /// Moves the axis along which the source is densest next to the innermost.
  void pairAdjacentAxes() {
    if (rank < 3)
      return;
    const auto sparseness = [](const Axis &axis) {
      return uint64_t(std::abs(axis.fromStep)) - 1; // A step of 0 comes last.
    };
    Axis *densest = std::ranges::min_element(axes, axes + rank, {}, sparseness);
    if (densest < axes + rank - 1)
      std::rotate(densest, densest + 1, axes + rank - 1);
  }

  void repeat(CopyKernel kernel, const Plane &plane, int depth,
              const char *source, char *target) const {
    if (depth == rank)
      return kernel(plane, source, target);
    const Axis &axis = axes[depth];
    for (int64_t i = 0; i < axis.size; ++i)
      repeat(kernel, plane, depth + 1, source + i * axis.fromStep,
             target + i * axis.toStep);
  }

  const char *from;
  char *to;
  int64_t itemBytes;
  int64_t totalBytes;
  int rank = 0;
  Axis axes[kMaxAxes]; ///< Outermost first.
};

/// Copies a small matrix whose rows are contiguous, for which planning would
/// take longer than copying. Returns false, having done nothing, for any other
/// memref.
bool copySmallMatrix(int64_t elementBytes, AnyMemRef source, AnyMemRef target) {
  if (source.rank != 2 || source.strides()[1] != 1 || target.strides()[1] != 1)
    return false;
  const Axis rows{source.sizes()[0], source.strides()[0] * elementBytes,
                  target.strides()[0] * elementBytes};
  const int64_t rowBytes = source.sizes()[1] * elementBytes;
  if (rows.size > kMaxUnplannedRows || rowBytes < 1 || rowBytes > kMaxShortItem)
    return false;
  const char *from = source.aligned() + source.offset() * elementBytes;
  char *to = target.aligned() + target.offset() * elementBytes;
  const int64_t firstGap = gapBetween(from, to);
  const int64_t lastGap =
      firstGap + (rows.size - 1) * (rows.toStep - rows.fromStep);
  if (!movesWhole({std::min(firstGap, lastGap), std::max(firstGap, lastGap)},
                  rowBytes))
    return false;
  copyShortItems(rows, rowBytes, from, to);
  return true;
}

[[gnu::noinline]] void planAndCopy(int64_t elementBytes,
                                   const AnyMemRef *source,
                                   const AnyMemRef *target) {
  Copy copy;
  if (copy.describe(elementBytes, *source, *target))
    copy.run();
}

[[gnu::cold, gnu::noinline]] void checkAndCopy(int64_t elementBytes,
                                               const AnyMemRef *source,
                                               const AnyMemRef *target) {
  if (acceptsCopy("memrefCopy", elementBytes, source, target))
    planAndCopy(elementBytes, source, target);
}

} // namespace

void memrefCopy(int64_t elementBytes, const GantryUnrankedMemRef *source,
                const GantryUnrankedMemRef *target) {
  if (mayBeChecking()) [[unlikely]]
    checkAndCopy(elementBytes, asAny(source), asAny(target));
  else if (!copySmallMatrix(elementBytes, *asAny(source), *asAny(target)))
    planAndCopy(elementBytes, asAny(source), asAny(target));
}
