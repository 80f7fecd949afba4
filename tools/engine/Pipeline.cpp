// The one order of passes. A module gets the parts that it has a use for.
//
// No part canonicalizes host code that has GPU operations: that erases a
// gpu.wait for a fresh stream, even if work was put on the stream.

#include "tools/engine/Pipeline.h"

#include "runtime/support/Error.h"
#include "runtime/support/Settings.h"

namespace gantry::engine {
namespace {

using Names = std::initializer_list<std::string_view>;

class Planner {
public:
  Planner(const Survey &survey, const Device &device, const Options &options)
      : survey(survey), device(device), options(options) {}

  std::string plan() && {
    if (!survey.lowered) {
      lowerTensors();
      outlineKernels();
      expand();
      lowerControlFlow();
      compileKernels();
      lowerHost();
    }
    if (options.lineTables)
      add({"ensure-debug-info-scope-on-llvm-func"});
    return join(passes, ",");
  }

private:
  void add(Names more) {
    passes.insert(passes.end(), more.begin(), more.end());
  }

  bool uses(Names dialects) const {
    return std::ranges::any_of(dialects, [&](std::string_view name) {
      return survey.dialects.contains(name);
    });
  }

  bool has(Names operations) const {
    return std::ranges::any_of(operations, [&](std::string_view name) {
      return survey.operations.contains(name);
    });
  }

  bool usesOnly(Names dialects) const {
    return std::ranges::all_of(survey.dialects, [&](std::string_view name) {
      return std::ranges::count(dialects, name) != 0;
    });
  }

  /// Whether MLIR can work out who owns each buffer. It cannot if the program
  /// frees some itself, or they go where its analysis does not follow.
  bool canFreeBuffers() const {
    return usesOnly({"affine", "arith", "bufferization", "builtin", "complex",
                     "func", "index", "linalg", "math", "memref", "scf",
                     "tensor", "ub", "vector"}) &&
           !survey.foreignBuffers &&
           !has({"bufferization.dealloc", "bufferization.dealloc_tensor",
                 "memref.alloc", "memref.dealloc", "memref.realloc",
                 "memref.extract_aligned_pointer_as_index",
                 "scf.execute_region"});
  }

  void lowerTensors() {
    if (has({"linalg.pack", "linalg.softmax", "linalg.unpack"}))
      add({"gantry-decompose"});
    if (survey.tensors)
      add({"convert-elementwise-to-linalg"});
    if (survey.unrankedTensors)
      add({"gantry-read-only-tensors"});
    if (survey.sparseTensors) {
      add({"linalg-generalize-named-ops", "linalg-fuse-elementwise-ops",
           options.gpuLibgen ? "gantry-sparsify-to-gpu" : "gantry-sparsify",
           "sparse-storage-specifier-to-llvm"});
    } else if (survey.tensors) {
      add({"one-shot-bufferize{bufferize-function-boundaries "
           "function-boundary-type-conversion=identity-layout-map "
           "allow-return-allocs-from-loops}"});
      if (canFreeBuffers())
        add({"buffer-deallocation-pipeline"});
    }
    if (survey.tensors || uses({"bufferization"}))
      add({"convert-bufferization-to-memref"});
    if (survey.tensors || uses({"linalg"}))
      add({"convert-linalg-to-loops"});
  }

  void outlineKernels() {
    if (survey.placedAllocations)
      add({"gantry-gpu-generic-memory"});
    if (uses({"nvgpu"}))
      add({"convert-nvgpu-to-nvvm"});
    if (has({"gpu.launch"}))
      add({"gpu-launch-sink-index-computations", "gpu-kernel-outlining"});
    if (uses({"gpu"}))
      add({"gantry-gpu-streams"});
  }

