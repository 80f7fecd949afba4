// LLVM's wrapper is linked to libcuda, so a program that loads it can call the
// driver too. This sends such calls to the driver that the wrapper uses.

#include "cuda/api/CudaApi.h"
#include "cuda/forwarding/Forwarding.h"

gantry::Library gantry::cuda::openForwardedDriver() {
  gpu::DriverChoice choice;
  openCudaApi(siblingPath("libgantry_cpu.so"), choice);
  return Library(choice.file);
}
