// The engine's own passes, for what MLIR's leave out.

#ifndef GANTRY_TOOLS_ENGINE_PASSES_H
#define GANTRY_TOOLS_ENGINE_PASSES_H

namespace gantry::engine {

// Their names begin with "gantry-". Pipeline.cpp says when each runs.
void registerAllReducePass();
void registerGpuPasses();
void registerExpansionPasses();

} // namespace gantry::engine

#endif // GANTRY_TOOLS_ENGINE_PASSES_H
