// Implements CUDA's occupancy calls. A kernel's registers limit nothing here.

#include "cpu/api/cuda/DriverApi.h"
#include "cpu/compiler/nvvm/FrontEnd.h"

namespace gantry::cpu::cuda {

int blocksOnMultiprocessor(const Kernel &kernel, unsigned threads,
                           size_t dynamicBytes) {
  if (threads > kernel.maxThreads || dynamicBytes > ownChip().sharedBytes)
    return 0;
  return ownChip().occupancy(threads, kernel.staticSharedBytes + dynamicBytes);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorBody(int *blocks,
                                                         CUfunction handle,
                                                         int threads,
                                                         size_t dynamicBytes) {
  currentDevice();
  require(threads > 0, CUDA_ERROR_INVALID_VALUE, "the block has no threads");
  output(blocks) = blocksOnMultiprocessor(*functionOf(handle)->kernel, threads,
                                          dynamicBytes);
  return CUDA_SUCCESS;
}

/// The flags of these calls are about a cache that the device does not have.
CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlagsBody(
    int *blocks, CUfunction handle, int threads, size_t dynamicBytes,
    unsigned /*flags*/) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessorBody(blocks, handle,
                                                         threads, dynamicBytes);
}

/// It finds the largest block with which a multiprocessor holds the most
/// threads.
CUresult cuOccupancyMaxPotentialBlockSizeBody(int *leastGrid, int *bestThreads,
                                              CUfunction handle,
                                              CUoccupancyB2DSize bytesFor,
                                              size_t dynamicBytes, int limit) {
  const std::shared_ptr<Function> function = functionOf(handle);
  const int most = function->kernel->maxThreads, warp = nvvm::kWarpSize;
  int bestBlocks = output(leastGrid) = output(bestThreads) = 0;
  for (int threads = limit > 0 ? std::min(limit, most) : most; threads > 0;
       threads = (threads - 1) / warp * warp) {
    const int blocks =
        blocksOnMultiprocessor(*function->kernel, threads,
                               bytesFor ? bytesFor(threads) : dynamicBytes);
    if (blocks * threads > bestBlocks * *bestThreads) {
      bestBlocks = blocks;
      *bestThreads = threads;
    }
  }
  *leastGrid = bestBlocks * ownChip().multiprocessors;
  return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlagsBody(
    int *leastGrid, int *bestThreads, CUfunction handle,
    CUoccupancyB2DSize bytesFor, size_t dynamicBytes, int limit,
    unsigned /*flags*/) {
  return cuOccupancyMaxPotentialBlockSizeBody(leastGrid, bestThreads, handle,
                                              bytesFor, dynamicBytes, limit);
}

CUresult cuOccupancyMaxActiveClustersBody(int *clusters, CUfunction handle,
                                          const CUlaunchConfig *config) {
  require(config && (config->attrs || config->numAttrs == 0),
          CUDA_ERROR_INVALID_VALUE,
          "the configuration or its attributes are null");
  const std::shared_ptr<Function> function = functionOf(handle);
  Dim3 size = function->kernel->cluster.size;
  for (const CUlaunchAttribute &attribute :
       std::span(config->attrs, config->numAttrs))
    if (const auto &given = attribute.value.clusterDim;
        attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      size = {given.x, given.y, given.z};
  const uint64_t clusterBlocks = uint64_t{size[0]} * size[1] * size[2];
  require(clusterBlocks >= 1 && clusterBlocks <= simt::kMaxClusterBlocks,
          CUDA_ERROR_INVALID_CLUSTER_SIZE,
          "a cluster must have from 1 to 8 blocks");
  int blocks = 0;
  cuOccupancyMaxActiveBlocksPerMultiprocessorBody(
      &blocks, handle,
      config->blockDimX * config->blockDimY * config->blockDimZ,
      config->sharedMemBytes);
  output(clusters) = ownChip().multiprocessors / clusterBlocks * blocks;
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
