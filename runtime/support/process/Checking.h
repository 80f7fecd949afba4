// Says whether the work that is being done now is checked.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKING_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKING_H

#include "gantry/process.h"
#include "runtime/support/process/Settings.h"

#include <atomic>

namespace gantry {

/// It is so under GANTRY_CHECK, and while any program that asked for checks is
/// running. Any thread may call it.
inline bool isChecking() {
  return settings().check || std::atomic_ref(gantry_process_v1.checkedCalls)
                                     .load(std::memory_order_relaxed) != 0;
}

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKING_H
