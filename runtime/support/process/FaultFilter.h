// Lets a library that protects pages handle the faults on them, in the signal
// handler of CrashGuard.h. It exists only on Linux.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_FAULTFILTER_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_FAULTFILTER_H

namespace gantry {

/// Returns true to run the faulting instruction again, or false to have the
/// fault handled as usual. It runs in a signal handler on the faulting thread,
/// perhaps on a small stack.
using FaultFilter = bool (*)(const char *address, bool isWrite);

/// Sets this library's one filter, which is the first to see each access that a
/// page's protection refuses, whether or not the code is guarded.
void setFaultFilter(FaultFilter filter);

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_FAULTFILTER_H
