// Detects a debugger that is attached to this process, and breaks into it. It
// exists only on Linux.

#ifndef GANTRY_RUNTIME_SUPPORT_OS_DEBUGGER_H
#define GANTRY_RUNTIME_SUPPORT_OS_DEBUGGER_H

namespace gantry {

/// Whether gdb or lldb is attached. Other tracers, such as strace, do not
/// count.
bool hasDebugger();

/// Raises SIGTRAP. The caller must know that a debugger is attached.
void stopInDebugger();

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_OS_DEBUGGER_H
