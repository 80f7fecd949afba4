// Extracts PTX from a fatbin, NVIDIA's container for several compiled forms of
// one module.

#ifndef GANTRY_CPU_COMPILER_PTX_SYNTAX_FATBIN_H
#define GANTRY_CPU_COMPILER_PTX_SYNTAX_FATBIN_H

#include <optional>
#include <string>

namespace gantry::cpu::ptx {

/// Returns the PTX for the newest chip up to `chip` or, failing that, for the
/// oldest chip. Returns nothing if the fatbin has no PTX. Throws an Error if it
/// is damaged.
std::optional<std::string> ptxOfFatbin(std::string_view image, unsigned chip);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_SYNTAX_FATBIN_H
