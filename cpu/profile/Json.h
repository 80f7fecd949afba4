// Writes a profile's report as the JSON that docs/profiling.md describes.

#ifndef GANTRY_CPU_PROFILE_JSON_H
#define GANTRY_CPU_PROFILE_JSON_H

#include "cpu/profile/Sources.h"
#include "cpu/profile/Summary.h"

namespace gantry::cpu::profile {

/// With `sources`, each kernel also gets the text of its lines, for the HTML
/// report.
std::string jsonOf(std::span<const KernelSummary> kernels,
                   std::span<const Finding> findings, const Sources *sources);

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_PROFILE_JSON_H
