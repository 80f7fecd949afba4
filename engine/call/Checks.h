// Supports a checked program while it runs. It tells the runtime libraries to
// check its work, and reports what the index checks of its host code find.

#ifndef GANTRY_ENGINE_CALL_CHECKS_H
#define GANTRY_ENGINE_CALL_CHECKS_H

#include "engine/jit/Libraries.h"

namespace gantry::engine {

/// From a call of beginChecks until the matching endChecks, isChecking() is
/// true in every Gantry library of the process. Calls may nest, and any thread
/// may make them.
void beginChecks();
void endChecks();

/// Turns the checks on for its lifetime, if `isOn` is true.
class CheckedScope {
public:
  explicit CheckedScope(bool isOn) : isOn(isOn) {
    if (isOn)
      beginChecks();
  }
  CheckedScope(const CheckedScope &) = delete;
  CheckedScope &operator=(const CheckedScope &) = delete;
  ~CheckedScope() {
    if (isOn)
      endChecks();
  }

private:
  const bool isOn;
};

/// Returns the engine's functions that a checked program may import.
Addresses checkHooks();

} // namespace gantry::engine

#endif // GANTRY_ENGINE_CALL_CHECKS_H
