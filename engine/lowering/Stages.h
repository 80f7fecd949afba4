// Declares the stages of the lowering pipeline, in the order in which they run.
// Each appends its passes to a Plan, and is defined in the folder that its
// comment names. pipeline/Pipeline.cpp calls them.

#ifndef GANTRY_ENGINE_LOWERING_STAGES_H
#define GANTRY_ENGINE_LOWERING_STAGES_H

#include "engine/lowering/Plan.h"

namespace gantry::engine {

/// Checks and rewrites the program as it was written (host/). It is the only
/// stage that runs on a module that is lowered already.
void prepareHost(Plan &plan);

/// In a checked or profiled program, tags the loads and stores that the user's
/// passes have made with their buffers' names and types. The rest were tagged
/// when the program was parsed (checks/).
void markUsersAccesses(Plan &plan);

/// Fixes the size of scalable vectors, and rewrites what MLIR's passes would
/// fold wrongly or crash on (operations/).
void prepareOperations(Plan &plan);

/// Replaces every tensor by a buffer (tensors/).
void bufferize(Plan &plan);

/// Asserts that dynamic sizes agree, while linalg operations on buffers still
/// say which ones must (checks/).
void checkSizes(Plan &plan);

/// Turns linalg operations into loops (tensors/).
void lowerLinalg(Plan &plan);

/// Moves all device code into gpu.modules (kernels/).
void outlineKernels(Plan &plan);

/// Adds what the CPU device needs for a profile or a debugger (checks/).
void annotateKernels(Plan &plan);

/// In a checked program, adds a bounds check to each access that was tagged
/// (checks/).
void checkIndices(Plan &plan);

/// Gives each gpu.module a chip, and expands what depends on that (kernels/).
void expandKernels(Plan &plan);

/// Puts copies, memsets and launches into the forms that MLIR lowers (host/).
void lowerGpuCalls(Plan &plan);

/// Rewrites operations into simpler ones, in host code and kernels alike
/// (operations/).
void expandOperations(Plan &plan);

/// Turns each function into a control-flow graph, and each task into a
/// coroutine of async.runtime operations (host/).
void lowerControlFlow(Plan &plan);

/// Frees the buffers that bufferization has allocated (tensors/).
void freeTemporaries(Plan &plan);

/// Turns the async.runtime operations into calls (host/).
void lowerTasks(Plan &plan);

/// Turns each gpu.module into a binary, so that later stages see only host code
/// (kernels/).
void compileKernels(Plan &plan);

/// Calls the C library for the host's math that LLVM has no intrinsic for
/// (operations/).
void lowerHostArithmetic(Plan &plan);

/// Lowers all that is left to the LLVM dialect (host/).
void lowerHost(Plan &plan);

// Each folder registers its own passes, whose names begin with "gantry-".
void registerAnnotationPass();
void registerCheckPasses();
void registerHostPasses();
void registerIndexPasses();
void registerKernelPasses();
void registerOperationPasses();
void registerTensorPasses();

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_STAGES_H
