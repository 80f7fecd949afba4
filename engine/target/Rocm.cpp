// AMD's GPUs, through HIP, the ROCDL dialect and AMDGPU code objects.

#include "engine/target/KernelIr.h"
#include "engine/target/Vendors.h"
#include "runtime/support/Text.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;

namespace gantry::engine {
namespace {

constexpr TargetTraits kRocmTraits = {
    .name = "rocm",
    .title = "ROCm",
    .maker = "AMD",
    .dialect = "rocdl",
    .highDialect = "amdgpu",
    .triple = "amdgcn-amd-amdhsa",
    .chipPrefix = "gfx",
    .exampleChip = "gfx90a",
    .defaultChip = "gfx900",
    .cpuChipSetting = "GANTRY_CPU_AMD_CHIP",
    .wrapper = "mlir_rocm_runtime",
    .describeFunction = "gantryRocmDescribe",
    .hasSparseLibrary = false,
    .featuresDependOnDriver = false,
    .gpuFormat = "bin",
    .toolkitMarker = "amdgcn/bitcode",
    .toolkitLinker = "llvm/bin/ld.lld",
    .librariesPackage = "rocm-device-libs",
    .mathPrefix = "__ocml_",
    .stackAddressSpace = 5,
    .hasHeap = false,
    .lowersAssertions = false,
    .runsInLockstep = true,
    .needsPtxNames = false,
    .maxPrintfArguments = SIZE_MAX,
    .hasVprintf = false,
    // The chips have no register for it, and older versions of HIP do not pass
    // it.
    .dynamicSharedSizeIntrinsic = "",
    .matrixLayout = MatrixLayout::Portable,
};

/// HIP gives waves of 32 lanes from gfx10 on.
bool hasNarrowWaves(StringRef chip) { return chip.starts_with("gfx1"); }

/// Names the chip on a kernel, since MLIR's bitcode would not tell the CPU
/// device which chip to act as. The CPU device has each chip only with its
/// usual wave size.
void nameChip(LLVM::LLVMFuncOp function, const Chip &chip) {
  if (function->hasAttr("rocdl.kernel") && !function.getTargetCpu() &&
      hasNarrowWaves(chip.name) == (chip.subgroupSize == 32))
    function.setTargetCpu(chip.name);
}

/// The copy of a function that is left after inlining would make LLVM warn
/// that no kernel has the workgroup memory that it uses.
void internalize(LLVM::LLVMFuncOp function) {
  if (!function.isExternal() && !function->hasAttr("rocdl.kernel") &&
      !linksLibraries(function))
    function.setLinkage(LLVM::Linkage::Internal);
}

/// MLIR holds a block of unknown size to 256 threads, where HIP allows 1024.
void allowLargeBlocks(LLVM::LLVMFuncOp function) {
  const char *limit = "rocdl.max_flat_work_group_size";
  if (function->hasAttr("rocdl.kernel") && !function->hasAttr(limit) &&
      !function->hasAttr("rocdl.flat_work_group_size") &&
      !function->hasAttr("rocdl.reqd_work_group_size"))
    function->setAttr(limit, Builder(function).getI32IntegerAttr(1024));
}

class Rocm final : public Target {
public:
  constexpr Rocm() : Target(kRocmTraits) {}

  void initializeBackend() const override {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
  }

  std::vector<const char *> toolkitVariables() const override {
    return {"ROCM_PATH", "ROCM_ROOT", "ROCM_HOME"};
  }

  /// These are scripts/setup's, AMD's and Debian's.
  std::vector<std::string> toolkitFolders() const override {
    return {"../deps/rocm", "/opt/rocm", "/usr/lib/x86_64-linux-gnu"};
  }

  /// MLIR links AMD's device libraries into every format.
  bool needsToolkit(std::string_view /*format*/) const override { return true; }

  /// MLIR's own version of the code object is newer than most versions of HIP
  /// load.
  std::string targetAttribute(Operation * /*kernels*/,
                              const ChipRequest &request) const override {
    return concat(
        "#rocdl.target<O = ", request.optLevel, ", features = \"",
        request.features, "\", chip = \"", request.chip, "\", abi = \"500\"",
        hasNarrowWaves(request.chip) ? ", flags = {no_wave64}>" : ">");
  }

  unsigned subgroupSize(std::string_view chip,
                        std::string_view attribute) const override {
    return hasNarrowWaves(chip) && StringRef(attribute).contains("no_wave64")
               ? 32
               : 64;
  }

  std::string whyUnsupported(Operation *op, const Chip &chip) const override {
    return usesClusters(op)
               ? concat("needs an NVIDIA chip: ", chip.name, " has no clusters")
               : "";
  }

  bool isBlockBarrier(std::string_view operation) const override {
    return operation == "amdgpu.lds_barrier" || operation == "rocdl.barrier" ||
           operation == "rocdl.s.barrier";
  }

  std::string conversionPasses(const Chip &chip) const override {
    return concat("convert-gpu-to-rocdl{index-bitwidth=64 runtime=HIP chipset=",
                  chip.name, '}');
  }

  void finishConversion(Operation *kernels, const Chip &chip) const override {
    for (auto function : kernels->getRegion(0).getOps<LLVM::LLVMFuncOp>()) {
      allowLargeBlocks(function);
      internalize(function);
      nameChip(function, chip);
    }
  }

  Value ballot(ImplicitLocOpBuilder &b, Value lanes,
               Value condition) const override {
    return b.createOrFold<arith::AndIOp>(
        callIntrinsic(b, "llvm.amdgcn.ballot", condition, lanes.getType()),
        lanes);
  }

  Value convergedLanes(ImplicitLocOpBuilder &b,
                       const Chip &chip) const override {
    const Value always = arith::ConstantOp::create(b, b.getBoolAttr(true));
    return callIntrinsic(b, "llvm.amdgcn.ballot", always,
                         b.getIntegerType(chip.subgroupSize));
  }

  void synchronizeLanes(ImplicitLocOpBuilder &b,
                        Value /*lanes*/) const override {
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::release, "wavefront");
    LLVM::CallIntrinsicOp::create(
        b, b.getStringAttr("llvm.amdgcn.wave.barrier"), ValueRange());
    LLVM::FenceOp::create(b, LLVM::AtomicOrdering::acquire, "wavefront");
  }

  /// The instruction takes the source as an offset in bytes.
  Value readLane(ImplicitLocOpBuilder &b, Value word, Value source,
                 Value /*lanes*/) const override {
    const Value offset = b.createOrFold<arith::MulIOp>(
        source, arith::ConstantIntOp::create(b, 4, 32).getResult());
    return callIntrinsic(b, "llvm.amdgcn.ds.bpermute", {offset, word},
                         b.getI32Type());
  }
};

} // namespace

const Target &rocmTarget() {
  static constexpr Rocm target;
  return target;
}

} // namespace gantry::engine
