// Implements CUDA's calls that describe a device. The limits are those of the
// chip that it models.

#include "cpu/abi/Operations.h"
#include "cpu/api/cuda/DriverApi.h"
#include "cpu/compiler/nvvm/FrontEnd.h"
#include "gantry/cpu_device.h"

#include <cstdio>
#include <cstring>

namespace gantry::cpu::cuda {
namespace {

std::optional<int> limitOf(CUdevice_attribute attribute) {
  const NvidiaChip chip = ownChip();
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    return simt::kMaxThreadsPerBlock;
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
    return kLaunchRules
        .maxBlock[attribute - CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X];
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
    return kLaunchRules.maxGrid[attribute - CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X];
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK:
    return simt::kMaxStaticSharedBytes;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
    return chip.sharedBytes;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
    return chip.sharedBytes + chip.reservedSharedBytes();
  case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK:
    return chip.reservedSharedBytes();
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
  case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    return 64 << 10;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    return nvvm::kWarpSize;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return chip.multiprocessors;
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
    return chip.residentBlocks;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
    return chip.residentThreads;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return chip.number / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return chip.number % 10;
  case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
  case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
    return chip.isHopper;
  default:
    return std::nullopt;
  }
}

int attributeOf(CUdevice_attribute attribute) {
  if (const std::optional<int> limit = limitOf(attribute))
    return *limit;
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
  case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
  case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
  case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
  case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
  case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    return 1;
  // These are features that it lacks.
  case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE:
  case CU_DEVICE_ATTRIBUTE_ECC_ENABLED:
  case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_INTEGRATED:
  case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT:
  case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD:
  case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS:
  case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_TCC_DRIVER:
  case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
  // These measure hardware that it lacks. Triton and Numba need an answer.
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE:
  case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH:
  case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
  case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE:
  case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
  case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
  case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
  case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO:
    return 0;
  default:
    throw ApiError(attribute > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX
                       ? CUDA_ERROR_NOT_SUPPORTED
                       : CUDA_ERROR_INVALID_VALUE,
                   "the CPU device has no attribute ",
                   static_cast<int>(attribute));
  }
}

} // namespace

CUresult cuDriverGetVersionBody(int *version) {
  output(version) = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCountBody(int *count) {
  output(count) = driver().devices.deviceCount;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetBody(CUdevice *device, int ordinal) {
  driver().requireDevice(ordinal);
  output(device) = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetNameBody(char *name, int length, CUdevice device) {
  driver().requireDevice(device);
  std::snprintf(&output(name), std::max(length, 0), "%s", kDeviceName);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttributeBody(int *value, CUdevice_attribute attribute,
                                  CUdevice device) {
  driver().requireDevice(device);
  output(value) = attributeOf(attribute);
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMemBody(size_t *bytes, CUdevice device) {
  driver().requireDevice(device);
  output(bytes) = driver().devices.memory.capacity;
  return CUDA_SUCCESS;
}

/// It is the same on every machine, but for the device's number in its last
/// byte.
CUresult cuDeviceGetUuidBody(CUuuid *id, CUdevice device) {
  driver().requireDevice(device);
  std::memcpy(output(id).bytes, "Gantry CPU     ", sizeof id->bytes);
  id->bytes[sizeof id->bytes - 1] = static_cast<char>(device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceComputeCapabilityBody(int *major, int *minor,
                                       CUdevice device) {
  cuDeviceGetAttributeBody(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                           device);
  return cuDeviceGetAttributeBody(
      minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDeviceCanAccessPeerBody(int *canAccess, CUdevice device,
                                   CUdevice peer) {
  driver().requireDevice(device);
  driver().requireDevice(peer);
  output(canAccess) = 0;
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda

int gantryCpuDescribeChip(unsigned number, int *sharedBytes,
                          int *multiprocessors) {
  const gantry::cpu::NvidiaChip chip = gantry::cpu::nvidiaChip(number);
  *sharedBytes = chip.sharedBytes;
  *multiprocessors = chip.multiprocessors;
  return chip.number == number;
}
