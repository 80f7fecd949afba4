// The GPU core's Driver, in terms of the CUDA driver API.

#include "cuda/Context.h"
#include "cuda/CudaErrors.h"
#include "cuda/Hopper.h"
#include "cuda/Nvtx.h"
#include "runtime/image/DynamicShared.h"
#include "runtime/image/Format.h"
#include "runtime/image/Globals.h"
#include "runtime/image/Ptx.h"
#include "runtime/support/Library.h"
#include "runtime/support/Platform.h"

#include <algorithm>

// Calls a driver function and throws if it fails.
#define CALL(name, ...) check(api.name##Fn(__VA_ARGS__), #name)

namespace gantry::cuda {
namespace {

using namespace gpu;

CUstream asStream(void *handle) { return static_cast<CUstream>(handle); }
CUevent asEvent(void *handle) { return static_cast<CUevent>(handle); }
CUmodule asModule(void *handle) { return static_cast<CUmodule>(handle); }
CUfunction asFunction(void *handle) { return static_cast<CUfunction>(handle); }
CUdeviceptr asAddress(const void *p) {
  return reinterpret_cast<CUdeviceptr>(p);
}

class CudaDriver final : public Driver {
public:
  explicit CudaDriver(const CudaApi &opened)
      : Driver({.name = "CUDA"}), api(opened), contexts(api.deviceCount) {}

  std::string version() override {
    int number = 0;
    CALL(cuDriverGetVersion, &number);
    return concat(number / 1000, '.', number % 1000 / 10);
  }

  const char *formats() const override {
    return api.isCpuDevice ? "llvm,isa,fatbin" : "isa,bin,fatbin";
  }

  int deviceCount() const override { return api.deviceCount; }

