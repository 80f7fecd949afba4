// Counts the CPUs this process may use.

#include "runtime/support/Cpus.h"

#include "runtime/support/Settings.h"

#include <sched.h>

namespace gantry {

unsigned workerCount() {
  if (settings().threads != 0)
    return settings().threads;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return 1;
  return CPU_COUNT(&allowed);
}

} // namespace gantry
