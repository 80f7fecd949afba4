// Implements CUDA's kernel attributes, occupancy and launches, including
// cluster and cooperative launches.

#include "cpu/abi/Operations.h"
#include "cpu/api/cuda/DriverApi.h"

#include <span>

namespace gantry::cpu::cuda {
namespace {

int blocksOnMultiprocessor(const Kernel &kernel, unsigned threads,
                           size_t dynamicBytes) {
  if (threads > kernel.maxThreads || dynamicBytes > ownChip().sharedBytes)
    return 0;
  return ownChip().occupancy(threads, kernel.staticSharedBytes + dynamicBytes);
}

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
  case CU_LAUNCH_ATTRIBUTE_IGNORE:
  case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    break;
  default:
    throw ApiError(CUDA_ERROR_NOT_SUPPORTED,
                   "the CPU device has no launch attribute ",
                   static_cast<int>(attribute.id));
  }
}

void settleCluster(KernelCall &call) {
  const simt::ClusterDemand &demand = call.kernel.cluster;
  const auto requireOfCluster = [&](bool holds, const char *rule) {
    if (!holds)
      throw ApiError(CUDA_ERROR_INVALID_CLUSTER_SIZE, "the cluster is ",
                     join(call.cluster, "x"), ", but ", rule);
  };
  if (demand.size[0] != 0) {
    requireOfCluster(!call.isExplicitCluster || call.cluster == demand.size,
                     "the kernel was compiled for another");
    call.cluster = demand.size;
    call.isExplicitCluster = true;
  }
  require(call.isExplicitCluster || !demand.isRequired,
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
  const std::shared_ptr<Function> function = driver().functions.get(handle);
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
  driver().functions.get(handle); // It was compiled with its module.
  return CUDA_SUCCESS;
}

CUresult cuFuncGetNameBody(const char **name, CUfunction handle) {
  output(name) = driver().functions.get(handle)->kernel->name.c_str();
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttributeBody(int *value, CUfunction_attribute attribute,
                                CUfunction handle) {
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
  const std::shared_ptr<Function> function = driver().functions.get(handle);
  const auto &parameters = function->kernel->parameters;
  require(index < parameters.size(), CUDA_ERROR_INVALID_VALUE,
          "the kernel has ", parameters.size(), " parameters");
  output(offset) = parameters[index].offset;
  if (bytes)
    *bytes = parameters[index].bytes;
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorBody(int *blocks,
                                                         CUfunction handle,
                                                         int threads,
                                                         size_t dynamicBytes) {
  currentDevice();
  require(threads > 0, CUDA_ERROR_INVALID_VALUE, "the block has no threads");
  output(blocks) = blocksOnMultiprocessor(
      *driver().functions.get(handle)->kernel, threads, dynamicBytes);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttributeBody(CUfunction handle,
                                CUfunction_attribute attribute, int value) {
  currentDevice();
  const std::shared_ptr<Function> function = driver().functions.get(handle);
  require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
          CUDA_ERROR_NOT_SUPPORTED,
          "the CPU device cannot set function attribute ",
          static_cast<int>(attribute));
  const int most = ownChip().sharedBytes - function->kernel->staticSharedBytes;
  require(value >= 0 && value <= most, CUDA_ERROR_INVALID_VALUE,
          "dynamic shared memory can be at most ", most, " bytes, not ", value);
  function->dynamicSharedLimit.store(value);
  return CUDA_SUCCESS;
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
