// Describes a GPU vendor to the engine. Each vendor has one file in this folder
// that subclasses Target, and the rest of the engine asks the Target instead of
// testing which vendor it has.

#ifndef GANTRY_ENGINE_TARGET_TARGET_H
#define GANTRY_ENGINE_TARGET_TARGET_H

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mlir {
class ImplicitLocOpBuilder;
class Operation;
class Value;
} // namespace mlir

namespace gantry {
class Description;
} // namespace gantry

namespace gantry::engine {

class Target;

/// What a program's kernels are compiled for. A gpu.module that has a target
/// attribute keeps it, and one that needs a variant of the chip may get that.
struct Device {
  const Target *target = nullptr;
  std::string chip, features, format;
  /// The toolkit's folder. It is empty if none is needed, or none was found.
  std::string toolkit;
  bool isCpuDevice = false;
};

/// What one gpu.module is compiled for, as its target attribute states it.
struct Chip {
  const Target &target;
  std::string name;
  unsigned subgroupSize;
};

/// The settings from which a gpu.module gets its target attribute.
struct ChipRequest {
  std::string chip, features;
  int optLevel;
  /// Whether the chip is the one that the device reported, rather than one that
  /// the user named. Only then may it be replaced by one that has more.
  bool wasDiscovered;
  bool isCpuDevice;
};

/// How a vendor's kernels hold the matrices of gpu.subgroup_mma operations.
enum class MatrixLayout {
  /// In the fragments of PTX's wmma instructions.
  Wmma,
  /// In plain vectors, which any vendor can multiply by means of shuffles.
  Portable,
};

/// The facts about a vendor that are plain data. No member has a default, so
/// the compiler warns about a vendor that leaves one out.
struct TargetTraits {
  /// The value of --target, such as "cuda".
  std::string_view name;
  /// What messages call the platform and its maker, such as "CUDA" and
  /// "NVIDIA".
  std::string_view title, maker;
  /// The MLIR dialect of its intrinsics, and the higher one that lowers to it.
  std::string_view dialect, highDialect;
  std::string_view triple;
  /// How the names of its chips begin, and one such name for messages.
  std::string_view chipPrefix, exampleChip;
  /// The chip that MLIR assumes for a target attribute that names none.
  std::string_view defaultChip;
  /// The setting that makes the CPU device act as one of its chips, or null.
  const char *cpuChipSetting;

  /// The library that has its mgpu* functions, as in lib<wrapper>.so.
  std::string_view wrapper;
  /// The wrapper's function that describes the driver and its devices.
  const char *describeFunction;
  /// Whether the wrapper has the gpu dialect's sparse operations.
  bool hasSparseLibrary;
  /// Whether chooseFeatures needs the driver's description even if the user has
  /// named both the chip and the format.
  bool featuresDependOnDriver;

  /// The format of gpu-module-to-binary that every one of its GPUs takes.
  std::string_view gpuFormat;
  /// A path that exists below the folder of every toolkit.
  std::string_view toolkitMarker;
  /// Where MLIR looks for ld.lld in the toolkit, or empty if it needs none.
  std::string_view toolkitLinker;
  /// For a vendor that has such a linker, the package of its device libraries.
  std::string_view librariesPackage;
  /// How the functions of its device math library begin.
  std::string_view mathPrefix;

  /// The LLVM address space of a kernel's allocas. The lowering takes global,
  /// workgroup and private memory to be the spaces 1, 3 and 5 for any vendor.
  unsigned stackAddressSpace;
  /// Whether a kernel can call malloc and free.
  bool hasHeap;
  /// Whether MLIR's conversion lowers cf.assert in a kernel.
  bool lowersAssertions;
  /// Whether a subgroup's lanes run in lockstep. If not, each operation across
  /// lanes needs the mask of the lanes that take part.
  bool runsInLockstep;
  /// Whether a kernel's symbols must be identifiers of PTX.
  bool needsPtxNames;
  size_t maxPrintfArguments;
  /// Whether a kernel can call vprintf on a GPU. On the CPU device any can.
  bool hasVprintf;
  /// The intrinsic that gives a launch's bytes of dynamic shared memory. If it
  /// is empty, the size is passed to the kernel as an extra argument.
  std::string_view dynamicSharedSizeIntrinsic;
  MatrixLayout matrixLayout;
};

/// One vendor's behaviour. Targets are immutable and live as long as the
/// process, so any thread may use one, and addresses identify them. Where a
/// function takes `kernels`, that is a gpu.module.
class Target : public TargetTraits {
public:
  bool ownsDialect(std::string_view other) const {
    return other == dialect || other == highDialect;
  }

