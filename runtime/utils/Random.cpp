// Random numbers. The engine and the distributions are the C++ library's, which
// is what makes the sequences equal to the stock library's.

#include "gantry/export.h"
#include "runtime/support/Error.h"
#include "runtime/utils/MemRef.h"

#include <algorithm>
#include <numeric>
#include <random>

using namespace gantry;

GANTRY_EXPORT std::mt19937 *rtsrand(uint64_t seed) {
  return guarded([&] { return new std::mt19937(seed); });
}

/// The result can equal `most`, although MLIR's header says otherwise.
GANTRY_EXPORT uint64_t rtrand(std::mt19937 *engine, uint64_t most) {
  return std::uniform_int_distribution<uint64_t>(0, most)(*engine);
}

GANTRY_EXPORT void rtdrand(std::mt19937 *engine) { delete engine; }

/// Fills the memref with a random permutation of 0 to its size less one.
GANTRY_EXPORT void _mlir_ciface_shuffle(const MemRef1d<uint64_t> *memRef,
                                        std::mt19937 *engine) {
  guarded([&] {
    withContiguous(*memRef, memRef->size, [&](std::span<uint64_t> numbers) {
      std::iota(numbers.begin(), numbers.end(), 0);
      std::shuffle(numbers.begin(), numbers.end(), *engine);
    });
  });
}
