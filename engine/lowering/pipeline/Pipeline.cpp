// The one order of stages, which is the same for every module.
//
// No stage canonicalizes host code that has GPU operations: that erases a
// gpu.wait for a fresh stream, even if work was put on the stream.

#include "engine/lowering/pipeline/Pipeline.h"

#include "engine/lowering/Stages.h"
#include "engine/lowering/pipeline/UserPasses.h"

namespace gantry::engine {

void registerEnginePasses() {
  registerUserPasses();
  registerTriggerPass();
  registerAnnotationPass();
  registerCheckPasses();
  registerHostPasses();
  registerIndexPasses();
  registerKernelPasses();
  registerOperationPasses();
  registerTensorPasses();
}

std::string chooseBufferization(const Options &options) {
  const ModuleSummary summary;
  const Device device;
  Plan plan(summary, device, options);
  prepareOperations(plan);
  bufferize(plan);
  return plan.text();
}

std::string choosePasses(const ModuleSummary &summary, const Device &device,
                         const Options &options) {
  Plan plan(summary, device, options);
  prepareHost(plan);
  if (!summary.lowered)
    for (const auto stage :
         {markUsersAccesses, prepareOperations, bufferize, checkSizes,
          lowerLinalg, outlineKernels, annotateKernels, checkIndices,
          expandKernels, lowerGpuCalls, expandOperations, lowerControlFlow,
          freeTemporaries, lowerTasks, compileKernels, lowerHostArithmetic,
          lowerHost})
      stage(plan);
  if (options.lineTables)
    plan.add({"ensure-debug-info-scope-on-llvm-func"});
  return plan.text();
}

} // namespace gantry::engine
