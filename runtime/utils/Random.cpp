// Defines the entry points for random numbers. The Mersenne Twister and the
// distributions are the C++ library's, which makes the sequences equal to those
// of LLVM's library.

#include "gantry/utils.h"
#include "runtime/support/Error.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/utils/MemRefCheck.h"

#include <algorithm>
#include <numeric>
#include <random>

using namespace gantry;

using Engine = std::mt19937;

void *rtsrand(uint64_t seed) {
  return guarded([&] { return new Engine(seed); });
}

uint64_t rtrand(void *generator, uint64_t most) {
  return std::uniform_int_distribution<uint64_t>(0, most)(
      *static_cast<Engine *>(generator));
}

void rtdrand(void *generator) { delete static_cast<Engine *>(generator); }

void _mlir_ciface_shuffle(const GantryMemRef1d *memRef, void *generator) {
  if (!acceptsUpdate("shuffle", as<uint64_t>(memRef)))
    return;
  guarded([&] {
    withContiguous(*as<uint64_t>(memRef), memRef->size,
                   [&](std::span<uint64_t> numbers) {
                     std::iota(numbers.begin(), numbers.end(), 0);
                     std::shuffle(numbers.begin(), numbers.end(),
                                  *static_cast<Engine *>(generator));
                   });
  });
}
