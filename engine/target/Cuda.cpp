// NVIDIA's GPUs, through CUDA, the NVVM dialect and PTX.

#include "engine/target/KernelIr.h"
#include "engine/target/Vendors.h"
#include "runtime/support/Description.h"
#include "runtime/support/Text.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/ScopedPrinter.h"
#include "llvm/Support/TargetSelect.h"

#include <charconv>
#include <fstream>

using namespace mlir;

namespace gantry::engine {
namespace {

constexpr TargetTraits kCudaTraits = {
    .name = "cuda",
    .title = "CUDA",
    .maker = "NVIDIA",
    .dialect = "nvvm",
    .highDialect = "nvgpu",
    .triple = "nvptx64-nvidia-cuda",
    .chipPrefix = "sm_",
    .exampleChip = "sm_90",
    .defaultChip = "sm_50",
    .cpuChipSetting = "GANTRY_CPU_NVIDIA_CHIP",
    .wrapper = "mlir_cuda_runtime",
    .describeFunction = "gantryCudaDescribe",
    .hasSparseLibrary = true,
    .featuresDependOnDriver = true,
    .gpuFormat = "isa",
    .toolkitMarker = "nvvm/libdevice/libdevice.10.bc",
    .toolkitLinker = "",
    .librariesPackage = "",
    .mathPrefix = "__nv_",
    .stackAddressSpace = 0,
    .hasHeap = true,
    .lowersAssertions = true,
    .runsInLockstep = false,
    .needsPtxNames = true,
    .maxPrintfArguments = 32,
    .hasVprintf = true,
    .dynamicSharedSizeIntrinsic = "llvm.nvvm.read.ptx.sreg.dynamic_smem_size",
    .matrixLayout = MatrixLayout::Wmma,
};

/// The number that `text` begins with, or zero.
int leadingNumber(std::string_view text) {
  int number = 0;
  std::from_chars(std::to_address(text.begin()), std::to_address(text.end()),
                  number);
  return number;
}

/// Turns "12.4" into 12040, as CUDA_VERSION spells it.
int cudaVersionOf(std::string_view text) {
  return 1000 * leadingNumber(text) +
         10 * leadingNumber(text.substr(text.find('.') + 1));
}

/// The CUDA_VERSION of a toolkit's headers, or zero.
int versionOfToolkit(const std::string &folder) {
  constexpr std::string_view definition = "#define CUDA_VERSION ";
  std::ifstream header(folder + "/include/cuda.h");
  for (std::string line; std::getline(header, line);)
    if (line.starts_with(definition))
      return leadingNumber(line.substr(definition.size()));
  return 0;
}

/// The newest version of PTX, times ten, that a version of CUDA and LLVM both
/// know. It is zero before CUDA 10.
int ptxVersionFor(int cuda) {
  static_assert(LLVM_VERSION_MAJOR == 22, "the table ends with LLVM's newest");
  constexpr std::pair<int, int> since[] = {
      {10000, 63}, {10010, 64}, {10020, 65}, {11000, 70}, {11010, 71},
      {11020, 72}, {11030, 73}, {11040, 74}, {11050, 75}, {11060, 76},
      {11070, 77}, {11080, 78}, {12000, 80}, {12010, 81}, {12020, 82},
      {12030, 83}, {12040, 84}, {12050, 85}, {12070, 86}, {12080, 87},
      {12090, 88}, {13000, 90}};
  int newest = 0;
  for (const auto &[first, ptx] : since)
    if (cuda >= first)
      newest = ptx;
  return newest;
}

/// The compute capability in a chip's name: the 90 of sm_90a.
unsigned capabilityOf(StringRef chip) {
  return leadingNumber(chip.substr(kCudaTraits.chipPrefix.size()));
}

bool isForCudaOnly(Operation *op) {
  return cudaTarget().ownsDialect(op->getName().getDialectNamespace());
}

bool nameHas(Operation *op, std::initializer_list<StringRef> marks) {
  const StringRef name = op->getName().getStringRef();
  return (isForCudaOnly(op) || name.starts_with("gpu.")) &&
         llvm::any_of(marks,
                      [&](StringRef mark) { return name.contains(mark); });
}

/// Whether only the variant for exactly one chip, such as sm_90a, has `op`.
bool needsVariant(Operation *op) {
  return nameHas(op, {"setmaxreg", "tcgen05", "warpgroup.mma", "wgmma"});
}

unsigned capabilityForMatrices(Operation *op) {
  unsigned needed = 70;
  for (const Type type : op->getResultTypes())
    if (const auto matrix = dyn_cast<gpu::MMAMatrixType>(type)) {
      const Type element = matrix.getElementType();
      if (element.isF64() || (element.isF32() && matrix.getOperand() != "COp"))
        needed = 80;
      else if (element.isInteger())
        needed = 72;
    }
  return needed;
}

/// The compute capability of the first NVIDIA chip that has `op`.
unsigned capabilityFor(Operation *op) {
  if (usesClusters(op) || needsVariant(op) ||
      nameHas(op, {"bulk", "cluster", "complete_tx", "elect.sync", "expect_tx",
                   "fence.mbar", "fence.proxy", "griddepcontrol", "mapa",
                   "stmatrix", ".tma.", "try_wait"}))
    return 90;
  if (nameHas(op, {"f8x2"}))
    return 89;
  if (nameHas(op, {"nvvm.mma"})) {
    const std::string types = llvm::to_string(op->getAttrDictionary());
    if (StringRef(types).contains("e4m3") || StringRef(types).contains("e5m2"))
      return 89;
  }
  if (nameHas(op, {"nvgpu.mma.sync"})) {
    // sm_75 has the shallowest products of f16 and of integers.
    const auto a = cast<VectorType>(op->getOperand(0).getType());
    const Type element = a.getElementType();
    return a.getDimSize(0) <= (element.isF16() ? 2 : 1) &&
                   (element.isF16() || element.isInteger())
               ? 75
               : 80;
  }
  if (nameHas(op, {"device_async", "mbarrier", "mma.sp"}))
    return 80;
  if (nameHas(op, {"ldmatrix"}))
    return 75;
  if (nameHas(op, {"subgroup_mma"}))
    return capabilityForMatrices(op);
  return 0;
}

/// Returns the requested chip, or the variant of it that `kernels` needs.
std::string chipFor(Operation *kernels, const ChipRequest &request) {
  unsigned needed = 0;
  bool wantsVariant = false;
  kernels->walk([&](Operation *op) {
    needed = std::max(needed, capabilityFor(op));
    // Inline PTX, for one, does not say by its name what it needs.
    wantsVariant |=
        needsVariant(op) || (request.wasDiscovered &&
                             (isForCudaOnly(op) || isa<LLVM::InlineAsmOp>(op)));
  });
  std::string name = request.chip;
  // The CPU device is sm_80, but runs what sm_90 adds too.
  if (request.wasDiscovered && request.isCpuDevice &&
      needed > capabilityOf(name))
    name = "sm_90";
  // The variants came with PTX 8.0.
  if (wantsVariant && capabilityOf(name) >= 90 && llvm::isDigit(name.back()) &&
      !StringRef(request.features).contains("+ptx7"))
    name += 'a';
  return name;
}

/// LLVM takes a large global that states no alignment to have one of 16, and
/// joins its accesses into vectors, but declares less than that in PTX.
void stateAlignment(LLVM::GlobalOp global) {
  constexpr uint64_t kAssumed = 16;
  const DataLayout layout = DataLayout::closest(global);
  if (!global.getAlignment() && layout.getTypeSize(global.getType()) > kAssumed)
    global.setAlignment(
        std::max(kAssumed, layout.getTypePreferredAlignment(global.getType())));
}

class Cuda final : public Target {
public:
  constexpr Cuda() : Target(kCudaTraits) {}

