// Blocking awaits.
//
// A waiting thread runs no task but the parts of the very parallel loop that it
// awaits (Loops.h). Any other might block until the waiter has gone on.

#ifndef GANTRY_ASYNC_AWAIT_H
#define GANTRY_ASYNC_AWAIT_H

#include "async/Objects.h"

namespace gantry::async {

/// Returns, on the same thread, once the object is complete.
void await(Thread &self, Object *object);

} // namespace gantry::async

#endif // GANTRY_ASYNC_AWAIT_H
