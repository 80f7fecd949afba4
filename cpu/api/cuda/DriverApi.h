// Declares what the files of the CPU device's CUDA driver API share. They
// translate CUDA's calls for DriverCore, and add the rules that only CUDA has,
// such as contexts. The API is strict: where cuda.h forbids something, the call
// fails even if it could have worked.

#ifndef GANTRY_CPU_API_CUDA_DRIVERAPI_H
#define GANTRY_CPU_API_CUDA_DRIVERAPI_H

#include "cpu/abi/NvidiaChips.h"
#include "cpu/api/common/DriverCore.h"
#include "cpu/api/cuda/Images.h"
#include "runtime/support/process/Settings.h"

#include <cuda.h>
#include <cudaTypedefs.h>

namespace gantry::cpu::cuda {

// CUDA 12's headers lack these.
// NOLINTBEGIN(readability-identifier-naming)
using PFN_cuCtxGetDevice_v13000 = CUresult (*)(CUdevice *, CUcontext);
using PFN_cuCtxSynchronize_v13000 = CUresult (*)(CUcontext);
// NOLINTEND(readability-identifier-naming)

/// Declares the body of each driver function, such as cuMemAllocBody, which
/// Exports.cpp wraps. A body throws an ApiError for a mistake of the caller's.
/// It may return a code that is no mistake, such as CUDA_ERROR_NOT_READY.
#define X(name, version, ...)                                                  \
  std::remove_pointer_t<PFN_##name##_v##version> name##Body;
#define LATER(name, version)                                                   \
  std::remove_pointer_t<PFN_##name##_v##version> name##V##version##Body;
#define SAME(name, version)
#include "cpu/api/cuda/ClientEntryPoints.def"
#include "cuda/api/EntryPoints.def"
#undef SAME
#undef LATER
#undef X

/// Stands for this API in DriverCore.
struct CudaApi {
  /// cuStreamDestroy returns at once.
  static constexpr bool kReusesStreamHandles = true;
};

inline DriverCore &driver() { return DriverCore::of<CudaApi>(); }

/// Returns the device of the calling thread's current context. Throws if there
/// is none, or if the device has a sticky error.
int currentDevice();

/// Throws `otherwise` if another device's context is current; having no context
/// is allowed. `noun` names the object that is on `device`.
void requireNoOtherContext(int device, CUresult otherwise, const char *noun);

/// Returns the current context if it is on the device, or else the device's
/// primary context. All the contexts of a device share its memory, its modules
/// and its streams.
CUcontext contextOf(int device);

/// Returns the queue behind a stream handle. Only a default stream needs a
/// current context.
std::shared_ptr<Queue> queueOf(CUstream stream);

/// Like queueOf, but also throws the device's sticky error. Use it to submit
/// work.
std::shared_ptr<Queue> usableQueueOf(CUstream stream);

/// Like usableQueueOf, but also throws if another device's context is current.
/// Use it for launches.
std::shared_ptr<Queue> currentQueueOf(CUstream stream);

inline void *asPointer(CUdeviceptr address) {
  return reinterpret_cast<void *>(address);
}

/// Returns the function behind a function's handle, or behind a library
/// kernel's on `device`, which by default is the current one.
std::shared_ptr<Function> functionOf(CUfunction handle,
                                     std::optional<int> device = {});
void setAttribute(Function &function, CUfunction_attribute attribute,
                  int value);
CUresult describeParameter(std::span<const Kernel::Parameter> parameters,
                           size_t index, size_t *offset, size_t *bytes);
int blocksOnMultiprocessor(const Kernel &kernel, unsigned threads,
                           size_t dynamicBytes);

/// Logs why a call has failed. It may also print the reason, if the client is
/// not Gantry's wrapper, which would report it itself.
void noteFailure(std::string_view function, const ApiError &error);
/// Implements every driver function that the device lacks. It prints the
/// function's name the first time, and returns CUDA_ERROR_NOT_SUPPORTED.
CUresult refuseFunction(std::string_view function);

/// Adds a line to the error log that cuLogsDumpToMemory reads.
void log(std::string line);

inline constexpr LaunchRules kLaunchRules = {
    .maxGrid = {0x7fffffff, 65535, 65535},
    .maxBlock = {1024, 1024, 64},
    .endOfExtra = nullptr,
    .overKernelLimit = Status::InvalidValue};

} // namespace gantry::cpu::cuda

#endif // GANTRY_CPU_API_CUDA_DRIVERAPI_H
