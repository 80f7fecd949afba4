// Implements HIP's calls that load a module, look up its functions and globals,
// and launch its kernels.

#include "cpu/api/hip/DriverApi.h"
#include "cpu/api/hip/RemappedHost.h"
#include "cpu/compiler/amdgpu/FrontEnd.h"
#include "runtime/support/process/Settings.h"

using namespace gantry;
using namespace gantry::cpu;
using namespace gantry::cpu::hip;

namespace {

std::shared_ptr<const Program> compile(std::string_view image) {
  const image::Format format = image::formatOf(image);
  require(format != image::Format::Unknown, hipErrorInvalidImage,
          "it begins as neither bitcode nor a code object");
  require(format == image::Format::Bitcode, hipErrorNotSupported,
          "the CPU device runs only AMDGPU bitcode: lower with "
          "gpu-module-to-binary{format=llvm}");
  return compileBitcode(
      "AMDGPU bitcode", image,
      [](std::string_view bitcode, llvm::LLVMContext &context) {
        return amdgpu::translate(bitcode, context,
                                 amdgpu::Chip(settings().cpuAmdChip));
      });
}

} // namespace

hipError_t hipModuleLoadData(hipModule_t *module, const void *image) {
  return serve(__func__, [&] {
    hipModule_t &result = output(module);
    const int device = currentDevice();
    driver().devices.flushOutput();
    result = static_cast<hipModule_t>(driver().addModule(
        device, compile(imageAt(image)), amdgpu::kSharedBytes));
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return serve(__func__, [&] { driver().unloadModule(module); });
}

hipError_t hipModuleGetFunction(hipFunction_t *function, hipModule_t module,
                                const char *name) {
  return serve(__func__, [&] {
    output(function) =
        static_cast<hipFunction_t>(driver().modules.get(module)->find(name));
    return *function ? hipSuccess : hipErrorNotFound;
  });
}

hipError_t hipModuleGetGlobal(hipDeviceptr_t *address, size_t *bytes,
                              hipModule_t module, const char *name) {
  return serve(__func__, [&] {
    require(name, hipErrorInvalidValue, "the name is null");
    const auto &globals = driver().modules.get(module)->program->globals;
    const auto found = globals.find(name);
    if (found == globals.end())
      return hipErrorNotFound;
    output(address) = found->second.address;
    output(bytes) = found->second.bytes;
    return hipSuccess;
  });
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute,
                               hipFunction_t function) {
  return serve(__func__, [&] {
    const Kernel &kernel = *driver().functions.get(function)->kernel;
    if (attribute == HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
      output(value) = kernel.maxThreads;
    else if (attribute == HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
      output(value) = kernel.staticSharedBytes;
    else
      throw ApiError(hipErrorNotSupported,
                     "the CPU device has no function attribute ",
                     static_cast<int>(attribute));
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t handle, unsigned gridX,
                                 unsigned gridY, unsigned gridZ,
                                 unsigned blockX, unsigned blockY,
                                 unsigned blockZ, unsigned sharedBytes,
                                 hipStream_t stream, void **params,
                                 void **extra) {
  return serve(__func__, [&] {
    const std::shared_ptr<Queue> queue = usableQueueOf(stream);
    const std::shared_ptr<Function> function = driver().functions.get(handle);
    KernelCall call = driver().prepareLaunch(
        *queue, *function,
        {{gridX, gridY, gridZ},
         {blockX, blockY, blockZ},
         sharedBytes,
         params,
         extra},
        {kMaxGrid, kMaxBlock, HIP_LAUNCH_PARAM_END, Status::LaunchFailed});
    for (size_t axis = 0; axis < 3; ++axis)
      require(uint64_t{call.grid[axis]} * call.block[axis] <= UINT32_MAX,
              hipErrorInvalidValue,
              "the grid has 2^32 or more threads in one dimension");
    driver().launch(queue, function, std::move(call),
                    RemappedHost::get() ? RemappedHost::launch : nullptr);
  });
}
