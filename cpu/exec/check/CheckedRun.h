// What the compiler and the device call to make a run checked.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKEDRUN_H
#define GANTRY_CPU_EXEC_CHECK_CHECKEDRUN_H

#include "cpu/abi/Instrumentation.h"
#include "cpu/exec/common/Launch.h"

#include <functional>

namespace gantry::cpu::check {

/// Returns the implementation of each check::Call by name, and a checked malloc
/// and free, for the JIT to link an instrumented module against.
simt::HostSymbols checkCalls();

/// Adds a linked module's globals to the table of buffers, for as long as
/// `moduleInfo` lives. `addresses` has one for each of ModuleInfo::globals.
void registerGlobals(ModuleInfo &moduleInfo, char *const *addresses);

/// Subscribes to the order between streams that the wrappers announce. Call it
/// before any other use of a device.
void listenToWrappers();

// Call the rest on the program's thread as it submits the work, because the
// wrapper announces the stream on that thread.

/// Returns the observer for KernelCall::observer. The launch counts as
/// unfinished until that is destroyed, and `program` must outlive it.
std::shared_ptr<LaunchObserver> observeLaunch(const Program &program,
                                              const Kernel &kernel, int device);

/// Checks one transfer. Call it just before the bytes move, on any thread.
using TransferCheck = std::function<std::optional<Fault>()>;

/// Returns the check of a copy, or of a memset if `from` is null.
TransferCheck observeTransfer(int device, const void *to, const void *from,
                              size_t bytes);

/// Call these in place of observeLaunch and observeTransfer for work that is
/// not checked, so that what it does leads to no false finding later.
void noteUncheckedLaunch();
void noteUncheckedTransfer(const void *to);

/// Call it when a wait or a query tells its caller that work has finished.
/// Unless the wrapper accounts for that call, the host may then use the results
/// of all work so far.
void noteDriverWait();

/// Call it for a free that has waited for the device. Warns if only Gantry's
/// implicit waits put the free after the memory's uses.
void checkFree(const char *start);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKEDRUN_H
