// Turns the faults of a checked run into findings, which are the bug reports
// that the user sees. Usually the first one fails the device, and the wrapper
// then shows its report. Under GANTRY_ON_ERROR=continue each distinct one is
// reported here, and the device goes on.

#ifndef GANTRY_CPU_DEVICE_FINDINGS_H
#define GANTRY_CPU_DEVICE_FINDINGS_H

#include "cpu/exec/common/Launch.h"
#include "runtime/trace/Finding.h"

#include <atomic>
#include <mutex>
#include <set>

namespace gantry::cpu {

/// Takes the faults of one checked launch, from several host threads at once.
/// It borrows its constructor's arguments.
class LaunchFindings {
public:
  LaunchFindings(const Program &program, const KernelCall &call);

  /// Takes the fault that has ended a block, and returns whether the launch
  /// goes on. If it does not, this has set Fault::report.
  bool goesOnAfterBlock(Fault &fault);

  /// Implements BlockHost::goesOnAfter. It runs on a fiber's small stack, so it
  /// only queues the fault, and reportDeferred reports it later.
  bool goesOnInBlock(const Fault &fault);
  void reportDeferred();

  /// Returns the report that a fault would get, and records nothing.
  std::string reportOf(const Fault &fault) const;

  /// Whether a block was cut short, so that others may wait for it in vain.
  bool hasLostBlock() const { return lostBlock.load(); }

private:
  Finding describe(const Fault &fault, const Fault::Parts &parts) const;
  bool take(Fault &fault);

  const Program &program;
  const KernelCall &call;
  std::atomic<bool> lostBlock = false;
  std::mutex mutex;
  bool hasFinding = false;
  std::vector<Fault> deferred;
  /// The kind and source lines of each fault that has ever been in `deferred`,
  /// so that none is queued twice.
  std::set<std::string> deferredBefore;
};

/// If a checked kernel has printed the report of one of the engine's index
/// checks, this makes it a fault of the running thread and returns true.
bool takeIndexReport(std::string_view printed);

/// Takes the fault of a copy or a library call in a checked run, and returns
/// whether the device goes on. If it does not, and the fault is a finding, this
/// has set Fault::report.
bool goesOnAfterCall(Fault &fault);

/// Notes a checked copy. If a kernel with a finding may have left the source
/// unwritten, the same now goes for the destination. Later reads of such
/// buffers are not reported as uninitialised, since that would repeat the bug.
void noteCopyOfResults(const void *to, const void *from);

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_FINDINGS_H
