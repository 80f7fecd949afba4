// LLVM's wrapper is linked to libcuda, so a program that loads it can call the
// driver too. This sends such calls to the driver that the process has loaded,
// or else to the one that the wrapper uses.

#include "cuda/api/CudaApi.h"
#include "cuda/forwarding/Forwarding.h"
#include "runtime/support/os/Platform.h"

gantry::Library gantry::cuda::openForwardedDriver() {
  // Under RTLD_GLOBAL, the calls may be those of a library that is linked to
  // the driver.
  if (Library::isLoaded(GANTRY_CUDA_DRIVER_FILE))
    return Library(GANTRY_CUDA_DRIVER_FILE);
  gpu::DriverChoice choice;
  openCudaApi(siblingPath("libgantry_cpu.so"), choice);
  return Library(choice.file);
}
