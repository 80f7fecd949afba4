// The stages of the pipeline for tensors.

#include "engine/lowering/Stages.h"

#include "engine/lowering/tensors/Passes.h"

namespace gantry::engine {
namespace {

void lowerTosa(Plan &plan) {
  plan.addIfAny("quant", {"gantry-tosa-storage"});
  plan.addIfAny("tosa.variable", {"tosa-to-mlprogram"});
  plan.addToFunctionsWith("tosa", {"gantry-prepare-tosa", "tosa-infer-shapes"});
  plan.addIfAny("tosa", {"gantry-outline{tosa}"});
  plan.addToFunctionsWith(
      "tosa", {"tosa-optional-decompositions", "tosa-make-broadcastable",
               "tosa-to-scf", "tosa-to-linalg-named", "tosa-to-linalg",
               "gantry-correct-tosa", "tosa-to-tensor",
               "tosa-to-arith{include-apply-rescale}", "gantry-decompose"});
}

/// These are the steps of MLIR's sparsification-and-bufferization, which would
/// run on every function. Its loop-invariant code motion is left out, because
/// it hoists tensors that the analysis has already allowed to be overwritten.
void sparsify(Plan &plan) {
  plan.addToFunctionsWith(
      "sparse_tensor",
      {concat("gantry-sparsify{libgen=", int{plan.options.gpuLibgen}, '}')});
  plan.addToFunctionsWith("sparse_tensor.extract_iteration_space",
                          {"lower-sparse-iteration-to-scf"});
  plan.addIfAny("sparse_tensor",
                {"sparse-tensor-codegen{create-sparse-deallocs=false}",
                 "gantry-sparse-buffers", "sparse-storage-specifier-to-llvm"});
}

} // namespace

void registerTensorPasses() {
  registerBoundariesPass();
  registerBufferizePasses();
  registerDecomposePass();
  registerGridPass();
  registerMarkPasses();
  registerOutlinePass();
  registerOwnershipPass();
  registerPlacementPass();
  registerSparsePasses();
  registerTosaPasses();
}

void bufferize(Plan &plan) {
  plan.addToFunctionsWith("tensor linalg.softmax", {"gantry-decompose"});
  lowerTosa(plan);
  plan.addToFunctionsWith("sparse_tensor", {"linalg-generalize-named-ops",
                                            "linalg-fuse-elementwise-ops",
                                            "gantry-check-sizes{sparse}",
                                            "gantry-prepare-sparse"});
  plan.addIfAny("tensor", {"gantry-tensor-boundaries", "gantry-copy-tensors"});
  sparsify(plan);
  plan.add({"gantry-bufferize"});
  plan.addIfAny("bufferization", {"convert-bufferization-to-memref"});
}

void lowerLinalg(Plan &plan) {
  plan.addIfAny("linalg", {"gantry-outline"});
  plan.addToFunctionsWith("linalg", {"convert-linalg-to-loops"});
}

void freeTemporaries(Plan &plan) {
  plan.add({"gantry-place-temporaries", "gantry-free-temporaries"});
  plan.addToFunctionsWith("scf", {"convert-scf-to-cf"});
}

} // namespace gantry::engine
