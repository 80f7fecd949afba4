// The engine's own passes, for what MLIR's leave out.

#ifndef GANTRY_TOOLS_ENGINE_PASSES_H
#define GANTRY_TOOLS_ENGINE_PASSES_H

namespace gantry::engine {

/// gantry-gpu-streams, -gpu-task-tokens, -check-kernels and -embed-bitcode.
void registerGpuPasses();

/// gantry-decompose, -sparsify, -expand and -expand-kernel-vectors.
void registerExpansionPasses();

} // namespace gantry::engine

#endif // GANTRY_TOOLS_ENGINE_PASSES_H
