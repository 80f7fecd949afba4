// Blocking awaits for when the pool has run out of threads. The task keeps its
// stack, its worker carries on with another, and the same worker resumes it.

#ifndef GANTRY_ASYNC_FIBERS_H
#define GANTRY_ASYNC_FIBERS_H

#include "async/Objects.h"

namespace gantry::async::fibers {

/// Runs other tasks on this worker until the object is complete.
void await(Thread &self, Completion &completion);

/// Ends a fiber's await. Any thread.
void makeResumable(Fiber &fiber);

/// Between tasks: switches to fibers whose await has ended, and frees the
/// thread's fibers once none waits.
void resumeAny(Thread &self);

} // namespace gantry::async::fibers

#endif // GANTRY_ASYNC_FIBERS_H
