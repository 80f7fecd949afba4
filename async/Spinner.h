// Paces a thread that polls for a short while before it sleeps.

#ifndef GANTRY_ASYNC_SPINNER_H
#define GANTRY_ASYNC_SPINNER_H

#include "runtime/support/Futex.h"

#include <thread>

namespace gantry::async {

class Spinner {
public:
  using Clock = std::chrono::steady_clock;

  /// Waits a moment. Every so often it looks at the clock and returns true.
  bool spin() {
    cpuRelax();
    if (++polls % kPollsPerLook != 0)
      return false;
    now = Clock::now();
    if (polls == kPollsPerLook)
      start = lastYield = now;
    // The thread that is waited for may need this very CPU.
    if (now - lastYield >= kYieldInterval) {
      std::this_thread::yield();
      lastYield = Clock::now();
      contended = lastYield - now >= kSlowYield;
    }
    return true;
  }

  /// Whether it is time to sleep. That is also so if another thread has used
  /// this CPU, since the kernel wakes a sleeper on an idle CPU if there is one.
  bool exceeds(Clock::duration limit) const {
    return contended || now - start >= limit;
  }

private:
  static constexpr unsigned kPollsPerLook = 16;
  static constexpr std::chrono::microseconds kYieldInterval{3}, kSlowYield{4};

  unsigned polls = 0;
  bool contended = false;
  Clock::time_point start, now, lastYield;
};

} // namespace gantry::async

#endif // GANTRY_ASYNC_SPINNER_H
