// What a worker does while it is awake.

#ifndef GANTRY_ASYNC_WORKER_H
#define GANTRY_ASYNC_WORKER_H

#include "async/Thread.h"

namespace gantry::async {

/// Runs tasks and sleeps in turn. Returns when the thread should end, which is
/// never on a fiber.
void work(Thread &self);

/// Whether a host can spin without keeping a worker from its task.
bool hostHasCpu();

/// Brackets a host's sleep in an await. While no host sleeps, the last worker
/// leaves it a CPU.
void hostFallsAsleep();
void hostWakesUp();

void resetWorkersInChild();

} // namespace gantry::async

#endif // GANTRY_ASYNC_WORKER_H