  DeviceInfo describeDevice(int ordinal) override {
    CUdevice device = 0;
    CALL(cuDeviceGet, &device, ordinal);
    const auto attribute = [&](CUdevice_attribute which) -> int64_t {
      int value = 0;
      CALL(cuDeviceGetAttribute, &value, which, device);
      return value;
    };
    char name[256] = {};
    CALL(cuDeviceGetName, name, sizeof name - 1, device);
    size_t memoryBytes = 0;
    CALL(cuDeviceTotalMem, &memoryBytes, device);
    DeviceInfo info = {
        .name = name,
        .chip = concat("sm_",
                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)),
        .memoryBytes = memoryBytes,
        .warpSize = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
        .maxGrid = {attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
                    attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                    attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)},
        .maxBlock = {attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                     attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                     attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)},
        .maxThreadsPerBlock =
            attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .maxSharedBytes = std::max(
            attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
            attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))};
    describeAbilities(api, device, info);
    return info;
  }

  void openDevice(int ordinal) override {
    CUdevice device = 0;
    CALL(cuDeviceGet, &device, ordinal);
    // Never released: the last release would reset it under other libraries.
    CALL(cuDevicePrimaryCtxRetain, &contexts[ordinal], device);
  }

  void synchronizeDevice(int device) override {
    const InContext scope(*this, device);
    CALL(cuCtxSynchronize);
  }

  void *createStream(int device) override {
    const InContext scope(*this, device);
    CUstream stream = nullptr;
    CALL(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
  }

  void destroyStream(int device, void *stream) override {
    const InContext scope(*this, device);
    CALL(cuStreamDestroy, asStream(stream));
  }

  bool isStreamIdle(int device, void *stream) override {
    return isReady(onHandle(device, api.cuStreamQueryFn, asStream(stream)),
                   "cuStreamQuery");
  }

  void synchronizeStream(int device, void *stream) override {
    check(onHandle(device, api.cuStreamSynchronizeFn, asStream(stream)),
          "cuStreamSynchronize");
  }

  void waitForEvent(int device, void *stream, void *event) override {
    const InContext scope(*this, device);
    CALL(cuStreamWaitEvent, asStream(stream), asEvent(event), 0);
  }

  void *createEvent(int device) override {
    const InContext scope(*this, device);
    CUevent event = nullptr;
    CALL(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    return event;
  }

  void destroyEvent(int device, void *event) override {
    const InContext scope(*this, device);
    CALL(cuEventDestroy, asEvent(event));
  }

  void recordEvent(int device, void *event, void *stream) override {
    const InContext scope(*this, device);
    CALL(cuEventRecord, asEvent(event), asStream(stream));
  }

  bool isEventComplete(int device, void *event) override {
    return isReady(onHandle(device, api.cuEventQueryFn, asEvent(event)),
                   "cuEventQuery");
  }

  void synchronizeEvent(int device, void *event) override {
    check(onHandle(device, api.cuEventSynchronizeFn, asEvent(event)),
          "cuEventSynchronize");
  }

  void *createTimedEvent(int device) override {
    const InContext scope(*this, device);
    CUevent event = nullptr;
    CALL(cuEventCreate, &event, CU_EVENT_DEFAULT);
    return event;
  }

  float millisecondsBetween(int device, void *from, void *to) override {
    const InContext scope(*this, device);
    float milliseconds = 0;
    CALL(cuEventElapsedTime, &milliseconds, asEvent(from), asEvent(to));
    return milliseconds;
  }

  void *allocate(int device, size_t bytes, MemoryKind kind) override {
    const InContext scope(*this, device);
    CUdeviceptr address = 0;
    if (kind == MemoryKind::Managed)
      CALL(cuMemAllocManaged, &address, bytes, CU_MEM_ATTACH_GLOBAL);
    else
      CALL(cuMemAlloc, &address, bytes);
    return reinterpret_cast<void *>(address);
  }

  void free(int device, void *address) override {
    const InContext scope(*this, device);
    CALL(cuMemFree, asAddress(address));
  }

  void copy(int device, void *to, const void *from, size_t bytes,
            void *stream) override {
    const InContext scope(*this, device);
    CALL(cuMemcpyAsync, asAddress(to), asAddress(from), bytes,
         asStream(stream));
  }

  void fill(int device, void *to, uint32_t bits, size_t elementBytes,
            size_t elements, void *stream) override {
    const InContext scope(*this, device);
    if (elementBytes == 2)
      CALL(cuMemsetD16Async, asAddress(to), bits, elements, asStream(stream));
    else
      CALL(cuMemsetD32Async, asAddress(to), bits, elements, asStream(stream));
  }

  void pin(int device, void *start, size_t bytes, bool readOnly) override {
    const InContext scope(*this, device);
    CALL(cuMemHostRegister, start, bytes,
         CU_MEMHOSTREGISTER_PORTABLE |
             (readOnly ? CU_MEMHOSTREGISTER_READ_ONLY : 0));
  }

  void unpin(int device, void *start) override {
    const InContext scope(*this, device);
    const CUresult result = api.cuMemHostUnregisterFn(start);
    // The host may have undone it through the driver.
    if (result != CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED)
      check(result, "cuMemHostUnregister");
  }

  size_t textLength(const char *text, size_t known) override {
    return image::ptxLength(text, known);
  }

  void *loadModule(int device, const std::string &image,
                   std::optional<int> optLevel) override {
    const InContext scope(*this, device);
    const std::optional<std::string> repaired = image::repairDynamicShared(
        image, [&] { return describeDevice(device).chip; });
    std::vector<char> log(16384);
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER,
                              CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
                              CU_JIT_OPTIMIZATION_LEVEL};
    void *values[] = {log.data(), reinterpret_cast<void *>(log.size() - 1),
                      reinterpret_cast<void *>(
                          intptr_t{std::clamp(optLevel.value_or(0), 0, 4)})};
    CUmodule module = nullptr;
    if (const CUresult result = api.cuModuleLoadDataExFn(
            &module, (repaired ? *repaired : image).c_str(), optLevel ? 3 : 2,
            options, values))
      throw loadErrorOf(api, result, image, describeDevice(device).chip,
                        log.data());
    try {
      // Loading one later may wait for kernels that are waiting for it.
      if (api.cuFuncLoadFn)
        for (CUfunction function : functionsOf(module))
          CALL(cuFuncLoad, function);
    } catch (...) {
      api.cuModuleUnloadFn(module);
      throw;
    }
    return module;
  }

  void unloadModule(int device, void *module) override {
    const InContext scope(*this, device);
    CALL(cuModuleUnload, asModule(module));
  }

  std::vector<std::string> kernelNames(int device, void *module,
                                       std::string_view) override {
    const InContext scope(*this, device);
    std::vector<std::string> names;
    for (CUfunction function : functionsOf(asModule(module))) {
      const char *name = nullptr;
      if (api.cuFuncGetNameFn &&
          api.cuFuncGetNameFn(&name, function) == CUDA_SUCCESS)
        names.emplace_back(name);
    }
    return names;
  }

  bool isStateless(int device, void *module, std::string_view image) override {
    if (image::formatOf(image) != image::Format::Bitcode)
      return image::isStateless(image);
    const InContext scope(*this, device);
    CUdeviceptr address = 0;
    return isFound(api.cuModuleGetGlobalFn(&address, nullptr, asModule(module),
                                           image::kStatelessMarker),
                   "cuModuleGetGlobal");
  }

  std::optional<KernelInfo> findKernel(int device, void *module,
                                       const char *name) override {
    const InContext scope(*this, device);
    CUfunction function = nullptr;
    if (!isFound(api.cuModuleGetFunctionFn(&function, asModule(module), name),
                 "cuModuleGetFunction"))
      return std::nullopt;
    const auto attribute = [&](CUfunction_attribute which) -> int64_t {
      int value = 0;
      CALL(cuFuncGetAttribute, &value, which, function);
      return value;
    };
    return KernelInfo{
        function, attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
        clusterOf(api, function)};
  }

  void raiseSharedLimit(int device, void *kernel, int64_t bytes) override {
    const InContext scope(*this, device);
    CALL(cuFuncSetAttribute, asFunction(kernel),
         CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, bytes);
  }

  void launch(int device, void *kernel, const Launch &launch,
              void *stream) override {
    const InContext scope(*this, device);
    if (launch.grouping) [[unlikely]]
      return launchGrouped(api, device, asFunction(kernel), launch,
                           asStream(stream));
    CALL(cuLaunchKernel, asFunction(kernel), launch.grid[0], launch.grid[1],
         launch.grid[2], launch.block[0], launch.block[1], launch.block[2],
         launch.sharedBytes, asStream(stream), launch.params, launch.extra);
  }

  const CudaApi &functions() const { return api; }

  void runIn(int device, const std::function<void()> &call) const {
    const InContext scope(*this, device);
    call();
  }

  int64_t countParameters(int device, void *kernel) override {
    const InContext scope(*this, device);
    return parametersOf(api, asFunction(kernel));
  }

  void encodeTensorMap(int device, const TensorMap &map, void *place) override {
    const InContext scope(*this, device);
    encodeTiled(api, map, static_cast<CUtensorMap *>(place));
  }

private:
  /// Makes a device's context current. Threads are shared with other code, so
  /// this asks each time. A thread with no context keeps ours, which makes the
  /// usual cost one call; anyone else's is put back.
  class InContext {
  public:
    InContext(const CudaDriver &driver, int device) : api(driver.api) {
      CUcontext wanted = driver.contexts[device], current = nullptr;
      driver.check(api.cuCtxGetCurrentFn(&current), "cuCtxGetCurrent");
      if (current == wanted)
        return;
      if (!current) {
        driver.check(api.cuCtxSetCurrentFn(wanted), "cuCtxSetCurrent");
        return;
      }
      driver.check(api.cuCtxPushCurrentFn(wanted), "cuCtxPushCurrent");
      pushed = true;
    }
    InContext(const InContext &) = delete;
    InContext &operator=(const InContext &) = delete;

    ~InContext() {
      CUcontext popped = nullptr;
      if (pushed)
        api.cuCtxPopCurrentFn(&popped);
    }

  private:
    const CudaApi &api;
    bool pushed = false;
  };

  void check(CUresult result, const char *call) const {
    if (result != CUDA_SUCCESS) [[unlikely]]
      throw errorOf(api, result, call);
  }

  bool isReady(CUresult result, const char *call) const {
    return result != CUDA_ERROR_NOT_READY && (check(result, call), true);
  }

  bool isFound(CUresult result, const char *call) const {
    return result != CUDA_ERROR_NOT_FOUND && (check(result, call), true);
  }

  /// For waits and queries. A real handle names its context, so they should
  /// need no current one; cuda.h does not promise that, hence the second try.
  template <typename Handle>
  CUresult onHandle(int device, CUresult (*function)(Handle), Handle handle) {
    const bool isDefaultStream =
        reinterpret_cast<uintptr_t>(handle) <=
        reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD);
    if (!isDefaultStream)
      if (const CUresult result = function(handle);
          result != CUDA_ERROR_INVALID_CONTEXT)
        return result;
    const InContext scope(*this, device);
    return function(handle);
  }

  /// Empty before CUDA 12.4.
  std::vector<CUfunction> functionsOf(CUmodule module) const {
    unsigned count = 0;
    if (api.cuModuleGetFunctionCountFn && api.cuModuleEnumerateFunctionsFn)
      CALL(cuModuleGetFunctionCount, &count, module);
    std::vector<CUfunction> functions(count);
    if (count != 0)
      CALL(cuModuleEnumerateFunctions, functions.data(), count, module);
    return functions;
  }

  const CudaApi api;
  std::vector<CUcontext> contexts;
};

} // namespace

const CudaApi &apiOf(const Driver &driver) {
  return static_cast<const CudaDriver &>(driver).functions();
}

void inContext(const Driver &driver, int device,
               const std::function<void()> &call) {
  static_cast<const CudaDriver &>(driver).runIn(device, call);
}

} // namespace gantry::cuda

const char *const gantry::gpu::kWrapperName =
    GANTRY_LIBRARY_FILE("mlir_cuda_runtime");

std::unique_ptr<gantry::gpu::Driver>
gantry::gpu::openDriver(DriverChoice &choice) {
  cuda::attachNvtx();
  return std::make_unique<cuda::CudaDriver>(
      cuda::openCudaApi(siblingPath("libgantry_cpu.so"), choice));
}
