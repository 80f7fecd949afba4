// Loads a module onto the CPU device. This is how the driver APIs reach the
// compiler: they choose a front end, and the device does the rest.

#ifndef GANTRY_CPU_DEVICE_LOADER_H
#define GANTRY_CPU_DEVICE_LOADER_H

#include "cpu/abi/Program.h"
#include "cpu/compiler/simt/Form.h"

namespace gantry::cpu {

/// Runs `frontEnd`, which reads `input`, and compiles its module for fibers, on
/// the calling thread. The kernels are then ready to launch; ExecutorChoice may
/// later compile them again as loops. Throws an Error that says what is wrong
/// with the input. Any thread may call it.
std::shared_ptr<const Program> loadProgram(const simt::Input &input,
                                           const simt::FrontEnd &frontEnd);

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_LOADER_H
