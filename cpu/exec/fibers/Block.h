// The fiber executor, as the rest of the CPU device sees it. It can run any
// kernel, because each GPU thread that has to wait gets a fiber of its own.

#ifndef GANTRY_CPU_EXEC_FIBERS_BLOCK_H
#define GANTRY_CPU_EXEC_FIBERS_BLOCK_H

#include "cpu/abi/Loops.h"
#include "cpu/exec/common/Launch.h"

namespace gantry::cpu {

/// Runs the whole cluster whose first block is `id` on the calling thread, and
/// returns its first fault. Several host threads may call it at once. With
/// `warpCode`, each warp gets a fiber, in place of each thread.
std::optional<Fault> runBlock(const KernelCall &call, Dim3 id, BlockHost &host,
                              const loops::Code *warpCode = nullptr);

/// Returns the implementation of each simt::Op by name, and of the symbols that
/// a warp's vector code calls for an assertion or a trap. The JIT links a
/// module against these.
simt::HostSymbols fiberOperations();

} // namespace gantry::cpu

#endif // GANTRY_CPU_EXEC_FIBERS_BLOCK_H
