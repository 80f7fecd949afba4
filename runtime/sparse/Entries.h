// A list of coordinates and values, held column by column.

#ifndef GANTRY_RUNTIME_SPARSE_ENTRIES_H
#define GANTRY_RUNTIME_SPARSE_ENTRIES_H

#include "runtime/sparse/Column.h"

#include <vector>

namespace gantry::sparse {

struct Entries {
  uint64_t size() const { return values.size(); }

  /// Makes entry i the one that was at indices[i].
  void gather(std::span<const int64_t> indices);

  bool haveSameCoordinates(uint64_t a, uint64_t b) const;

  /// Turns dimension coordinates into level coordinates. `map` is the
  /// compiler's dim2lvl: for each level a dimension, or its floordiv or mod.
  void mapToLevels(std::span<const uint64_t> map);

  std::vector<Column> coordinates;
  Column values;
};

} // namespace gantry::sparse

#endif // GANTRY_RUNTIME_SPARSE_ENTRIES_H
