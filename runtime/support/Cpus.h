// How many threads should compute at once.

#ifndef GANTRY_RUNTIME_SUPPORT_CPUS_H
#define GANTRY_RUNTIME_SUPPORT_CPUS_H

#include <optional>
#include <string>

namespace gantry {

/// GANTRY_THREADS, or else the number of CPUs this process may use: the lesser
/// of affinityCount() and cpuQuota(). Reads files, so keep the result.
unsigned workerCount();

/// The number of CPUs on which the calling thread may run.
unsigned affinityCount();

/// The tightest CPU quota on this process's control group and its ancestors, in
/// CPUs, rounded up. Understands cgroup versions 1 and 2. `root` is put before
/// every path that is read. Windows has no control groups.
std::optional<unsigned> cpuQuota(const std::string &root = "");

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_CPUS_H
