// The clocks. Both count from the Unix epoch, as the stock ones do.

#include "gantry/export.h"

#include <chrono>

namespace {

std::chrono::nanoseconds sinceEpoch() {
  return std::chrono::system_clock::now().time_since_epoch();
}

} // namespace

GANTRY_EXPORT double rtclock() {
  return std::chrono::duration<double>(sinceEpoch()).count();
}

GANTRY_EXPORT int64_t _mlir_ciface_nanoTime() { return sinceEpoch().count(); }
GANTRY_EXPORT int64_t nanoTime() { return sinceEpoch().count(); }
