// Implements CUDA's calls that load a module and look up its functions and
// globals.

#include "cpu/api/cuda/DriverApi.h"

namespace gantry::cpu::cuda {
namespace {

std::shared_ptr<Module> currentModule(CUmodule handle) {
  const int device = currentDevice();
  std::shared_ptr<Module> module = driver().modules.get(handle);
  require(module->device == device, CUDA_ERROR_INVALID_CONTEXT,
          "the module is not in the current context");
  return module;
}

} // namespace

CUresult cuModuleLoadDataExBody(CUmodule *handle, const void *image,
                                unsigned optionCount, CUjit_option *options,
                                void **values) {
  CUmodule &result = output(handle);
  const std::string_view readable = imageAt(image);
  const int device = currentDevice();
  driver().devices.flushOutput();
  withErrorLog({optionCount, options, values}, [&] {
    const Image code(readable);
    result = addModule(device, code, code.compile());
  });
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadBody(CUmodule *handle, const char *path) {
  return cuModuleLoadDataBody(handle, readImage(path).c_str());
}

CUresult cuModuleLoadFatBinaryBody(CUmodule *handle, const void *image) {
  return cuModuleLoadDataBody(handle, image);
}

CUresult cuModuleLoadDataBody(CUmodule *handle, const void *image) {
  return cuModuleLoadDataExBody(handle, image, 0, nullptr, nullptr);
}

CUresult cuModuleUnloadBody(CUmodule handle) {
  requireNoOtherContext(driver().modules.get(handle)->device,
                        CUDA_ERROR_INVALID_CONTEXT, "module");
  driver().unloadModule(handle);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunctionBody(CUfunction *result, CUmodule handle,
                                 const char *name) {
  const std::shared_ptr<Module> module = driver().modules.get(handle);
  driver().checkStickyError(module->device);
  output(result) = static_cast<CUfunction>(module->find(name));
  return *result ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobalBody(CUdeviceptr *address, size_t *bytes,
                               CUmodule handle, const char *name) {
  require(name, CUDA_ERROR_INVALID_VALUE, "the name is null");
  const std::shared_ptr<Module> module = currentModule(handle);
  const auto found = module->program->globals.find(name);
  if (found == module->program->globals.end())
    return CUDA_ERROR_NOT_FOUND;
  if (address)
    *address = reinterpret_cast<CUdeviceptr>(found->second.address);
  if (bytes)
    *bytes = found->second.bytes;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunctionCountBody(unsigned *count, CUmodule handle) {
  output(count) = currentModule(handle)->functions.size();
  return CUDA_SUCCESS;
}

CUresult cuModuleEnumerateFunctionsBody(CUfunction *functions, unsigned count,
                                        CUmodule handle) {
  const std::shared_ptr<Module> module = currentModule(handle);
  for (size_t i = 0; i < count && i < module->functions.size(); ++i)
    (&output(functions))[i] = static_cast<CUfunction>(module->functions[i]);
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
