// Spins briefly, then passes on whatever the thread would have run, and sleeps.

#include "async/Await.h"

#include "async/Census.h"
#include "async/Continuations.h"
#include "async/Fibers.h"
#include "async/Pool.h"
#include "async/Spinner.h"
#include "async/Worker.h"

namespace gantry::async {
namespace {

using namespace std::chrono_literals;

/// How long to spin where that keeps a CPU from queued work, and where not.
constexpr auto kShortSpin = 4us;
constexpr auto kLongSpin = 100us;

bool spinUntil(const Completion &completion, std::chrono::microseconds limit) {
  Spinner spinner;
  while (!completion.isComplete())
    if (!spinner.spin(limit))
      return false;
  return true;
}

void sleepUntil(Thread &self, Completion &completion) {
  // Not on the stack: a forked child may complete the object, and its C library
  // reuses the stacks of the threads that it did not inherit.
  Waiter *waiter = Waiter::create(self, Waiter::Kind::Sleeper);
  if (completion.enlist(waiter))
    while (!waiter->woken.load(std::memory_order_acquire))
      futexWait(waiter->woken, 0);
  waiter->destroy(self);
}

void awaitOnHost(Thread &self, Completion &completion) {
  if (spinUntil(completion, kShortSpin) ||
      (pool::vacancies() > 0 && spinUntil(completion, kLongSpin)))
    return;
  const census::Blocked blocked(self, completion);
  hostFallsAsleep();
  sleepUntil(self, completion);
  hostWakesUp();
}

void awaitOnWorker(Thread &self, Completion &completion) {
  if ((!self.queue || self.queue->empty()) && spinUntil(completion, kShortSpin))
    return;
  const census::Blocked blocked(self, completion);
  // Suspended fibers need their thread, so it may not sleep here.
  if (self.fibers || !pool::tryLeave(self))
    return fibers::await(self, completion);
  sleepUntil(self, completion);
  pool::rejoin();
}

} // namespace

void await(Thread &self, Completion &completion) {
  // The newest task runs first.
  handOver(self, self.backlog, self.epoch);
  handOver(self, self.fresh, self.epoch);
  if (self.isWorker)
    awaitOnWorker(self, completion);
  else
    awaitOnHost(self, completion);
}

} // namespace gantry::async
