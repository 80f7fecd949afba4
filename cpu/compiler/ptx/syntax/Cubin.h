// Reads what the CPU device can use of a cubin: the PTX that ptxas keeps in it
// when it is given -lineinfo or -g, and the resources of its kernels.

#ifndef GANTRY_CPU_COMPILER_PTX_SYNTAX_CUBIN_H
#define GANTRY_CPU_COMPILER_PTX_SYNTAX_CUBIN_H

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace gantry::cpu::ptx {

/// Returns the PTX with its source lines, or nothing if the cubin has none.
/// Throws an Error if the cubin is damaged.
std::optional<std::string> ptxOfCubin(std::string_view image);

/// What each thread of a kernel would use on a GPU.
struct Resources {
  unsigned registers = 0, localBytes = 0;
};
using ResourcesByKernel = std::map<std::string, Resources>;

ResourcesByKernel resourcesOfCubin(std::string_view image);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_SYNTAX_CUBIN_H