  void initializeBackend() const override {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
  }

  std::vector<const char *> toolkitVariables() const override {
    return {"CUDA_ROOT", "CUDA_HOME", "CUDA_PATH"};
  }

  /// These are scripts/setup's, NVIDIA's Python package beside Gantry's, and
  /// the usual one.
  std::vector<std::string> toolkitFolders() const override {
    return {"../deps/toolkit", "../../nvidia/cu13", "/usr/local/cuda"};
  }

  /// Bitcode is for the CPU device, which has its own libdevice.
  bool needsToolkit(std::string_view format) const override {
    return format != "llvm";
  }

  /// Chooses the PTX version. Left alone, LLVM takes the oldest that knows the
  /// chip, which lacks instructions that MLIR emits.
  void chooseFeatures(Device &device,
                      const Description &driver) const override {
    if (device.features.find("ptx") != std::string::npos)
      return;
    int cuda = std::numeric_limits<int>::max();
    // Code for a later chip than this machine's is for another driver too.
    if (driver["kind"] == "gpu" && !driver["driver"].empty() &&
        capabilityOf(device.chip) <= capabilityOf(driver["chip"]))
      cuda = cudaVersionOf(driver["driver"]);
    // For these formats, the toolkit's ptxas reads the PTX.
    if (device.format == "bin" || device.format == "fatbin")
      if (const int toolkit = versionOfToolkit(device.toolkit))
        cuda = std::min(cuda, toolkit);
    if (const int ptx = ptxVersionFor(cuda))
      device.features +=
          concat(device.features.empty() ? "" : ",", "+ptx", ptx);
  }

