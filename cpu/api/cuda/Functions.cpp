// Implements CUDA's kernel attributes and launches, including
// cluster and cooperative launches.

#include "cpu/abi/Operations.h"
#include "cpu/api/cuda/DriverApi.h"

#include <span>

namespace gantry::cpu::cuda {
namespace {

void applyAttribute(const CUlaunchAttribute &attribute, KernelCall &call) {
  const CUlaunchAttributeValue &value = attribute.value;
  switch (attribute.id) {
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    call.cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
    call.isExplicitCluster = true;
    break;
  case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    call.isCooperative = value.cooperative != 0;
    break;
  // These only allow or prefer a schedule.
  case CU_LAUNCH_ATTRIBUTE_IGNORE:
  case CU_LAUNCH_ATTRIBUTE_PRIORITY:
  case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION:
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    break;
  default:
    throw ApiError(CUDA_ERROR_NOT_SUPPORTED,
                   "the CPU device has no launch attribute ",
                   static_cast<int>(attribute.id));
  }
}

void settleCluster(KernelCall &call) {
  const simt::ClusterAttributes &attributes = call.kernel.cluster;
  const auto requireOfCluster = [&](bool holds, const char *rule) {
    if (!holds)
      throw ApiError(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the cluster is ",
                     join(call.cluster, "x"), ", but ", rule);
  };
  if (attributes.size[0] != 0) {
    requireOfCluster(!call.isExplicitCluster || call.cluster == attributes.size,
                     "the kernel was compiled for another");
    call.cluster = attributes.size;
    call.isExplicitCluster = true;
  }
  require(call.isExplicitCluster || !attributes.isRequired,
          CUDA_ERROR_INVALID_CLUSTER_SIZE,
          "the kernel must be launched with a cluster size");
  requireOfCluster(ownChip().isHopper || call.clusterBlocks() == 1,
                   "a chip before sm_90 has no clusters");
  for (size_t axis = 0; axis < 3; ++axis)
    requireOfCluster(call.cluster[axis] != 0 &&
                         call.grid[axis] % call.cluster[axis] == 0,
                     "it must divide the grid");
  requireOfCluster(std::ranges::max(call.cluster) <= simt::kMaxClusterBlocks &&
                       call.clusterBlocks() <= simt::kMaxClusterBlocks,
                   "the most is 8 blocks");
}

void checkResidence(const KernelCall &call) {
  const uint64_t blocks = uint64_t{call.grid[0]} * call.grid[1] * call.grid[2];
  const uint64_t most = ownChip().multiprocessors *
                        blocksOnMultiprocessor(call.kernel, call.blockThreads(),
                                               call.dynamicSharedBytes);
  require(blocks <= most, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "only ",
          most, " of the ", blocks, " blocks can run at once");
}

CUresult launch(CUfunction handle, CUstream stream,
                const LaunchRequest &request,
                std::span<const CUlaunchAttribute> attributes) {
  const std::shared_ptr<Queue> queue = currentQueueOf(stream);
  const std::shared_ptr<Function> function = functionOf(handle, queue->device);
  KernelCall call =
      driver().prepareLaunch(*queue, *function, request, kLaunchRules);
  for (const CUlaunchAttribute &attribute : attributes)
    applyAttribute(attribute, call);
  settleCluster(call);
  if (call.isCooperative)
    checkResidence(call);
  driver().launch(queue, function, std::move(call));
  return CUDA_SUCCESS;
}

} // namespace

CUresult cuFuncLoadBody(CUfunction handle) {
  functionOf(handle); // It was compiled with its module.
  return CUDA_SUCCESS;
}

CUresult cuFuncGetNameBody(const char **name, CUfunction handle) {
  output(name) = functionOf(handle)->kernel->name.c_str();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttributeBody(int *value, CUfunction_attribute attribute,
                                CUfunction handle) {
  const std::shared_ptr<Function> function = functionOf(handle);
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
  case CU_FUNC_ATTRIBUTE_NUM_REGS:
    output(value) = function->registers;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
    output(value) = function->localBytes;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES: // Constants are ordinary globals
                                           // here.
    output(value) = 0;
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
    output(value) = function->carveout.load();
    return CUDA_SUCCESS;
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
  case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
    output(value) =
        function->kernel->cluster
            .size[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH];
    return CUDA_SUCCESS;
  default:
    throw ApiError(CUDA_ERROR_NOT_SUPPORTED,
                   "the CPU device has no function attribute ",
                   static_cast<int>(attribute));
  }
}

CUresult cuFuncGetParamInfoBody(CUfunction handle, size_t index, size_t *offset,
                                size_t *bytes) {
  return describeParameter(functionOf(handle)->kernel->parameters, index,
                           offset, bytes);
}

CUresult describeParameter(std::span<const Kernel::Parameter> parameters,
                           size_t index, size_t *offset, size_t *bytes) {
  require(index < parameters.size(), CUDA_ERROR_INVALID_VALUE,
          "the kernel has ", parameters.size(), " parameters");
  output(offset) = parameters[index].offset;
  if (bytes)
    *bytes = parameters[index].bytes;
  return CUDA_SUCCESS;
}

void setAttribute(Function &function, CUfunction_attribute attribute,
                  int value) {
  if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
    require(value >= -1 && value <= 100, CUDA_ERROR_INVALID_VALUE,
            "the carveout is ", value, " per cent");
    return function.carveout.store(value);
  }
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          attribute < CU_FUNC_ATTRIBUTE_MAX ? CUDA_ERROR_NOT_SUPPORTED
                                            : CUDA_ERROR_INVALID_VALUE,
          "the CPU device cannot set function attribute ",
          static_cast<int>(attribute));
  const int most = ownChip().sharedBytes - function.kernel->staticSharedBytes;
  require(value >= 0 && value <= most, CUDA_ERROR_INVALID_VALUE,
          "dynamic shared memory can be at most ", most, " bytes, not ", value);
  function.dynamicSharedLimit.store(value);
}

