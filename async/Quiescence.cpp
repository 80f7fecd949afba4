// Compares the kernel's view of the other threads from one poll to the next.

#include "async/Quiescence.h"

#include "async/Monitor.h"

#include <vector>

namespace gantry::async {

bool QuiescenceDetector::poll() {
  // A monitor that is watching wakes on a timer, so it is judged apart.
  const std::optional<ThreadId> watcher = monitor::watchingThread();
  std::vector<ThreadId> ignored = {currentThreadId()};
  if (watcher)
    ignored.push_back(*watcher);

  const uint64_t idleTicks = monitor::idleTicks();
  std::optional<std::string> latest = deadlockFingerprint(ignored);
  if (!latest || latest != fingerprint) {
    fingerprint = std::move(latest);
    firstIdleTicks = monitor::idleTicks();
    return false;
  }
  // Of two ticks, one lies wholly between the samples. In it the monitor found
  // no work to start, and released any lock that a sleeper was waiting for.
  return !watcher || idleTicks >= firstIdleTicks + 2;
}

} // namespace gantry::async
