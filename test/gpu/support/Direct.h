// The driver and the test kernels, for code that bypasses the wrapper. Paths
// are relative to the program, so that the GPU bundle can move.

#ifndef GANTRY_TEST_GPU_SUPPORT_DIRECT_H
#define GANTRY_TEST_GPU_SUPPORT_DIRECT_H

#include "cuda/CudaApi.h"

#include <array>
#include <string>

namespace gantry::direct {

/// The driver that GANTRY_DEVICE chooses, opened at first use.
const cuda::CudaApi &api();

/// Makes device 0's primary context current on this thread.
CUcontext enterContext();

/// Throws an Error unless the call succeeded.
void check(CUresult result);

/// The contents of a file in share/kernels, such as "kernels.ptx".
std::string readImage(const std::string &file);

/// The module with this base name, as bitcode or PTX: whichever the device
/// takes.
std::string imageForDevice(const std::string &name);

CUfunction loadKernel(const std::string &module, const char *name);
CUstream createStream(unsigned flags = CU_STREAM_NON_BLOCKING);
CUevent createEvent();

inline CUdeviceptr addressOf(const void *pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

/// Launches a single thread.
template <typename... Args>
CUresult launch(CUfunction function, CUstream stream, Args... args) {
  std::array<void *, sizeof...(args)> params = {&args...};
  return api().cuLaunchKernelFn(function, 1, 1, 1, 1, 1, 1, 0, stream,
                                params.data(), nullptr);
}

} // namespace gantry::direct

#endif // GANTRY_TEST_GPU_SUPPORT_DIRECT_H