  /// The driver's own message names the function, but not where to get it.
  std::string adviceOnMissingMath(const Device &device) const override {
    if (device.format != "isa" || !device.toolkit.empty())
      return "";
    return "the kernels call libdevice, which was not found; set CUDA_HOME or, "
           "beside the Python package, install nvidia-nvvm";
  }

  std::string targetAttribute(Operation *kernels,
                              const ChipRequest &request) const override {
    return concat("#nvvm.target<O = ", request.optLevel, ", features = \"",
                  request.features, "\", chip = \"", chipFor(kernels, request),
                  "\">");
  }

  unsigned subgroupSize(std::string_view /*chip*/,
                        std::string_view /*attribute*/) const override {
    return 32;
  }

  std::string whyUnsupported(Operation *op, const Chip &chip) const override {
    const unsigned capability = capabilityOf(chip.name);
    if (needsVariant(op) && (chip.name.back() != 'a' || capability != 90))
      return "needs sm_90a, and the chip is " + chip.name;
    if (const unsigned needed = capabilityFor(op); needed > capability)
      return concat("needs sm_", needed, " or later, and the chip is ",
                    chip.name);
    return "";
  }

  bool isBlockBarrier(std::string_view operation) const override {
    return operation == "nvvm.barrier" || operation == "nvvm.barrier0";
  }

  std::string conversionPasses(const Chip & /*chip*/) const override {
    return "convert-gpu-to-nvvm{index-bitwidth=64},convert-nvvm-to-llvm";
  }

  void finishConversion(Operation *kernels, const Chip &chip) const override {
    llvm::for_each(kernels->getRegion(0).getOps<LLVM::GlobalOp>(),
                   stateAlignment);
    // MLIR's bitcode would not tell the CPU device which chip to round as.
    for (auto function : kernels->getRegion(0).getOps<LLVM::LLVMFuncOp>())
      if (function->hasAttr("nvvm.kernel") && !function.getTargetCpu())
        function.setTargetCpu(chip.name);
  }

  /// More than directives would make ptxas refuse to optimise.
  std::string debugInfoOptions(std::string_view format) const override {
    return format == "llvm" ? "" : "{emission-kind=DebugDirectivesOnly}";
  }

  Value ballot(ImplicitLocOpBuilder &b, Value lanes,
               Value condition) const override {
    return callIntrinsic(b, "llvm.nvvm.vote.ballot.sync", {lanes, condition},
                         b.getI32Type());
  }

  Value convergedLanes(ImplicitLocOpBuilder &b,
                       const Chip & /*chip*/) const override {
    return callIntrinsic(b, "llvm.nvvm.activemask", {}, b.getI32Type());
  }

  void synchronizeLanes(ImplicitLocOpBuilder &b, Value lanes) const override {
    LLVM::CallIntrinsicOp::create(b, b.getStringAttr("llvm.nvvm.bar.warp.sync"),
                                  lanes);
  }

  Value readLane(ImplicitLocOpBuilder &b, Value word, Value source,
                 Value lanes) const override {
    const Value lastLane = arith::ConstantIntOp::create(b, 31, 32);
    return callIntrinsic(b, "llvm.nvvm.shfl.sync.idx.i32",
                         {lanes, word, source, lastLane}, b.getI32Type());
  }
};

} // namespace

const Target &cudaTarget() {
  static constexpr Cuda target;
  return target;
}

} // namespace gantry::engine
