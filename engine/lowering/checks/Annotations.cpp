// The stage that adds to each gpu.module the globals from which the CPU device
// takes a profile's path, and the source's names.

#include "engine/lowering/Rewriting.h"
#include "engine/lowering/Stages.h"
#include "engine/lowering/checks/Accesses.h"
#include "engine/lowering/checks/BufferNames.h"
#include "engine/lowering/checks/ParameterNames.h"
#include "runtime/support/Text.h"
#include "runtime/trace/EngineChecks.h"

#include "mlir/Pass/Pass.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;

namespace gantry::engine {
namespace {

struct AnnotatePass : PassWrapper<AnnotatePass, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AnnotatePass)

  AnnotatePass() = default;
  AnnotatePass(const AnnotatePass &other) : PassWrapper(other) {}

  StringRef getArgument() const override { return "gantry-annotate-kernels"; }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    getContext().getOrLoadDialect("llvm");
    for (auto kernels : module.getOps<gpu::GPUModuleOp>()) {
      addText(kernels, kProfileGlobal, llvm::fromHex(profile));
      if (namesBuffers)
        addBufferNames(kernels);
    }
    if (namesBuffers)
      eraseMarks(module);
    if (namesParameters)
      addParameterNames(module);
  }

  /// The path is in hexadecimal, since it may have any character.
  Option<std::string> profile{*this, "profile"};
  Option<bool> namesBuffers{*this, "buffers"};
  Option<bool> namesParameters{*this, "parameters"};
};

} // namespace

void annotateKernels(Plan &plan) {
  const Options &options = plan.options;
  std::vector<std::string> words;
  if (!options.profile.empty())
    words.push_back("profile=" + llvm::toHex(options.profile));
  // The index checks still need the marks, and name the buffers themselves.
  if (options.isProfiled() && !options.isChecked())
    words.emplace_back("buffers");
  if (options.lineTables && plan.device.isCpuDevice)
    words.emplace_back("parameters");
  if (!words.empty())
    plan.add(
        {concat("gantry-annotate-kernels{", gantry::join(words, " "), '}')});
}

void registerAnnotationPass() { PassRegistration<AnnotatePass>(); }

} // namespace gantry::engine
