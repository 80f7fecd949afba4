// Sends the calls of libcuda.so.1 to the CPU device, in the folder above. A
// wrapper in the same process opens that same file, so the two share their
// memory and their streams.

#include "cuda/forwarding/Forwarding.h"

gantry::Library gantry::cuda::openForwardedDriver() {
  const Library device(siblingPath("../libgantry_cpu.so"));
  device.find<void (*)()>("gantryCpuServeAsDriver")();
  return device;
}
