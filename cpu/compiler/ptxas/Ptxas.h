// Runs ptxas, NVIDIA's assembler, to learn the registers, barriers and stack
// that a module's kernels would use on a GPU.

#ifndef GANTRY_CPU_COMPILER_PTXAS_PTXAS_H
#define GANTRY_CPU_COMPILER_PTXAS_PTXAS_H

#include <map>
#include <string>
#include <string_view>

namespace gantry::cpu::ptxas {

/// The registers and the bytes are those of one thread.
struct Usage {
  unsigned registers = 0, barriers = 0;
  unsigned stackBytes = 0, spillStoreBytes = 0, spillLoadBytes = 0;
};

/// Returns the usage of each kernel on a chip such as "sm_80". Throws an Error
/// that says why, if there is no ptxas or it refuses the module. Answers are
/// kept in the disk cache.
std::map<std::string, Usage> assemble(std::string_view ptx,
                                      const std::string &chip);

} // namespace gantry::cpu::ptxas

#endif // GANTRY_CPU_COMPILER_PTXAS_PTXAS_H
