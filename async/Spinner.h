// Paces a thread that polls for a short while before it sleeps.

#ifndef GANTRY_ASYNC_SPINNER_H
#define GANTRY_ASYNC_SPINNER_H

#include "runtime/support/Futex.h"

#include <thread>

namespace gantry::async {

class Spinner {
public:
  using Clock = std::chrono::steady_clock;

  /// Waits a moment. Every so often it updates elapsed() and returns true.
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
      now = lastYield = Clock::now();
    }
    return true;
  }

  Clock::duration elapsed() const { return now - start; }

private:
  static constexpr unsigned kPollsPerLook = 16;
  static constexpr std::chrono::microseconds kYieldInterval{3};

  unsigned polls = 0;
  Clock::time_point start, now, lastYield;
};

} // namespace gantry::async

#endif // GANTRY_ASYNC_SPINNER_H
