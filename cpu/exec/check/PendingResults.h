// Closes a kernel's results in host_shared memory to the host, from the end of
// the kernel until the host has waited for it. An access to a closed page
// faults (see DevicePages.h).
//
// A page is closed only if the work has written all that the buffer has on it.
// So a correct program never touches a closed page, and its system calls and
// signal handlers are not disturbed.

#ifndef GANTRY_CPU_EXEC_CHECK_PENDINGRESULTS_H
#define GANTRY_CPU_EXEC_CHECK_PENDINGRESULTS_H

#include "cpu/exec/check/Buffers.h"
#include "cpu/exec/check/StreamOrder.h"

namespace gantry::cpu::check {

// These functions are thread-safe.

/// Call it before an operation's first write of each kind to a buffer that the
/// host can reach. An atomic write or a small transfer may set a flag that the
/// host polls, so it opens the results of all work so far.
void noteWriteForHost(const Operation &operation,
                      const std::shared_ptr<Buffer> &buffer,
                      const MemoryAccess &access);

/// Closes the pages that a finished operation has completed.
void closeResults(const Operation &operation);

/// Opens the results whose segments the host may now use.
void openAwaitedResults();

/// Opens the results in the buffer that begins at `start`, and forgets them.
void dropResults(const char *start);

/// Names the work whose result is closed somewhere in a range of a buffer, or
/// returns nothing.
std::optional<std::string> findPendingWriter(const Extent &buffer,
                                             const char *address, size_t bytes);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_PENDINGRESULTS_H
