// Tells the CPU device's checker the happens-before edges between streams,
// events and the host. The checker could not work them out from driver calls:
// it would take the wrapper's own waits for the program's, and a reused stream
// for the old one.

#ifndef GANTRY_RUNTIME_GPU_ORDER_LISTENER_H
#define GANTRY_RUNTIME_GPU_ORDER_LISTENER_H

#include "runtime/support/process/CheckerHooks.h"
#include "runtime/support/process/Checking.h"

namespace gantry::gpu {

/// Calls a member of the listener, if there is one and it needs to know. For
/// example:
/// announce(&Listener::recorded, event, stream).
template <typename Member, typename... Arguments>
void announce(Member member, Arguments... arguments) {
  if (const Listener *present = listener();
      present && (present->isFollowing->load() || isChecking())) [[unlikely]]
    (present->*member)(arguments...);
}

/// Returns whether this is a checked run on the CPU device.
inline bool isOrderChecked() { return listener() && isChecking(); }

/// While it lives, this thread's waits and queries in the driver order only
/// what the wrapper announces. The checker assumes that any other wait lets the
/// host use the results of all earlier work.
class AccountedWait {
public:
  AccountedWait() {
    if (isAnnounced) [[unlikely]]
      listener()->waiting(true);
  }
  AccountedWait(const AccountedWait &) = delete;
  ~AccountedWait() {
    if (isAnnounced) [[unlikely]]
      listener()->waiting(false);
  }

private:
  const bool isAnnounced = isOrderChecked();
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_ORDER_LISTENER_H
