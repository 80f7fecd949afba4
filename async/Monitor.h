// A thread that keeps ready work moving while tasks block outside the runtime:
// in a sleep, a GPU wait or a spin loop. It sleeps while the pool does.

#ifndef GANTRY_ASYNC_MONITOR_H
#define GANTRY_ASYNC_MONITOR_H

namespace gantry::async::monitor {

/// Starts or wakes the monitor. Call it after making something to watch, with
/// no lock held.
void watch();

void resetInChild();

} // namespace gantry::async::monitor

#endif // GANTRY_ASYNC_MONITOR_H
