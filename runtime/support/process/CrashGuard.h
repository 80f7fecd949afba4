// Runs code that may crash, such as a kernel, and turns a fault signal into a
// result instead of the end of the process. It exists only on Linux.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_CRASHGUARD_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_CRASHGUARD_H

#include <optional>
#include <string>

namespace gantry {

/// Says why guarded code did not return.
struct Crash {
  /// NonCanonical is an address that the processor cannot even translate, and
  /// does not report.
  enum class Kind { BadAddress, NonCanonical, Misaligned, Trap, Abandoned };
  Kind kind;
  const void *address = nullptr;
  /// The text that abandonGuardedCode was given, if the kind is Abandoned.
  std::string reason = {};
};

std::optional<Crash> runGuarded(void (*body)(void *), void *argument);

/// Runs `body` on this thread, and returns nothing if it returns. If it raises
/// a fault signal, its frames are dropped with siglongjmp and no destructor
/// runs, so it must hold no lock that others need. Signals from other code go
/// to the handler that was installed before.
template <typename Body>
std::optional<Crash> runGuarded(Body body) {
  return runGuarded([](void *self) { (*static_cast<Body *>(self))(); }, &body);
}

/// Jumps out of this thread's innermost runGuarded, as a signal would. Outside
/// runGuarded it is a fatal error.
[[noreturn]] void abandonGuardedCode(const char *reason);

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_CRASHGUARD_H
