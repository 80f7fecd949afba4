// Kernel attributes and launches.

#include "cpu/cuda/Front.h"
#include "cpu/simt/Operations.h"

namespace gantry::cpu::cuda {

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
  const std::shared_ptr<Function> function = driver().functions.get(handle);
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
  const std::shared_ptr<Function> function = driver().functions.get(handle);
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
  const std::shared_ptr<Function> function = driver().functions.get(handle);
  driver().machine.launch(queue, function->program,
                          driver().prepareLaunch(*queue, *function,
                                                 {{gridX, gridY, gridZ},
                                                  {blockX, blockY, blockZ},
                                                  sharedBytes,
                                                  params,
                                                  extra},
                                                 kLaunchRules));
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
