// The lexicographic order of entries.

#ifndef GANTRY_RUNTIME_SPARSE_ORDERING_H
#define GANTRY_RUNTIME_SPARSE_ORDERING_H

#include "runtime/sparse/Entries.h"

namespace gantry::sparse {

enum class Sortedness { Unsorted, SortedWithDuplicates, Sorted };

Sortedness sortednessOf(const Entries &entries);

struct Ordering {
  std::span<int64_t> indices() const { return column.as<int64_t>(); }

  Column column{sizeof(int64_t)};
  bool hasDuplicates = false;
};

/// The indices of the entries in sorted order. Duplicates keep their order.
Ordering stableOrdering(const Entries &entries);

/// Sorts the entries, leaving duplicates in the order that the stock library
/// leaves them in.
void sortLikeStock(Entries &entries);

} // namespace gantry::sparse

#endif // GANTRY_RUNTIME_SPARSE_ORDERING_H
