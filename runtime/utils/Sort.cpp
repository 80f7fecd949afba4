// Defines the stdSort* entry points.

#include "gantry/utils.h"
#include "runtime/support/Error.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/utils/MemRefCheck.h"
#include "runtime/utils/VectorSort.h"

#include <cmath>
#include <cstring>
#include <limits>

using namespace gantry;

namespace {

void sortValues(std::span<int64_t> values) { vectorSort(values); }

/// Turns the bits of floats into integers of the same order, and back.
template <typename Key>
void flipNegatives(std::span<Key> keys) {
  for (Key &place : keys) {
    Key bits;
    std::memcpy(&bits, &place, sizeof bits);
    bits ^= bits < 0 ? std::numeric_limits<Key>::max() : 0;
    std::memcpy(&place, &bits, sizeof bits);
  }
}

/// Highway 1.0 takes the float before x to be x - epsilon, and so can leave the
/// values between the two unsorted. For integers that step is exact.
template <typename T>
void sortAsIntegers(std::span<T> values) {
  using Key = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  const std::span keys(reinterpret_cast<Key *>(values.data()), values.size());
  flipNegatives(keys);
  vectorSort(keys);
  flipNegatives(keys);
}

template <std::floating_point T>
void sortValues(std::span<T> values) {
  const auto isRare = [](T v) { return v == 0 || std::isnan(v); };
  if (std::ranges::count_if(values, isRare) == 0)
    return sortAsIntegers(values);

  bool hasZero[2] = {};
  bool hasNan = false;
  for (const T value : values) {
    hasZero[std::signbit(value)] |= value == 0;
    hasNan |= std::isnan(value);
  }
  if (hasNan)
    values = {values.begin(),
              std::partition(values.begin(), values.end(),
                             [](T v) { return !std::isnan(v); })};
  // The two zeros are equal but print differently. Only std::sort leaves them
  // in the order that LLVM's library gives.
  if (hasZero[0] && hasZero[1])
    std::sort(values.begin(), values.end());
  else
    sortAsIntegers(values);
}

template <typename T>
void sortFirst(const char *function, uint64_t count,
               const MemRef1d<T> *descriptor) {
  if (mayBeChecking() && !acceptsUpdate(function, descriptor))
    return;
  const MemRef1d<T> &memRef = *descriptor;
  guarded([&] {
    if (count > uint64_t(memRef.size))
      fail("stdSort is asked to sort ", count,
           " elements of a memref that has ", memRef.size);
    withContiguous(memRef, count, [](std::span<T> all) { sortValues(all); });
  });
}

} // namespace

void _mlir_ciface_stdSortI64(uint64_t count, const GantryMemRef1d *memRef) {
  sortFirst("stdSortI64", count, as<int64_t>(memRef));
}

void _mlir_ciface_stdSortF64(uint64_t count, const GantryMemRef1d *memRef) {
  sortFirst("stdSortF64", count, as<double>(memRef));
}

void _mlir_ciface_stdSortF32(uint64_t count, const GantryMemRef1d *memRef) {
  sortFirst("stdSortF32", count, as<float>(memRef));
}
