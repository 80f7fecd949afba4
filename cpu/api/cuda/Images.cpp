// The image's format decides which compiler front end reads it.

#include "cpu/api/cuda/Images.h"

#include "cpu/abi/Operations.h"
#include "cpu/api/cuda/DriverApi.h"
#include "cpu/api/cuda/ProfiledGpu.h"
#include "cpu/compiler/nvvm/FrontEnd.h"
#include "cpu/compiler/ptx/syntax/Fatbin.h"
#include "cpu/device/Loader.h"
#include "gantry/cpu_device.h"
#include "runtime/support/process/ErrorPolicy.h"

#include <cstdio>
#include <fstream>
#include <sstream>

namespace gantry::cpu::cuda {
namespace {

constexpr const char *kHowToKeepPtx =
    ": in MLIR, lower with cubin-format=isa, fatbin or llvm. Elsewhere, a "
    "cubin keeps its PTX if it is compiled with -lineinfo, which is "
    "lineinfo=True in Numba and the default in Triton";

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

/// The size option holds the buffer's capacity on entry, and the text's length
/// on return.
void writeLog(const char *text, JitOptions options, CUjit_option ofBuffer,
              CUjit_option ofSize) {
  const auto valueOf = [&](CUjit_option option) {
    const CUjit_option *end = options.names + options.count;
    const CUjit_option *found =
        std::find<const CUjit_option *>(options.names, end, option);
    return found == end ? nullptr : &options.values[found - options.names];
  };
  void **buffer = valueOf(ofBuffer);
  void **size = valueOf(ofSize);
  const size_t capacity =
      size ? static_cast<unsigned>(reinterpret_cast<uintptr_t>(*size)) : 0;
  if (!buffer || capacity == 0)
    return;
  const size_t length =
      std::snprintf(static_cast<char *>(*buffer), capacity, "%s", text);
  *size = reinterpret_cast<void *>(std::min(length, capacity - 1));
}

} // namespace

Image::Image(std::string_view readable) {
  const image::Format format = image::formatOf(readable);
  require(format != image::Format::Unknown, CUDA_ERROR_INVALID_IMAGE,
          "it begins as neither bitcode, PTX, a cubin nor a fatbin");
  isBitcode = format == image::Format::Bitcode;
  if (isBitcode) {
    code = wholeBitcode(readable);
  } else if (format == image::Format::Text) {
    code = readable.substr(0, readable.find('\0'));
  } else {
    const bool isCubin = format == image::Format::Elf;
    std::optional<std::string> text = rethrowAs(CUDA_ERROR_INVALID_IMAGE, [&] {
      return isCubin ? ptx::ptxOfCubin(readable)
                     : ptx::ptxOfFatbin(readable, ownChip().number);
    });
    if (!text)
      throw ApiError(CUDA_ERROR_NOT_SUPPORTED,
                     isCubin ? "" : "the fatbin has no PTX, and ",
                     "the CPU device cannot run a GPU's machine code",
                     kHowToKeepPtx);
    code = std::move(*text);
    if (isCubin)
      resources = ptx::resourcesOfCubin(readable);
  }
}

std::shared_ptr<const Program> Image::compile() const {
  if (isBitcode)
    return compileBitcode("NVVM bitcode", code, nvvm::translate);
  return rethrowAs(CUDA_ERROR_INVALID_PTX, [&] {
    return loadProgram({"PTX", code}, [&](llvm::LLVMContext &context) {
      return ptx::translate(code, context);
    });
  });
}

std::string readImage(const char *path) {
  require(path, CUDA_ERROR_INVALID_VALUE, "the path is null");
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  require(contents.good(), CUDA_ERROR_FILE_NOT_FOUND, path,
          " is missing, empty or unreadable");
  return contents.str();
}

CUmodule addModule(int device, const Image &image,
                   std::shared_ptr<const Program> program) {
  describeGpuToProfile(*program, image.resources);
  void *handle = driver().addModule(device, std::move(program),
                                    simt::kMaxStaticSharedBytes);
  for (const void *each : driver().modules.get(handle)->functions) {
    const std::shared_ptr<Function> function = driver().functions.get(each);
    if (const auto found = image.resources.find(function->kernel->name);
        found != image.resources.end()) {
      function->registers = found->second.registers;
      function->localBytes = found->second.localBytes;
    }
  }
  return static_cast<CUmodule>(handle);
}

void withErrorLog(JitOptions options, const std::function<void()> &load) {
  require(options.count == 0 || (options.names && options.values),
          CUDA_ERROR_INVALID_VALUE, "the options are null");
  const auto write = [&](const char *error) {
    writeLog(error, options, CU_JIT_ERROR_LOG_BUFFER,
             CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
    writeLog("", options, CU_JIT_INFO_LOG_BUFFER,
             CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES);
  };
  try {
    load();
  } catch (const ApiError &error) {
    write(error.what());
    throw;
  }
  write("");
}

} // namespace gantry::cpu::cuda

int gantryCpuDescribeCubin(const char *cubin, uint64_t bytes,
                           const char *kernel, int *registers,
                           int *localBytes) {
  return gantry::guarded([&] {
    const auto all = gantry::cpu::ptx::resourcesOfCubin({cubin, bytes});
    const auto found = all.find(kernel);
    if (found == all.end())
      return 0;
    *registers = found->second.registers;
    *localBytes = found->second.localBytes;
    return 1;
  });
}
