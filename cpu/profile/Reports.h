// Collects the counts of a process's profiled launches, and keeps the files of
// their reports up to date. Any thread may call it.

#ifndef GANTRY_CPU_PROFILE_REPORTS_H
#define GANTRY_CPU_PROFILE_REPORTS_H

#include "cpu/exec/common/Launch.h"
#include "cpu/profile/ModuleProfile.h"

namespace gantry::cpu::profile {

/// Returns where the counts of a program with probes go. Loads of the same code
/// share that. Throws an Error if the report cannot be written.
std::shared_ptr<ModuleProfile> addModule(const Program &program,
                                         std::string_view language,
                                         std::string_view code);

/// These two do nothing for a program that is not profiled.
void setGpu(const Program &program,
            const std::function<std::unique_ptr<Gpu>(std::string_view)> &make);
void setResources(const Program &program, const Kernel &kernel,
                  Resources resources);

/// Adds what one host thread has counted of a launch.
void addCounts(const Program &program, const Kernel &kernel,
               const Tally &tally);

/// Notes the end of a launch. A process may end with no warning, so this also
/// writes the report, as often as that costs little, and always after a fault.
void endLaunch(const Program &program, const KernelCall &call, bool hasFailed);

bool hasReports();

/// Writes the reports, and prints the worst findings of each. A failure goes to
/// reportError.
void finishReports();

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_PROFILE_REPORTS_H
