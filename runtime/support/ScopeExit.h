// Runs an action when a scope is left, by whatever path.

#ifndef GANTRY_RUNTIME_SUPPORT_SCOPEEXIT_H
#define GANTRY_RUNTIME_SUPPORT_SCOPEEXIT_H

#include <utility>

namespace gantry {

template <typename Action>
class ScopeExit {
public:
  explicit ScopeExit(Action action) : action(std::move(action)) {}
  ScopeExit(const ScopeExit &) = delete;
  ScopeExit &operator=(const ScopeExit &) = delete;
  ~ScopeExit() { action(); }

private:
  Action action;
};

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_SCOPEEXIT_H