  // Choosing the device.

  /// Registers as much of LLVM's code generator as the engine uses itself. MLIR
  /// registers the rest when it needs it.
  virtual void initializeBackend() const = 0;

  /// The environment variables that may name a toolkit, in order of preference.
  virtual std::vector<const char *> toolkitVariables() const = 0;

  /// The folders to try after those. A relative path starts from the folder of
  /// the engine's own binary.
  virtual std::vector<std::string> toolkitFolders() const = 0;

  virtual bool needsToolkit(std::string_view format) const = 0;

  /// Adds to the features of a device whose other members are final. `driver`
  /// is empty, or has an error, if no driver has answered.
  virtual void chooseFeatures(Device & /*device*/,
                              const Description & /*driver*/) const {}

  /// Returns what to tell the user if kernels for `device` call the math
  /// library and will find it missing when they load. Otherwise it is empty.
  virtual std::string adviceOnMissingMath(const Device & /*device*/) const {
    return "";
  }

  // Compiling kernels.

  /// Returns the text of the target attribute to attach to `kernels`.
  virtual std::string targetAttribute(mlir::Operation *kernels,
                                      const ChipRequest &request) const = 0;

  /// `attribute` is the text of the target attribute that names `chip`.
  virtual unsigned subgroupSize(std::string_view chip,
                                std::string_view attribute) const = 0;

  /// Returns why `chip` cannot run `op`, as the rest of a sentence about `op`,
  /// or an empty string if it can. It is asked only about the gpu dialect and
  /// the high dialect, since MLIR's verifiers check the intrinsics.
  virtual std::string whyUnsupported(mlir::Operation *op,
                                     const Chip &chip) const = 0;

  /// Whether the operation of this name, if it has no operands, is one of the
  /// vendor's barriers for a whole block.
  virtual bool isBlockBarrier(std::string_view operation) const = 0;

  /// Returns MLIR's passes that convert a gpu.module to the LLVM dialect. They
  /// must use 64-bit indices, which the host passes whatever the data layout.
  virtual std::string conversionPasses(const Chip &chip) const = 0;

  /// Corrects what those passes have made of `kernels`.
  virtual void finishConversion(mlir::Operation *kernels,
                                const Chip &chip) const = 0;

  /// Returns the options, with their braces, of the pass that adds line tables.
  virtual std::string debugInfoOptions(std::string_view /*format*/) const {
    return "";
  }

  // Operations across the lanes of a subgroup. A mask is an integer with a bit
  // for each lane, and every lane in `lanes` must execute the operation.

  /// Builds the mask of those of `lanes` in which `condition` holds.
  virtual mlir::Value ballot(mlir::ImplicitLocOpBuilder &b, mlir::Value lanes,
                             mlir::Value condition) const = 0;

  /// Builds the mask of the lanes that happen to be converged here.
  virtual mlir::Value convergedLanes(mlir::ImplicitLocOpBuilder &b,
                                     const Chip &chip) const = 0;

  /// Builds a barrier for `lanes` that makes their writes visible to each
  /// other.
  virtual void synchronizeLanes(mlir::ImplicitLocOpBuilder &b,
                                mlir::Value lanes) const = 0;

  /// Builds a read of the i32 `word` as the lane `source` has it.
  virtual mlir::Value readLane(mlir::ImplicitLocOpBuilder &b, mlir::Value word,
                               mlir::Value source, mlir::Value lanes) const = 0;

protected:
  constexpr explicit Target(const TargetTraits &traits)
      : TargetTraits(traits) {}
  ~Target() = default;
};

/// Every vendor, whether or not its wrapper has been built. Where nothing else
/// decides between vendors, the earlier one is chosen.
std::span<const Target *const> allTargets();

// Each of these returns null if no vendor matches.

const Target *targetNamed(std::string_view name);
const Target *targetOfChip(std::string_view chip);
const Target *targetOfDialect(std::string_view dialect);

/// Returns one of the traits of every vendor, joined by `separator`.
std::string listTargets(std::string_view TargetTraits::*trait,
                        std::string_view separator);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_TARGET_TARGET_H
