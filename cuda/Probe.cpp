// cuda-probe: says which device the wrapper would use and what to lower for it,
// as lines of key=value. The scripts and lit read this.

#include "cuda/CudaApi.h"
#include "runtime/support/Error.h"
#include "runtime/support/Library.h"

#include <cstdio>

using namespace gantry;

namespace {

void describeDevice() {
  const cuda::CudaApi api =
      cuda::openCudaApi(siblingPath("../lib/libgantry_cpu.so"));
  const auto check = [&](CUresult result) {
    if (result != CUDA_SUCCESS)
      fail("cannot describe device 0: ", cuda::nameOf(api, result));
  };
  CUdevice device = 0;
  char name[256] = {};
  int major = 0, minor = 0, version = 0;
  check(api.cuDeviceGetFn(&device, 0));
  check(api.cuDeviceGetNameFn(name, sizeof name - 1, device));
  check(api.cuDeviceGetAttributeFn(
      &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  check(api.cuDeviceGetAttributeFn(
      &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  check(api.cuDriverGetVersionFn(&version));
  std::printf("kind=%s\nname=%s\nchip=sm_%d%d\ndriver=%d.%d\nformats=%s\n",
              api.isCpuDevice ? "cpu" : "gpu", name, major, minor,
              version / 1000, version % 1000 / 10,
              api.isCpuDevice ? "llvm" : "isa,bin,fatbin");
}

} // namespace

int main() {
  try {
    describeDevice();
  } catch (const std::exception &exception) {
    reportFatalError(exception.what());
  }
}
