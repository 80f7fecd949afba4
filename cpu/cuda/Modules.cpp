// Loading modules, and looking into them.

#include "cpu/cuda/Front.h"
#include "cpu/nvvm/FrontEnd.h"
#include "cpu/simt/Operations.h"
#include "runtime/image/Format.h"
#include "runtime/support/AddressSpace.h"

#include <cstdio>

namespace gantry::cpu::cuda {
namespace {

std::shared_ptr<const Program> compile(const void *start) {
  // The call gives no size, so the image's own headers must.
  const std::string_view readable(static_cast<const char *>(start),
                                  readableBytes(start));
  const image::Format format = image::formatOf(readable);
  if (format == image::Format::Unknown)
    throw Refusal(CUDA_ERROR_INVALID_IMAGE,
                  "it begins as neither bitcode, PTX, a cubin nor a fatbin");
  require(
      format == image::Format::Bitcode, CUDA_ERROR_NOT_SUPPORTED,
      "the CPU device runs only NVVM bitcode: lower with cubin-format=llvm");
  const std::optional<size_t> size = image::declaredSize(readable);
  if (!size)
    throw Refusal(CUDA_ERROR_INVALID_IMAGE,
                  "the bitcode is cut short or corrupt");
  try {
    return compileProgram("bitcode", [&](llvm::LLVMContext &context) {
      return nvvm::translate(readable.substr(0, *size), context);
    });
  } catch (const std::exception &error) {
    throw Refusal(CUDA_ERROR_INVALID_IMAGE, error.what());
  }
}

/// The size option is the capacity going in and the length coming out.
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

std::shared_ptr<CUmod_st> currentModule(CUmodule handle) {
  const int device = currentDevice();
  std::shared_ptr<CUmod_st> module = driver().modules.get(handle);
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
  auto module = std::make_shared<CUmod_st>();
  module->device = currentDevice();
  driver().machine.flushOutput();
  try {
    module->program = compile(image);
  } catch (const Refusal &refusal) {
    writeErrorLog(refusal.what(), optionCount, options, values);
    throw;
  }
  writeErrorLog("", optionCount, options, values);
  for (const Kernel &kernel : module->program->kernels) {
    auto function = std::make_shared<CUfunc_st>();
    function->device = module->device;
    function->program = module->program;
    function->kernel = &kernel;
    function->dynamicSharedLimit =
        simt::kMaxStaticSharedBytes - kernel.staticSharedBytes;
    module->functions.push_back(driver().functions.add(std::move(function)));
  }
  result = driver().modules.add(std::move(module));
  return CUDA_SUCCESS;
}

CUresult cuModuleUnloadBody(CUmodule handle) {
  const std::shared_ptr<CUmod_st> module = currentModule(handle);
  synchronize(module->device);
  for (CUfunction function : module->functions)
    driver().functions.remove(function);
  driver().modules.remove(handle);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunctionBody(CUfunction *result, CUmodule handle,
                                 const char *name) {
  require(name, CUDA_ERROR_INVALID_VALUE, "the name is null");
  const std::shared_ptr<CUmod_st> module = currentModule(handle);
  for (CUfunction function : module->functions) {
    if (function->kernel->name == name) {
      output(result) = function;
      return CUDA_SUCCESS;
    }
  }
  return CUDA_ERROR_NOT_FOUND;
}

CUresult cuModuleGetGlobalBody(CUdeviceptr *address, size_t *bytes,
                               CUmodule handle, const char *name) {
  require(name, CUDA_ERROR_INVALID_VALUE, "the name is null");
  const std::shared_ptr<CUmod_st> module = currentModule(handle);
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
  const std::shared_ptr<CUmod_st> module = currentModule(handle);
  std::copy_n(module->functions.begin(),
              std::min<size_t>(count, module->functions.size()),
              &output(functions));
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
