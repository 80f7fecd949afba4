// The stdSort* entry points.

#include "gantry/export.h"
#include "runtime/support/Error.h"
#include "runtime/support/VectorSort.h"
#include "runtime/utils/MemRef.h"

#include <cmath>

using namespace gantry;

namespace {

void sortValues(std::span<int64_t> values) { vectorSort(values); }

/// Moves -inf to the front, inf and then NaNs to the back, and returns the
/// rest.
template <typename T>
std::span<T> finitePart(std::span<T> values) {
  const auto nans = std::partition(values.begin(), values.end(),
                                   [](T v) { return !std::isnan(v); });
  const auto last =
      std::partition(values.begin(), nans, [](T v) { return v < INFINITY; });
  return {
      std::partition(values.begin(), last, [](T v) { return std::isinf(v); }),
      last};
}

template <std::floating_point T>
void sortValues(std::span<T> values) {
  // A product with zero is NaN unless the value is finite.
  const auto isRare = [](T v) { return v == 0 || v * 0 != 0; };
  if (std::ranges::count_if(values, isRare) == 0)
    return vectorSort(values);

  bool hasZero[2] = {};
  bool hasNan = false;
  for (const T value : values) {
    hasZero[std::signbit(value)] |= value == 0;
    hasNan |= std::isnan(value);
  }
  if (!hasZero[0] || !hasZero[1])
    return vectorSort(finitePart(values));
  // The two zeros are equal but print differently. Only the stock library's
  // algorithm leaves them in the stock library's order.
  if (hasNan)
    values = finitePart(values);
  std::sort(values.begin(), values.end());
}

template <typename T>
void sortFirst(uint64_t count, const MemRef1d<T> &memRef) {
  guarded([&] {
    if (count > uint64_t(memRef.size))
      fail("stdSort is asked to sort ", count,
           " elements of a memref that has ", memRef.size);
    withContiguous(memRef, count, [](std::span<T> all) { sortValues(all); });
  });
}

} // namespace

GANTRY_EXPORT void _mlir_ciface_stdSortI64(uint64_t count,
                                           const MemRef1d<int64_t> *memRef) {
  sortFirst(count, *memRef);
}

GANTRY_EXPORT void _mlir_ciface_stdSortF64(uint64_t count,
                                           const MemRef1d<double> *memRef) {
  sortFirst(count, *memRef);
}

GANTRY_EXPORT void _mlir_ciface_stdSortF32(uint64_t count,
                                           const MemRef1d<float> *memRef) {
  sortFirst(count, *memRef);
}
