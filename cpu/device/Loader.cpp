// Compiles a module, and gives each kernel the state that chooses its executor.

#include "cpu/device/Loader.h"

#include "cpu/compiler/jit/Compile.h"
#include "cpu/device/ExecutorChoice.h"
#include "cpu/profile/Reports.h"

namespace gantry::cpu {

std::shared_ptr<const Program> loadProgram(const simt::Input &input,
                                           const simt::FrontEnd &frontEnd) {
  std::shared_ptr<Program> program = jit::compileProgram(input, frontEnd);
  for (Kernel &kernel : program->kernels)
    kernel.executorChoices = std::make_shared<ExecutorChoices>();
  if (program->probes)
    program->profile =
        profile::addModule(*program, input.language, input.bytes);
  return program;
}

} // namespace gantry::cpu
