// Closes pages to the host: an access by the host's code faults, while the
// device's work can still use them.
//
// It uses a memory protection key, whose rights belong to each thread. Where
// the processor has none to spare, it uses mprotect, and then the pages are
// open to every thread for as long as any of the device's work runs.

#ifndef GANTRY_CPU_EXEC_CHECK_DEVICEPAGES_H
#define GANTRY_CPU_EXEC_CHECK_DEVICEPAGES_H

#include <atomic>
#include <span>

namespace gantry::cpu::check {

/// While it lives, this thread does the device's work, and may use the pages
/// that are closed to the host. Scopes may nest. It costs one load until
/// `enable` has been called.
class DeviceScope {
public:
  DeviceScope() {
    if (isCounted) [[unlikely]]
      enter();
  }
  DeviceScope(const DeviceScope &) = delete;
  ~DeviceScope() {
    if (isCounted) [[unlikely]]
      leave();
  }

  /// Makes later scopes take effect. Call it before closing a page, and before
  /// submitting any work that may use one.
  static void enable() { isEnabled.store(true); }

  /// Whether this thread is in a scope.
  static bool isEntered();

private:
  static void enter();
  static void leave();

  static inline std::atomic<bool> isEnabled = false;
  const bool isCounted = isEnabled.load();
};

// The functions below are thread-safe. Each range begins at a page.

/// Closes a range that does not overlap a closed one. Each range may use up two
/// of the process's mappings, so past a limit it stays open.
void closeToHost(std::span<char> range);
/// The same, but the device's work cannot use the range either.
void closeToAll(std::span<char> range);
/// Opens the closed ranges that begin in this one. Call it before unmapping.
void openPages(std::span<char> range);
bool isClosed(const char *address);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_DEVICEPAGES_H
