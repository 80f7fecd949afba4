// Finds out whether a call's arguments may share memory. Python would take a
// quarter of a short call's time to do so. gantry/_overlaps.py decides what to
// do about arguments that may.

#include "gantry/export.h"

#include <cstdint>

namespace {

/// One argument of the lowered function, as gantryProgramCall takes it.
struct Cell {
  int64_t word, unused;
};

/// Describes a memref or a tensor among the arguments.
struct Buffer {
  int64_t firstCell;
  /// This is negative if the rank is not part of the type.
  int64_t rank;
  int64_t elementBytes;
};

struct Range {
  int64_t start = 0, end = 0;
};

/// Returns the addresses from a buffer's first byte to its last. The first word
/// of each descriptor must be the address of the first element.
Range rangeOf(const Buffer &buffer, const Cell *cells) {
  const Cell *own = cells + buffer.firstCell;
  const bool isRanked = buffer.rank >= 0;
  const int64_t rank = isRanked ? buffer.rank : own[0].word;
  const auto word = [&](int64_t index) {
    return isRanked ? own[index].word
                    : reinterpret_cast<const int64_t *>(own[1].word)[index];
  };
  Range range{word(0), word(0) + buffer.elementBytes};
  for (int64_t dimension = 0; dimension < rank; ++dimension) {
    const int64_t size = word(3 + dimension);
    if (size == 0)
      return {};
    const int64_t reach =
        (size - 1) * word(3 + rank + dimension) * buffer.elementBytes;
    (reach < 0 ? range.start : range.end) += reach;
  }
  return range;
}

} // namespace

/// Returns whether the address ranges of any two of `buffers` intersect. That
/// list ends with an entry whose elements have no bytes.
GANTRY_EXPORT int gantryRelayMayOverlap(const Buffer *buffers,
                                        const Cell *cells) {
  for (const Buffer *one = buffers; one->elementBytes != 0; ++one) {
    const Range first = rangeOf(*one, cells);
    for (const Buffer *other = buffers; other != one; ++other)
      if (const Range second = rangeOf(*other, cells);
          first.start < second.end && second.start < first.end)
        return 1;
  }
  return 0;
}
