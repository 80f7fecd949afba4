// Collects the counts of a process's profiled launches, and keeps the files of
// their reports up to date. Any thread may call it.

#ifndef GANTRY_CPU_PROFILE_REPORTS_H
#define GANTRY_CPU_PROFILE_REPORTS_H

#include "cpu/exec/common/Launch.h"
#include "cpu/profile/ModuleProfile.h"

namespace gantry::cpu::profile {

/// Returns the ModuleProfile that collects a profiled program's counts. Loads
/// of the same code share one. A failure to write the report goes to
/// reportError.
std::shared_ptr<ModuleProfile> addModule(const Program &program,
                                         std::string_view language,
                                         std::string_view code);

/// These two describe the GPU that a program is meant for, and what a kernel
/// would use there. `make` gets the module's code, and is called only if the
/// module has no Gpu yet. Both do nothing for a program that is not profiled.
void setGpu(const Program &program,
            const std::function<std::unique_ptr<Gpu>(std::string_view)> &make);
void setResources(const Program &program, const Kernel &kernel,
                  Resources resources);

void beginLaunch(const Program &program, const KernelCall &call);
/// Adds what one host thread has counted of a launch.
void addCounts(const Program &program, const Kernel &kernel,
               const Tally &tally);

/// A process may end with no warning, so these two rewrite the report.
/// noteFault always does, and endLaunch only as often as that stays cheap.
void noteFault(const Program &program, const Kernel &kernel);
void endLaunch(const Program &program);

bool hasReports();

/// Writes the reports, and prints the worst findings of each. A failure goes to
/// reportError.
void finishReports();

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_PROFILE_REPORTS_H
