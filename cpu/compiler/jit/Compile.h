// Compiles a GPU module to host code for the fiber executor, which runs each
// GPU thread as a fiber. This happens once, when the module is loaded.

#ifndef GANTRY_CPU_COMPILER_JIT_COMPILE_H
#define GANTRY_CPU_COMPILER_JIT_COMPILE_H

#include "cpu/abi/Program.h"
#include "cpu/compiler/simt/Form.h"

namespace gantry::cpu::jit {

/// Runs the front end, the passes of Passes.h and the linker, and in a checked
/// run also the instrumentation. Throws an Error that says what is wrong with
/// the input, or what in it the CPU device cannot run. A crash in LLVM becomes
/// such an Error too. Any thread may call it, since each call has its own
/// LLVMContext.
std::shared_ptr<Program> compileProgram(const simt::Input &input,
                                        const simt::FrontEnd &frontEnd);

} // namespace gantry::cpu::jit

#endif // GANTRY_CPU_COMPILER_JIT_COMPILE_H
