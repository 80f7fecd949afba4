// Compiles a kernel for the loop executor, which runs a whole block with
// vectorised loops over its threads. Passes.h explains how.

#ifndef GANTRY_CPU_COMPILER_LOOPS_COMPILE_H
#define GANTRY_CPU_COMPILER_LOOPS_COMPILE_H

#include "cpu/abi/Loops.h"

#include <optional>

namespace gantry::cpu::loops {

/// Compiles the kernel for one shape of block, from the bitcode that `program`
/// has kept. With `wantsFibers`, the code runs each warp on a fiber even if the
/// kernel does not need that. `calls` gives the addresses of kAssertSymbol and
/// kTrapSymbol. The result uses the program's globals, so it must not run once
/// the program is gone. Throws an Error that says why the kernel cannot run as
/// loops. Any thread may call it.
Code compile(const Program &program, const Kernel &kernel, Dim3 block,
             bool wantsFibers, const simt::HostSymbols &calls);

/// Like `compile`, but it only looks in the disk cache, and returns nothing on
/// a miss.
std::optional<Code> findCompiled(const Program &program, const Kernel &kernel,
                                 Dim3 block, bool wantsFibers,
                                 const simt::HostSymbols &calls);

} // namespace gantry::cpu::loops

#endif // GANTRY_CPU_COMPILER_LOOPS_COMPILE_H
