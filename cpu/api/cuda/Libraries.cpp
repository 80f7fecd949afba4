// Implements CUDA's libraries. A library is a module that belongs to no
// context: each device gets its own copy at its first use, and a kernel's
// handle stands for that copy's function.

#include "cpu/api/cuda/DriverApi.h"

namespace gantry::cpu::cuda {
namespace {

struct CodeLibrary {
  /// Returns the module's handle on the device.
  CUmodule on(int device) {
    const std::lock_guard lock(mutex);
    CUmodule &module = modules[device];
    if (!module)
      module =
          addModule(device, image,
                    unused ? std::exchange(unused, nullptr) : image.compile());
    return module;
  }

  Image image;
  /// It was compiled by the load, for the first device that wants it.
  std::shared_ptr<const Program> unused;
  /// The kernels' handles, in the order of the program's.
  std::vector<void *> kernels;
  std::mutex mutex;
  std::map<int, CUmodule> modules;
};

struct LibraryKernel {
  std::shared_ptr<CodeLibrary> library;
  size_t index;
  std::string name;
  std::vector<Kernel::Parameter> parameters;
};

struct Libraries {
  static Libraries &get() {
    driver();
    static Libraries &all = *new Libraries;
    return all;
  }

  Handles<CodeLibrary> libraries{"library"};
  Handles<LibraryKernel> kernels{"kernel"};
};

std::shared_ptr<CodeLibrary> libraryOf(CUlibrary handle) {
  return Libraries::get().libraries.get(handle);
}

CUfunction functionOn(int device, CUkernel handle) {
  driver().requireDevice(device);
  const std::shared_ptr<LibraryKernel> kernel =
      Libraries::get().kernels.get(handle);
  return static_cast<CUfunction>(driver()
                                     .modules.get(kernel->library->on(device))
                                     ->functions[kernel->index]);
}

CUlibrary loadLibrary(Image image, std::shared_ptr<const Program> program) {
  const auto library = std::make_shared<CodeLibrary>();
  for (const Kernel &kernel : program->kernels)
    library->kernels.push_back(
        Libraries::get().kernels.add(std::make_shared<LibraryKernel>(
            LibraryKernel{library, library->kernels.size(), kernel.name,
                          kernel.parameters})));
  library->image = std::move(image);
  library->unused = std::move(program);
  return static_cast<CUlibrary>(Libraries::get().libraries.add(library));
}

} // namespace

std::shared_ptr<Function> functionOf(CUfunction handle,
                                     std::optional<int> device) {
  if (std::shared_ptr<Function> function = driver().functions.find(handle))
    return function;
  if (Libraries::get().kernels.find(handle))
    handle = functionOn(device ? *device : currentDevice(),
                        reinterpret_cast<CUkernel>(handle));
  return driver().functions.get(handle);
}

CUresult cuLibraryLoadDataBody(CUlibrary *handle, const void *code,
                               CUjit_option *options, void **values,
                               unsigned optionCount, CUlibraryOption *, void **,
                               unsigned) {
  CUlibrary &result = output(handle);
  driver();
  withErrorLog({optionCount, options, values}, [&] {
    const Image image(imageAt(code));
    result = loadLibrary(image, image.compile());
  });
  return CUDA_SUCCESS;
}

CUresult cuLibraryLoadFromFileBody(CUlibrary *handle, const char *path,
                                   CUjit_option *options, void **values,
                                   unsigned optionCount, CUlibraryOption *,
                                   void **, unsigned) {
  return cuLibraryLoadDataBody(handle, readImage(path).c_str(), options, values,
                               optionCount, nullptr, nullptr, 0);
}

CUresult cuLibraryUnloadBody(CUlibrary handle) {
  const std::shared_ptr<CodeLibrary> library =
      Libraries::get().libraries.remove(handle);
  for (const void *kernel : library->kernels)
    Libraries::get().kernels.remove(kernel);
  for (const auto &[device, module] : library->modules)
    driver().unloadModule(module);
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetModuleBody(CUmodule *module, CUlibrary handle) {
  output(module) = libraryOf(handle)->on(currentDevice());
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetGlobalBody(CUdeviceptr *address, size_t *bytes,
                                CUlibrary handle, const char *name) {
  return cuModuleGetGlobalBody(address, bytes,
                               libraryOf(handle)->on(currentDevice()), name);
}

CUresult cuLibraryGetKernelBody(CUkernel *result, CUlibrary handle,
                                const char *name) {
  require(name, CUDA_ERROR_INVALID_VALUE, "the name is null");
  const std::shared_ptr<CodeLibrary> library = libraryOf(handle);
  const auto found =
      std::ranges::find_if(library->kernels, [&](const void *kernel) {
        return Libraries::get().kernels.get(kernel)->name == name;
      });
  if (found == library->kernels.end())
    return CUDA_ERROR_NOT_FOUND;
  output(result) = static_cast<CUkernel>(*found);
  return CUDA_SUCCESS;
}

CUresult cuLibraryGetKernelCountBody(unsigned *count, CUlibrary handle) {
  output(count) = libraryOf(handle)->kernels.size();
  return CUDA_SUCCESS;
}

CUresult cuLibraryEnumerateKernelsBody(CUkernel *kernels, unsigned count,
                                       CUlibrary handle) {
  const std::shared_ptr<CodeLibrary> library = libraryOf(handle);
  for (size_t i = 0; i < count && i < library->kernels.size(); ++i)
    (&output(kernels))[i] = static_cast<CUkernel>(library->kernels[i]);
  return CUDA_SUCCESS;
}

CUresult cuKernelGetFunctionBody(CUfunction *function, CUkernel kernel) {
  output(function) = functionOn(currentDevice(), kernel);
  return CUDA_SUCCESS;
}

CUresult cuKernelGetNameBody(const char **name, CUkernel kernel) {
  output(name) = Libraries::get().kernels.get(kernel)->name.c_str();
  return CUDA_SUCCESS;
}

CUresult cuKernelGetParamInfoBody(CUkernel kernel, size_t index, size_t *offset,
                                  size_t *bytes) {
  return describeParameter(Libraries::get().kernels.get(kernel)->parameters,
                           index, offset, bytes);
}

CUresult cuKernelGetAttributeBody(int *value, CUfunction_attribute attribute,
                                  CUkernel kernel, CUdevice device) {
  return cuFuncGetAttributeBody(value, attribute, functionOn(device, kernel));
}

CUresult cuKernelSetAttributeBody(CUfunction_attribute attribute, int value,
                                  CUkernel kernel, CUdevice device) {
  setAttribute(*functionOf(functionOn(device, kernel)), attribute, value);
  return CUDA_SUCCESS;
}

CUresult cuKernelSetCacheConfigBody(CUkernel kernel, CUfunc_cache preference,
                                    CUdevice device) {
  return cuFuncSetCacheConfigBody(functionOn(device, kernel), preference);
}

} // namespace gantry::cpu::cuda
