// How many threads should compute at once.

#ifndef GANTRY_RUNTIME_SUPPORT_CPUS_H
#define GANTRY_RUNTIME_SUPPORT_CPUS_H

namespace gantry {

/// GANTRY_THREADS, or else the number of CPUs this process may use.
unsigned workerCount();

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_CPUS_H
