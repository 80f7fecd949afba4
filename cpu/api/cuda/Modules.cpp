// Implements CUDA's calls that load a module and look up its functions and
// globals. The image's format decides which compiler front end reads it.

#include "cpu/abi/Operations.h"
#include "cpu/api/cuda/DriverApi.h"
#include "cpu/compiler/nvvm/FrontEnd.h"
#include "cpu/compiler/ptx/syntax/Fatbin.h"
#include "cpu/device/Loader.h"

#include <cstdio>

namespace gantry::cpu::cuda {
namespace {

constexpr const char *kOtherFormats =
    ": lower with cubin-format=isa, fatbin or llvm";

/// Runs `work`, and rethrows any exception as an ApiError. It has this code
/// if the input is at fault.
template <typename Work>
auto rethrowAs(CUresult code, Work work) {
  try {
    return work();
  } catch (const ptx::Unsupported &error) {
    throw ApiError(CUDA_ERROR_NOT_SUPPORTED, error.what());
  } catch (const std::exception &error) {
    throw ApiError(code, error.what());
  }
}

std::shared_ptr<const Program> compilePtx(std::string_view text) {
  return rethrowAs(CUDA_ERROR_INVALID_PTX, [&] {
    return loadProgram("PTX", [&](llvm::LLVMContext &context) {
      return ptx::translate(text, context);
    });
  });
}

std::shared_ptr<const Program> compileFatbin(std::string_view readable) {
  const std::optional<std::string> text =
      rethrowAs(CUDA_ERROR_INVALID_IMAGE,
                [&] { return ptx::ptxOfFatbin(readable, ownChip().number); });
  if (!text)
    throw ApiError(
        CUDA_ERROR_NOT_SUPPORTED,
        concat("the fatbin has no PTX, and the CPU device cannot run "
               "a GPU's machine code",
               kOtherFormats));
  return compilePtx(*text);
}

std::shared_ptr<const Program> compile(const void *start) {
  const std::string_view readable = imageAt(start);
  switch (image::formatOf(readable)) {
  case image::Format::Bitcode:
    return compileBitcode(readable, nvvm::translate);
  case image::Format::Text:
    return compilePtx(static_cast<const char *>(start));
  case image::Format::Fatbin:
    return compileFatbin(readable);
  case image::Format::Elf:
    throw ApiError(CUDA_ERROR_NOT_SUPPORTED,
                   concat("the CPU device cannot run a GPU's machine code",
                          kOtherFormats));
  case image::Format::Unknown:
    break;
  }
  throw ApiError(CUDA_ERROR_INVALID_IMAGE,
                 "it begins as neither bitcode, PTX, a cubin nor a fatbin");
}

/// Fills the JIT error log, if the options ask for one. The size option holds
/// the buffer's capacity on entry, and the text's length on return.
void writeErrorLog(const char *text, unsigned count,
                   const CUjit_option *options, void **values) {
  const auto valueOf = [&](CUjit_option option) {
    const CUjit_option *found = std::find(options, options + count, option);
    return found == options + count ? nullptr : &values[found - options];
  };
  void **buffer = valueOf(CU_JIT_ERROR_LOG_BUFFER);
  void **size = valueOf(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  const size_t capacity =
      size ? static_cast<unsigned>(reinterpret_cast<uintptr_t>(*size)) : 0;
  if (!buffer || capacity == 0)
    return;
  const size_t length =
      std::snprintf(static_cast<char *>(*buffer), capacity, "%s", text);
  *size = reinterpret_cast<void *>(std::min(length, capacity - 1));
}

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
  require(image && (optionCount == 0 || (options && values)),
          CUDA_ERROR_INVALID_VALUE, "the image or the options are null");
  const int device = currentDevice();
  driver().devices.flushOutput();
  try {
    result = static_cast<CUmodule>(driver().addModule(
        device, compile(image), simt::kMaxStaticSharedBytes));
  } catch (const ApiError &error) {
    writeErrorLog(error.what(), optionCount, options, values);
    throw;
  }
  writeErrorLog("", optionCount, options, values);
  return CUDA_SUCCESS;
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
