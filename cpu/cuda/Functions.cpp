// Kernel attributes and launches.

#include "cpu/cuda/Front.h"
#include "cpu/simt/Operations.h"

#include <cstring>

namespace gantry::cpu::cuda {
namespace {

/// The other way to pass arguments: already packed, in a list of options.
std::vector<char> copyPacked(const Kernel &kernel, void **extra) {
  const char *buffer = nullptr;
  const size_t *bytes = nullptr;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER)
      buffer = static_cast<const char *>(extra[1]);
    else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE)
      bytes = static_cast<const size_t *>(extra[1]);
    else
      throw Refusal(CUDA_ERROR_INVALID_VALUE, "unknown option in 'extra'");
  }
  require(buffer && bytes && *bytes >= kernel.argumentBytes,
          CUDA_ERROR_INVALID_VALUE, "'extra' must give a buffer of ",
          kernel.argumentBytes, " bytes");
  return {buffer, buffer + kernel.argumentBytes};
}

std::vector<char> packArguments(const Kernel &kernel, void **params,
                                void **extra) {
  require(!params || !extra, CUDA_ERROR_INVALID_VALUE,
          "both 'kernelParams' and 'extra' are given");
  if (extra)
    return copyPacked(kernel, extra);
  std::vector<char> packed(kernel.argumentBytes);
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    require(params && params[i], CUDA_ERROR_INVALID_VALUE, "argument ", i,
            " of ", kernel.parameters.size(), " is missing");
    std::memcpy(packed.data() + kernel.parameters[i].offset, params[i],
                kernel.parameters[i].bytes);
  }
  return packed;
}

void checkShape(const Kernel &kernel, const Dim3 &grid, const Dim3 &block) {
  for (size_t axis = 0; axis < 3; ++axis) {
    require(grid[axis] >= 1 && grid[axis] <= kMaxGrid[axis],
            CUDA_ERROR_INVALID_VALUE, "the grid size ", grid[axis],
            " is out of range");
    require(block[axis] >= 1 && block[axis] <= kMaxBlock[axis],
            CUDA_ERROR_INVALID_VALUE, "the block size ", block[axis],
            " is out of range");
  }
  require(block[0] * block[1] * block[2] <= kernel.maxThreads,
          CUDA_ERROR_INVALID_VALUE, "the block has more than ",
          kernel.maxThreads, " threads");
}

} // namespace

CUresult cuFuncLoadBody(CUfunction handle) {
  driver().functions.get(handle); // It was compiled with its module.
  return CUDA_SUCCESS;
}

CUresult cuFuncGetNameBody(const char **name, CUfunction handle) {
  output(name) = driver().functions.get(handle)->kernel->name.c_str();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttributeBody(int *value, CUfunction_attribute attribute,
                                CUfunction handle) {
  currentDevice();
  const std::shared_ptr<CUfunc_st> function = driver().functions.get(handle);
  switch (attribute) {
  case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    output(value) = function->kernel->maxThreads;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
    output(value) = function->kernel->staticSharedBytes;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
    output(value) = function->dynamicSharedLimit.load();
    return CUDA_SUCCESS;
  default:
    throw Refusal(CUDA_ERROR_NOT_SUPPORTED,
                  "the CPU device has no function attribute ",
                  static_cast<int>(attribute));
  }
}

CUresult cuFuncSetAttributeBody(CUfunction handle,
                                CUfunction_attribute attribute, int value) {
  currentDevice();
  const std::shared_ptr<CUfunc_st> function = driver().functions.get(handle);
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          CUDA_ERROR_NOT_SUPPORTED,
          "the CPU device cannot set function attribute ",
          static_cast<int>(attribute));
  const int most = simt::kMaxSharedBytes - function->kernel->staticSharedBytes;
  require(value >= 0 && value <= most, CUDA_ERROR_INVALID_VALUE,
          "dynamic shared memory can be at most ", most, " bytes, not ", value);
  function->dynamicSharedLimit.store(value);
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernelBody(CUfunction handle, unsigned gridX, unsigned gridY,
                            unsigned gridZ, unsigned blockX, unsigned blockY,
                            unsigned blockZ, unsigned sharedBytes,
                            CUstream stream, void **params, void **extra) {
  const std::shared_ptr<Queue> queue = currentQueueOf(stream);
  const std::shared_ptr<CUfunc_st> function = driver().functions.get(handle);
  require(function->device == queue->device, CUDA_ERROR_INVALID_HANDLE,
          "the function is not in the current context");
  const Kernel &kernel = *function->kernel;
  const Dim3 grid = {gridX, gridY, gridZ}, block = {blockX, blockY, blockZ};
  checkShape(kernel, grid, block);
  const unsigned sharedLimit = function->dynamicSharedLimit.load();
  require(sharedBytes <= sharedLimit, CUDA_ERROR_INVALID_VALUE,
          "the function allows ", sharedLimit,
          " bytes of dynamic shared memory");

  Machine &machine = driver().machine;
  machine.flushOutput();
  machine.launch(queue, function->program,
                 {kernel, grid, block, packArguments(kernel, params, extra)});
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
