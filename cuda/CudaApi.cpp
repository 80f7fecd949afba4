// Opens libcuda.so.1 or the CPU device.

#include "cuda/CudaApi.h"

#include "runtime/support/Error.h"
#include "runtime/support/Library.h"
#include "runtime/support/Settings.h"

namespace gantry::cuda {
namespace {

/// There is no driver or no GPU, which is all that `auto` falls back for. A
/// broken driver is an error: running on the CPU instead would hide it.
struct Absent : Error {
  using Error::Error;
};

/// A plain dlsym of most names would give their oldest signature.
void *lookUp(const Library &library, const char *name, int version) {
  void *function = nullptr;
  CUresult result = CUDA_ERROR_NOT_FOUND;
  if (auto get =
          library.find<PFN_cuGetProcAddress_v12000>("cuGetProcAddress_v2"))
    result = get(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                 nullptr);
  else if (auto old =
               library.find<PFN_cuGetProcAddress_v11030>("cuGetProcAddress"))
    result = old(name, &function, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
  return result == CUDA_SUCCESS ? function : nullptr;
}

CudaApi initialize(const Library &library, const std::string &file) {
  const auto init = library.find<PFN_cuInit_v2000>("cuInit");
  if (!init)
    fail(file, " is not a CUDA driver: it has no cuInit");
  const CUresult started = init(0);
  if (started == CUDA_ERROR_STUB_LIBRARY)
    throw Absent(file, " is the CUDA toolkit's stub");
  if (started == CUDA_ERROR_NO_DEVICE)
    throw Absent("the driver found no device");

  CudaApi api;
  api.cuGetErrorNameFn =
      library.find<PFN_cuGetErrorName_v6000>("cuGetErrorName");
  if (started != CUDA_SUCCESS)
    fail(file, " failed to start: cuInit returned ", nameOf(api, started),
         "; GANTRY_DEVICE=cpu runs kernels without it");

  const auto bind = [&]<typename Function>(Function &slot, const char *name,
                                           int version, bool required) {
    slot = reinterpret_cast<Function>(lookUp(library, name, version));
    if (!slot && required)
      fail(file, " has no ", name,
           "; Gantry needs a driver for CUDA 11.3 or later");
  };
#define X(name, version, required) bind(api.name##Fn, #name, version, required);
#include "runtime/gpu/CudaEntryPoints.def"
#undef X

  if (const CUresult result = api.cuDeviceGetCountFn(&api.deviceCount))
    fail("cuDeviceGetCount returned ", nameOf(api, result));
  if (api.deviceCount == 0)
    throw Absent("the driver found no device");
  return api;
}

template <typename Failure>
Library open(const std::string &file, const char *prefix) {
  try {
    return Library(file);
  } catch (const Error &error) {
    throw Failure(prefix, error.what());
  }
}

} // namespace

CudaApi openCudaApi(const std::string &cpuDevicePath) {
  const DeviceChoice choice = settings().device;
  std::string notice;
  if (choice != DeviceChoice::Cpu) {
    try {
      // Plain libcuda.so comes only with the toolkit.
      const std::string file = "libcuda.so.1";
      return initialize(open<Absent>(file, ""), file);
    } catch (const Absent &absent) {
      if (choice == DeviceChoice::Gpu)
        fail("GANTRY_DEVICE=gpu, but there is no NVIDIA GPU: ", absent.what());
      notice = concat("no NVIDIA GPU (", absent.what(),
                      "); kernels run on the "
                      "CPU device. GANTRY_DEVICE=cpu hides this line.");
    }
  }
  CudaApi api =
      initialize(open<Error>(cpuDevicePath, "cannot open the CPU device: "),
                 cpuDevicePath);
  api.isCpuDevice = true;
  api.notice = std::move(notice);
  return api;
}

std::string nameOf(const CudaApi &api, CUresult result) {
  const char *name = nullptr;
  if (api.cuGetErrorNameFn)
    api.cuGetErrorNameFn(result, &name);
  return concat(name ? name : "error", " (", static_cast<int>(result), ')');
}

} // namespace gantry::cuda