  /// For host code and kernels alike.
  void expand() {
    if (has({"gpu.all_reduce"}))
      add({"gantry-all-reduce"});
    if (has({"gpu.num_subgroups", "gpu.subgroup_id", "gpu.subgroup_reduce",
             "gpu.subgroup_size", "vector.mask", "vector.multi_reduction",
             "vector.scan"}))
      add({concat("gantry-expand{subgroup-size=", device.subgroupSize(), '}')});
    // The rolled form takes stack in each iteration of the loops around it.
    if (survey.sparseTensors || uses({"vector"}))
      add({"convert-vector-to-scf{full-unroll}"});
    if (survey.sparseTensors || has({"memref.realloc"}))
      add({"expand-realloc"});
    if (has({"memref.reshape"}))
      add({"memref-expand"});
    add({"expand-strided-metadata", "lower-affine"});
    if (uses({"complex"}))
      add({"convert-complex-to-standard"});
  }

  void lowerControlFlow() {
    if (!uses({"async"}))
      return add({"convert-scf-to-cf"});
    if (uses({"gpu"}))
      add({"gantry-gpu-task-tokens"});
    // References are counted along branches, so loops are lowered before that.
    add({"gantry-task-loops", "async-func-to-async-runtime",
         "async-to-async-runtime", "convert-scf-to-cf",
         "async-runtime-ref-counting", "async-runtime-ref-counting-opt",
         "convert-async-to-llvm"});
  }

  void compileKernels() {
    if (!survey.hasKernelSource())
      return;
    const bool cuda = device.target == &kCuda;
    add({concat(
        "gpu.module(", uses({"vector"}) ? "gantry-expand-kernel-vectors," : "",
        // MLIR has no bf16 math for ROCDL, and ROCm 5's f16 sine is wrong.
        !cuda && uses({"math"}) ? "math-extend-to-supported-types," : "",
        cuda ? "convert-gpu-to-nvvm,convert-nvvm-to-llvm"
             : concat("convert-gpu-to-rocdl{chipset=", device.chip,
                      " runtime=HIP}"),
        ",reconcile-unrealized-casts,gantry-check-kernels)")});
    // More than directives would make ptxas refuse to optimise.
    if (options.lineTables || settings().check)
      add({concat("ensure-debug-info-scope-on-llvm-func",
                  cuda && device.format != "llvm"
                      ? "{emission-kind=DebugDirectivesOnly}"
                      : "")});
    if (survey.kernelsWithoutTarget)
      add({concat(device.target->dialect, "-attach-target{O=", options.optLevel,
                  " chip=", device.chip, " features=", quoted(device.features),
                  cuda || device.subgroupSize() == 64 ? "" : " wave64=0",
                  // MLIR's default is newer than most versions of HIP load.
                  cuda ? "}" : " abi=500}")});
    if (cuda && device.format == "llvm")
      add({concat("gantry-embed-bitcode{O=", options.optLevel,
                  " chip=", device.chip, '}')});
    else
      add({concat("gpu-module-to-binary{format=", device.format,
                  " toolkit=", quoted(device.toolkit), '}')});
  }

  /// The kernels are binaries by now, so these see only host code.
  void lowerHost() {
    if (survey.smallFloats)
      add({"convert-arith-to-apfloat", "convert-math-to-apfloat"});
    if (has({"math.ipowi", "math.fpowi"}))
      add({"convert-math-to-funcs{min-width-of-fpowi-exponent=33}",
           "convert-scf-to-cf"});
    if (survey.tensors || uses({"complex", "linalg", "math"}))
      add({"convert-math-to-llvm{approximate-log1p=false}",
           "convert-math-to-libm"});
    if (survey.sparseTensors || survey.smallFloats || uses({"math", "vector"}))
      add({"convert-vector-to-llvm"});
    if (uses({"gpu"}) || (options.gpuLibgen && survey.sparseTensors))
      add({"gpu-to-llvm"});
    add({"convert-to-llvm", "reconcile-unrealized-casts"});
  }

  /// As the value of a pass option.
  static std::string quoted(const std::string &value) {
    if (value.find('"') != std::string::npos)
      fail("MLIR's passes cannot be given '", value, "': it has a '\"'");
    return concat('"', value, '"');
  }

  const Survey &survey;
  const Device &device;
  const Options &options;
  std::vector<std::string> passes;
};

} // namespace

std::string choosePasses(const Survey &survey, const Device &device,
                         const Options &options) {
  return Planner(survey, device, options).plan();
}

} // namespace gantry::engine
