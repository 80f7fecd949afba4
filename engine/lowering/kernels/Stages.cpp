// The stages of the pipeline for kernels.

#include "engine/lowering/Stages.h"

#include "engine/lowering/StepsPass.h"
#include "engine/lowering/kernels/Passes.h"

using namespace mlir;

namespace gantry::engine {

void registerKernelPasses() {
  registerOutliningPass();
  registerTargetPasses();
  registerToolkitPass();
  StepsPass<gpu::GPUModuleOp>::add("gantry-expand-kernels",
                                   {placeWorkgroupBuffers, expandPrints,
                                    expandMatrices, expandAllReduces,
                                    expandSubgroups});
  StepsPass<gpu::GPUModuleOp>::add(
      "gantry-lower-kernels",
      {lowerSubgroups, placePrivateBuffers, checkCopies, expandAssertions});
  StepsPass<ModuleOp>::add("gantry-adapt-interfaces", {adaptInterfaces});
  StepsPass<ModuleOp>::add("gantry-lower-nvgpu", {lowerNvgpu});
}

void outlineKernels(Plan &plan) {
  std::set<std::string_view> dialects = {"gpu"};
  for (const Target *target : allTargets())
    dialects.insert(target->highDialect);
  plan.addIfAny(join(dialects, " "), {"gantry-outline-kernels"});
}

void expandKernels(Plan &plan) {
  const Device &device = plan.device;
  if (device.target)
    plan.add(
        {concat("gantry-attach-targets{O=", plan.options.optLevel,
                " chip=", device.chip, " features=", quoted(device.features),
                plan.options.chip.empty() ? " found" : "",
                device.isCpuDevice ? " on-cpu" : "", '}'),
         "gantry-adapt-interfaces", "gpu.module(gantry-expand-kernels)"});
  plan.addIfAny("nvgpu", {"gantry-lower-nvgpu"});
}

void compileKernels(Plan &plan) {
  const Device &device = plan.device;
  const Options &options = plan.options;
  if (!device.target)
    return;
  plan.add({"gpu.module(gantry-lower-kernels,convert-scf-to-cf,"
            "gantry-unroll-vectors,gantry-kernels-to-llvm,"
            "gantry-allow-negative-strides)"});
  if (options.lineTables || options.isChecked() || options.isProfiled())
    plan.add({concat("ensure-debug-info-scope-on-llvm-func",
                     device.target->debugInfoOptions(device.format))});
  if (device.format == "llvm" && !device.target->needsToolkit(device.format))
    plan.add({concat("gantry-embed-bitcode{O=", options.optLevel, '}')});
  else if (!device.target->toolkitLinker.empty())
    plan.add({concat("gantry-gpu-module-to-binary{format=", device.format,
                     " toolkit=", quoted(device.toolkit),
                     " vendor=", device.target->name, '}')});
  else
    plan.add({concat("gpu-module-to-binary{format=", device.format,
                     " toolkit=", quoted(device.toolkit), '}')});
}

} // namespace gantry::engine
