// Chooses the chip of a profile, and asks ptxas and cuda_occupancy.h about it.

#include "cpu/api/cuda/ProfiledGpu.h"

#include "cpu/api/cuda/DriverApi.h"
#include "cpu/compiler/ptx/syntax/Syntax.h"
#include "cpu/compiler/ptxas/Ptxas.h"
#include "cpu/profile/Reports.h"
#include "gantry/cpu_device.h"
#include "runtime/support/process/ErrorPolicy.h"

#include <cuda_occupancy.h>

namespace gantry::cpu::cuda {
namespace {

/// CUDA 13's ptxas knows no older chip.
constexpr unsigned kOldestAssembledChip = 75;

class ProfiledGpu final : public profile::Gpu {
public:
  /// The chip is the device's own if one was chosen, or else the module's
  /// target.
  explicit ProfiledGpu(std::string_view code)
      : ptx(image::formatOf(code) == image::Format::Text ? code : "") {
    const std::string_view target =
        ptx.empty() ? "" : ptx::parseModule(ptx).target;
    unsigned ofTarget = 0;
    if (target.starts_with("sm_"))
      std::from_chars(&target[3], std::to_address(target.end()), ofTarget);
    number = settings().cpuNvidiaChip != 0      ? settings().cpuNvidiaChip
             : ofTarget >= kOldestAssembledChip ? ofTarget
                                                : ownChip().number;
    name = number == ofTarget ? std::string(target) : concat("sm_", number);
  }

  std::string chip() const override { return name; }

  profile::Resources resourcesOf(const std::string &kernel) override {
    if (!std::exchange(hasAssembled, true) && !ptx.empty())
      try {
        whyNot = "ptxas does not list the kernel";
        usage = ptxas::assemble(ptx, name);
      } catch (const Error &error) {
        whyNot = error.what();
      }
    const auto found = usage.find(kernel);
    if (found == usage.end())
      return {.origin = whyNot};
    const ptxas::Usage &own = found->second;
    return {own.registers,       own.barriers,       own.stackBytes,
            own.spillStoreBytes, own.spillLoadBytes, "ptxas"};
  }

  std::optional<profile::Occupancy>
  occupancyOf(const profile::Resources &resources,
              profile::BlockShape shape) const override {
    // For these limits, sm_100 and sm_103 are as sm_90 is, and sm_120 and
    // sm_121 as sm_89 is.
    const unsigned like = number / 10 == 10   ? 90
                          : number / 10 == 12 ? 89
                                              : number;
    const NvidiaChip limits = nvidiaChip(like);
    if (limits.number != like)
      return std::nullopt;
    cudaOccDeviceProp device;
    device.computeMajor = number / 10;
    device.computeMinor = number % 10;
    device.maxThreadsPerBlock = simt::kMaxThreadsPerBlock;
    device.maxThreadsPerMultiprocessor = limits.residentThreads;
    device.regsPerBlock = device.regsPerMultiprocessor = 1 << 16;
    device.warpSize = simt::kMinWarpSize;
    device.sharedMemPerBlock = simt::kMaxStaticSharedBytes;
    device.sharedMemPerBlockOptin = limits.sharedBytes;
    device.reservedSharedMemPerBlock = limits.reservedSharedBytes();
    device.sharedMemPerMultiprocessor =
        limits.sharedBytes + limits.reservedSharedBytes();
    device.numSms = limits.multiprocessors;
    cudaOccFuncAttributes function;
    function.maxThreadsPerBlock = simt::kMaxThreadsPerBlock;
    function.numRegs = resources.registers.value_or(0);
    function.numBlockBarriers = resources.barriers.value_or(0);
    function.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    function.maxDynamicSharedSizeBytes = shape.sharedBytes;
    const cudaOccDeviceState state;
    cudaOccResult result = {};
    if (cudaOccMaxActiveBlocksPerMultiprocessor(
            &result, &device, &function, &state, shape.threads,
            shape.sharedBytes) != CUDA_OCC_SUCCESS)
      return std::nullopt;
    const unsigned blocks = result.activeBlocksPerMultiprocessor;
    profile::Occupancy occupancy = {
        blocks,
        blocks * ((shape.threads - 1) / simt::kMinWarpSize + 1),
        limits.residentThreads / simt::kMinWarpSize,
        {}};
    for (const auto &[limit, most] :
         {std::pair("warps", result.blockLimitWarps),
          {"registers", result.blockLimitRegs},
          {"shared_memory", result.blockLimitSharedMem},
          {"blocks", result.blockLimitBlocks},
          {"barriers", result.blockLimitBarriers}})
      if (most != INT_MAX)
        occupancy.limits.push_back({limit, static_cast<unsigned>(most)});
    return occupancy;
  }

private:
  /// It is empty for bitcode. The module's profile owns the text.
  const std::string_view ptx;
  unsigned number = 0;
  std::string name;
  bool hasAssembled = false;
  std::map<std::string, ptxas::Usage> usage;
  std::string whyNot = "ptxas takes PTX, and the module is bitcode";
};

} // namespace

void describeGpuToProfile(const Program &program,
                          const ptx::ResourcesByKernel &ofCubin) {
  profile::setGpu(program, [](std::string_view code) {
    return std::make_unique<ProfiledGpu>(code);
  });
  for (const Kernel &kernel : program.kernels)
    if (const auto found = ofCubin.find(kernel.name); found != ofCubin.end())
      profile::setResources(program, kernel,
                            {.registers = found->second.registers,
                             .localBytes = found->second.localBytes,
                             .origin = "the cubin"});
}

} // namespace gantry::cpu::cuda

void gantryCpuProfileWithCubin(void *function, const char *cubin,
                               uint64_t bytes) {
  using namespace gantry::cpu;
  gantry::guarded([&] {
    const auto program = cuda::driver().functions.get(function)->program;
    if (program->profile)
      cuda::describeGpuToProfile(*program,
                                 ptx::resourcesOfCubin({cubin, bytes}));
  });
}
