// Opens the driver at the first call, reports the driver's errors, and finishes
// pending work when the process exits.

#include "runtime/gpu/abi/Lifecycle.h"

#include "runtime/support/os/System.h"
#include "runtime/support/process/Checking.h"
#include "runtime/support/process/Control.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Output.h"
#include "runtime/support/process/TraceSink.h"
#include "runtime/trace/FindingsFile.h"

#include <thread>

namespace gantry::gpu {
namespace {

using detail::theRuntime;

std::atomic<decltype(DriverChoice::clearFaults)> clearFaults;
std::atomic<decltype(DriverChoice::finding)> findingOfDevice;
/// The thread that runs the exit handlers, once ours has begun.
std::atomic<std::thread::id> exitingThread;

void reportLeaks(Runtime &runtime) {
  if (const Allocator::Usage usage = runtime.allocator.checkedInUse();
      usage.blocks)
    warn(concat("device memory was never freed: ", usage.bytes, " bytes in ",
                usage.blocks,
                usage.blocks == 1 ? " allocation" : " allocations"));
}

void finishTimeline() {
  if (!ForkWatch::inChild())
    theRuntime.load()->timeline.finish();
}

/// Waits for pending work at exit. The driver does not flush the kernels'
/// output then, and a fault in a kernel that nothing waited for would never be
/// reported.
void finishAtExit() {
  exitingThread.store(std::this_thread::get_id());
  if (const auto finishTasks =
          std::atomic_ref(gantry_process_v1.finishTasks).load())
    finishTasks();
  enterToRelease(theRuntime.load(), [](Caller &caller) {
    Runtime &runtime = caller.runtime;
    runtime.order.waitAtExit();
    reportLeaks(runtime);
  });
  finishTimeline();
}

/// Opens the driver and makes the runtime. It holds no lock meanwhile, because
/// opening runs the constructors of other libraries, which may call in here, or
/// wait for a thread that does.
Runtime &start() {
  trace::start();
  DriverChoice choice;
  auto made = std::make_unique<Runtime>(openDriver(choice));
  Runtime *earlier = nullptr;
  if (!theRuntime.compare_exchange_strong(earlier, made.get()))
    return *earlier;
  clearFaults.store(choice.clearFaults);
  findingOfDevice.store(choice.finding);
  publishCounters(*made);
  const char *none = nullptr;
  std::atomic_ref(gantry_process_v1.gpuWrapper)
      .compare_exchange_strong(none, kWrapperName);
  if (!choice.notice.empty())
    notify(choice.notice);
  if (choice.isCpuDevice && isChecking())
    startFindingsFile();
  ForkWatch::start();
  if (trace::hasTimeline())
    trace::sink()->addErrorHook(finishTimeline);
  if (!choice.isCpuDevice) // The driver prints kernels' output through stdio.
    checkOutputAtExit();
  // This is registered after the driver's own handler, so it runs before that
  // one.
  atProcessExit(finishAtExit);
  return *made.release();
}

/// Tries to clear a kernel's fault, and returns whether it did. That is done
/// only on the CPU device, and only for an embedder with an error handler,
/// which will run more programs. For anyone else the error is sticky, as it is
/// on a GPU.
bool recover(Runtime &runtime) {
  const auto clear = clearFaults.load();
  if (!clear || !hasErrorHandler())
    return false;
  runtime.timeline.catchUp(); // Later, the dropped work would pass for done.
  clear();
  try {
    // This forgets the pending kernels, so that the next fault is not blamed on
    // them.
    runtime.order.pending.pollAll();
  } catch (const DriverError &) { // NOLINT(bugprone-empty-catch)
    // This is another thread's fault, which stays until a call reports it.
  }
  return true;
}

/// A checked run's finding says more than the driver's error code does.
std::string describeFault(Runtime &runtime, const DriverError &error) {
  if (const auto finding = findingOfDevice.load())
    if (const char *report = finding())
      return report;
  const auto names = runtime.order.pending.unfinishedKernels();
  return concat(names.empty() ? "a kernel"
                : names.size() == 1
                    ? concat("kernel '", names[0], '\'')
                    : concat("one of the kernels '", join(names, "', '"), '\''),
                " failed on the device: ", error.what());
}

/// Handles a call that found the driver gone, and returns whether to report it.
///
/// A thread that goes on working while another exits must neither change the
/// exit status nor go on as if its work had run. So it stops here, and ends
/// with the process. If the process does not end, a late destructor is waiting
/// for this thread, and the work that cannot run is an error.
bool isErrorAtExit(Runtime *runtime, bool quietAtExit) {
  const std::thread::id exiting = exitingThread.load();
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id())
    return !quietAtExit;
  if (quietAtExit && runtime->order.pending.isEmpty())
    return false;
  std::this_thread::sleep_for(std::chrono::seconds(10));
  return true;
}

} // namespace

Runtime &detail::startOrRefuse() {
  if (ForkWatch::inChild())
    fail("the device cannot be used in a process forked after its first use; "
         "fork earlier, or start the child with exec (in Python, the 'spawn' "
         "start method)");
  if (hasStickyError.load())
    fail("the device is unusable after an earlier kernel fault");
  Runtime *runtime = theRuntime.load();
  return runtime ? *runtime : start();
}

void detail::refuseIfShadowed(const char *function) {
  const char *first = std::atomic_ref(gantry_process_v1.gpuWrapper).load();
  if (first && !theRuntime.load())
    fail(function, " is from ", kWrapperName, ", but ", first,
         " was loaded before it and serves the program's other mgpu functions; "
         "load only the wrapper that the program was lowered for");
}

void detail::reportDriverError(const DriverError &error,
                               bool quietAtExit) noexcept {
  Runtime *runtime = theRuntime.load();
  if (error.failure == Failure::ShuttingDown &&
      !isErrorAtExit(runtime, quietAtExit))
    return;
  if (error.failure != Failure::Fault || !runtime)
    return reportError(error.what());
  const std::string message = describeFault(*runtime, error);
  if (!recover(*runtime))
    hasStickyError.store(true);
  reportError(message);
}

} // namespace gantry::gpu
