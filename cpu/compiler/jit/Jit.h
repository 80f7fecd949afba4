// Describes the host processor to LLVM's code generator, and links its output
// into the process with ORC.

#ifndef GANTRY_CPU_COMPILER_JIT_JIT_H
#define GANTRY_CPU_COMPILER_JIT_JIT_H

#include "cpu/compiler/simt/Form.h"

#include <memory>

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace gantry::cpu::jit {

/// Each compilation makes its own, so that threads can compile at once.
std::unique_ptr<llvm::TargetMachine> createHostTarget();

/// Links `object` against `imports`, and against the library functions that
/// LLVM's code generator calls. Fills in the address of each name in `exports`.
/// The code and its globals live as long as the result does. Throws an Error if
/// linking fails. `tellsDebugger` registers the object through gdb's JIT
/// interface, and keeps it for as long as the process lasts.
std::shared_ptr<void> linkObject(std::string_view object,
                                 const simt::HostSymbols &imports,
                                 simt::HostSymbols &exports,
                                 bool tellsDebugger = false);

} // namespace gantry::cpu::jit

#endif // GANTRY_CPU_COMPILER_JIT_JIT_H
