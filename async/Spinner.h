// Paces a thread that polls for a short while before it sleeps.

#ifndef GANTRY_ASYNC_SPINNER_H
#define GANTRY_ASYNC_SPINNER_H

#include "runtime/support/Futex.h"

#include <thread>

namespace gantry::async {

class Spinner {
public:
  using Clock = std::chrono::steady_clock;

  /// Waits a moment. Returns false once about `limit` has passed in all.
  bool spin(Clock::duration limit) {
    cpuRelax();
    if (++polls % kPollsPerLook != 0)
      return true;
    const Clock::time_point now = Clock::now();
    if (polls == kPollsPerLook)
      start = lastYield = now;
    if (now - start >= limit)
      return false;
    // The thread that is waited for may need this very CPU.
    if (now - lastYield >= kYieldInterval) {
      std::this_thread::yield();
      lastYield = Clock::now();
    }
    return true;
  }

private:
  static constexpr unsigned kPollsPerLook = 16;
  static constexpr std::chrono::microseconds kYieldInterval{3};

  unsigned polls = 0;
  Clock::time_point start, lastYield;
};

} // namespace gantry::async

#endif // GANTRY_ASYNC_SPINNER_H
