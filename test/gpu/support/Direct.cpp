// Opens the driver and reads the test kernels.

#include "test/gpu/support/Direct.h"

#include "runtime/support/Error.h"
#include "runtime/support/Library.h"

#include <fstream>
#include <iterator>

namespace gantry::direct {

const cuda::CudaApi &api() {
  gpu::DriverChoice choice;
  static const auto &opened = *new cuda::CudaApi(
      cuda::openCudaApi(siblingPath("../lib/libgantry_cpu.so"), choice));
  return opened;
}

void check(CUresult result) {
  if (result != CUDA_SUCCESS)
    fail("a driver call returned ", cuda::nameOf(api(), result));
}

CUcontext enterContext() {
  CUdevice device = 0;
  CUcontext context = nullptr;
  check(api().cuDeviceGetFn(&device, 0));
  check(api().cuDevicePrimaryCtxRetainFn(&context, device));
  check(api().cuCtxSetCurrentFn(context));
  return context;
}

std::string readImage(const std::string &file) {
  const std::string path = siblingPath("../share/kernels/" + file);
  std::ifstream stream(path, std::ios::binary);
  if (!stream)
    fail("cannot read ", path);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::string imageForDevice(const std::string &name) {
  return readImage(name + (api().isCpuDevice ? ".bc" : ".ptx"));
}

CUfunction loadKernel(const std::string &module, const char *name) {
  CUmodule loaded = nullptr;
  CUfunction function = nullptr;
  check(api().cuModuleLoadDataExFn(&loaded, imageForDevice(module).c_str(), 0,
                                   nullptr, nullptr));
  check(api().cuModuleGetFunctionFn(&function, loaded, name));
  return function;
}

CUstream createStream(unsigned flags) {
  CUstream stream = nullptr;
  check(api().cuStreamCreateFn(&stream, flags));
  return stream;
}

CUevent createEvent() {
  CUevent event = nullptr;
  check(api().cuEventCreateFn(&event, CU_EVENT_DISABLE_TIMING));
  return event;
}

} // namespace gantry::direct
