// Says whether the current work is part of a checked run, in which the
// libraries and the CPU device look for bugs in the program.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKING_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKING_H

#include "gantry/process.h"
#include "runtime/support/process/Settings.h"

#include <atomic>

namespace gantry {

namespace detail {

/// Whether GANTRY_CHECK has been found to be off.
inline constinit std::atomic<bool> isCheckSettingOff = false;

inline bool hasCheckedCall() {
  return std::atomic_ref(gantry_process_v1.checkedCalls)
             .load(std::memory_order_relaxed) != 0;
}

[[gnu::cold, gnu::noinline]] inline bool readCheckSetting() {
  if (!settings().check)
    isCheckSettingOff.store(true, std::memory_order_relaxed);
  return settings().check || hasCheckedCall();
}

} // namespace detail

/// A quick test for hot paths, which makes no function call. If it returns
/// false, so would isChecking.
inline bool mayBeChecking() {
  return !detail::isCheckSettingOff.load(std::memory_order_relaxed) ||
         detail::hasCheckedCall();
}

/// Returns true under GANTRY_CHECK, and while any program that asked for checks
/// is running. Any thread may call it, and in an unchecked run it costs two
/// loads.
inline bool isChecking() {
  return mayBeChecking() && detail::readCheckSetting();
}

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKING_H
