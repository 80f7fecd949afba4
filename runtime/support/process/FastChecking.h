// Answers isChecking without a call, for paths that take nanoseconds.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_FASTCHECKING_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_FASTCHECKING_H

#include "runtime/support/process/Checking.h"

namespace gantry {
namespace detail {

/// Whether GANTRY_CHECK has been found to be off.
inline constinit std::atomic<bool> isCheckSettingOff = false;

[[gnu::cold, gnu::noinline]] inline bool readCheckSetting() {
  if (!settings().check)
    isCheckSettingOff.store(true, std::memory_order_relaxed);
  return isChecking();
}

} // namespace detail

/// Returns false only if isChecking would.
inline bool mayBeChecking() {
  return !detail::isCheckSettingOff.load(std::memory_order_relaxed) ||
         std::atomic_ref(gantry_process_v1.checkedCalls)
                 .load(std::memory_order_relaxed) != 0;
}

/// Returns what isChecking does. From its first call on, an unchecked run needs
/// only two loads for this or for mayBeChecking.
inline bool isCheckingFast() {
  return mayBeChecking() && detail::readCheckSetting();
}

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_FASTCHECKING_H
