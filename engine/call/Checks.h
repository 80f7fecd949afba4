// Supports a checked program while it runs. It tells the runtime libraries to
// check its work, and reports what the index checks of its host code find.

#ifndef GANTRY_ENGINE_CALL_CHECKS_H
#define GANTRY_ENGINE_CALL_CHECKS_H

#include "engine/jit/Libraries.h"

namespace gantry::engine {

/// isChecking() is true in every library from each call of the first until its
/// call of the second. Any thread may call them.
void beginChecks();
void endChecks();

/// Holds the checks on while it lives, if it is told to.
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
