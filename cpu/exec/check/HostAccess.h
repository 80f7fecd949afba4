// Reports the host's accesses to memory that is not its to use: device memory,
// freed memory, and results that it has not waited for.

#ifndef GANTRY_CPU_EXEC_CHECK_HOSTACCESS_H
#define GANTRY_CPU_EXEC_CHECK_HOSTACCESS_H

#include <cstddef>

namespace gantry::cpu::check {

/// Makes a fault on a closed page (see DevicePages.h) a report. If the error
/// policy lets the program go on, the buffer is opened and the access succeeds.
/// Call it before closing a page, and before submitting work that may use one.
void watchHostAccesses();

/// Implements the callback of this name in CheckerHooks.h.
bool refusesHost(const void *start, size_t bytes, bool isWrite, char *why,
                 size_t whyBytes);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_HOSTACCESS_H
