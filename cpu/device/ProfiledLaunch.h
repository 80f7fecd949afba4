// Connects one launch to the profiler. It tells the launch's tracers, of which
// each host thread has one, what memory an address is in, and adds their counts
// to the report.

#ifndef GANTRY_CPU_DEVICE_PROFILEDLAUNCH_H
#define GANTRY_CPU_DEVICE_PROFILEDLAUNCH_H

#include "cpu/device/Memory.h"
#include "cpu/exec/profile/Tracer.h"

#include <atomic>

namespace gantry::cpu {

/// Several host threads may call it at once. It borrows its constructor's
/// arguments.
class ProfiledLaunch final : public profile::RegionFinder {
public:
  ProfiledLaunch(const Program &program, const KernelCall &call,
                 Memory &memory);

  profile::Region regionAt(uint64_t address) const override;

  /// Moves what the tracer has counted so far to the report.
  void take(profile::Tracer &tracer);
  /// Does the same after a cluster's fault, and writes the report.
  void noteFault(profile::Tracer &tracer);
  void end();

private:
  const Program &program;
  const KernelCall &call;
  Memory &memory;
  std::atomic<bool> hasFault = false;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_PROFILEDLAUNCH_H