CUresult cuFuncSetAttributeBody(CUfunction handle,
                                CUfunction_attribute attribute, int value) {
  setAttribute(*functionOf(handle, currentDevice()), attribute, value);
  return CUDA_SUCCESS;
}

/// It is only a preference, which cuda.h lets a device ignore.
CUresult cuFuncSetCacheConfigBody(CUfunction handle, CUfunc_cache preference) {
  functionOf(handle);
  require(preference <= CU_FUNC_CACHE_PREFER_EQUAL, CUDA_ERROR_INVALID_VALUE,
          "unknown preference ", static_cast<int>(preference));
  return CUDA_SUCCESS;
}

CUresult cuLaunchCooperativeKernelBody(CUfunction handle, unsigned gridX,
                                       unsigned gridY, unsigned gridZ,
                                       unsigned blockX, unsigned blockY,
                                       unsigned blockZ, unsigned sharedBytes,
                                       CUstream stream, void **params) {
  CUlaunchAttribute attribute = {};
  attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
  attribute.value.cooperative = 1;
  return launch(handle, stream,
                {{gridX, gridY, gridZ},
                 {blockX, blockY, blockZ},
                 sharedBytes,
                 params,
                 nullptr},
                {&attribute, 1});
}

CUresult cuLaunchKernelBody(CUfunction handle, unsigned gridX, unsigned gridY,
                            unsigned gridZ, unsigned blockX, unsigned blockY,
                            unsigned blockZ, unsigned sharedBytes,
                            CUstream stream, void **params, void **extra) {
  return launch(handle, stream,
                {{gridX, gridY, gridZ},
                 {blockX, blockY, blockZ},
                 sharedBytes,
                 params,
                 extra},
                {});
}

CUresult cuLaunchKernelExBody(const CUlaunchConfig *config, CUfunction handle,
                              void **params, void **extra) {
  require(config && (config->attrs || config->numAttrs == 0),
          CUDA_ERROR_INVALID_VALUE,
          "the configuration or its attributes are null");
  return launch(handle, config->hStream,
                {{config->gridDimX, config->gridDimY, config->gridDimZ},
                 {config->blockDimX, config->blockDimY, config->blockDimZ},
                 config->sharedMemBytes,
                 params,
                 extra},
                {config->attrs, config->numAttrs});
}

} // namespace gantry::cpu::cuda
