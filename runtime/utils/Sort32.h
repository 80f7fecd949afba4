// The vector sort for the 32-bit keys that floats are sorted by.

#ifndef GANTRY_RUNTIME_UTILS_SORT32_H
#define GANTRY_RUNTIME_UTILS_SORT32_H

#include <cstdint>
#include <span>

namespace gantry {

/// Sorts in ascending order, in place.
void vectorSort(std::span<int32_t> keys);

} // namespace gantry

#endif // GANTRY_RUNTIME_UTILS_SORT32_H
