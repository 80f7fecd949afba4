// Blocking awaits.
//
// A waiting thread runs no task. Nothing in the ABI says which task completes
// an object, and any other might block until the waiter has gone on.

#ifndef GANTRY_ASYNC_AWAIT_H
#define GANTRY_ASYNC_AWAIT_H

#include "async/Objects.h"

namespace gantry::async {

/// Returns, on the same thread, once the object is complete.
void await(Thread &self, Completion &completion);

} // namespace gantry::async

#endif // GANTRY_ASYNC_AWAIT_H
