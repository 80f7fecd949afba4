// Lets Python make a launch of its own a checked call, as the engine does for a
// compiled program.

#include "gantry/export.h"
#include "gantry/process.h"

#include <atomic>

GANTRY_EXPORT void gantryRelayAddCheckedCalls(int count) {
  std::atomic_ref(gantry_process_v1.checkedCalls) += count;
}
