// Implements CUDA's calls about devices, their attributes and their primary
// contexts.

#include "cpu/abi/Operations.h"
#include "cpu/api/cuda/DriverApi.h"
#include "cpu/compiler/nvvm/FrontEnd.h"
#include "runtime/support/process/PerThread.h"

#include <cstdio>

/// cuda.h leaves this for the driver to define.
struct CUctx_st { // NOLINT(readability-identifier-naming)
  std::atomic<bool> isRetained = false;
};

namespace gantry::cpu::cuda {
namespace {

/// Returns the primary contexts, indexed by device.
std::vector<CUctx_st> &contexts() {
  static auto &all = *new std::vector<CUctx_st>(driver().devices.deviceCount);
  return all;
}

struct ContextStack : std::vector<CUcontext> {};

ContextStack &contextStack() {
  driver();
  return PerThread<ContextStack>::get();
}

void requireContext(CUcontext context) {
  require(std::ranges::any_of(contexts(),
                              [&](const CUctx_st &known) {
                                return &known == context &&
                                       known.isRetained.load();
                              }),
          CUDA_ERROR_INVALID_CONTEXT, static_cast<const void *>(context),
          " is not a context");
}

int deviceOfCurrentContext() {
  const ContextStack &stack = contextStack();
  require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT,
          "this thread has no current context");
  return stack.back() - contexts().data();
}

int attributeOf(CUdevice_attribute attribute) {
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
    return ownChip().sharedBytes;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    return nvvm::kWarpSize;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
    return ownChip().multiprocessors;
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
    return ownChip().residentBlocks;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
    return ownChip().number / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
    return ownChip().number % 10;
  case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH:
  case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
    return ownChip().isHopper;
  case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
  case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
  case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
  case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    return 1;
  default:
    throw ApiError(CUDA_ERROR_NOT_SUPPORTED, "the CPU device has no attribute ",
                   static_cast<int>(attribute));
  }
}

} // namespace

int currentDevice() {
  const int device = deviceOfCurrentContext();
  driver().checkStickyError(device);
  return device;
}

void requireNoOtherContext(int device, CUresult otherwise, const char *noun) {
  const ContextStack &stack = contextStack();
  if (!stack.empty() && stack.back() != contextOf(device))
    throw ApiError(otherwise, "the ", noun, " is on device ", device,
                   ", but the current context is on device ",
                   stack.back() - contexts().data());
}

CUcontext contextOf(int device) { return &contexts()[device]; }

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

CUresult cuDevicePrimaryCtxRetainBody(CUcontext *context, CUdevice device) {
  driver().requireDevice(device);
  output(context) = &contexts()[device];
  (*context)->isRetained.store(true);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetStateBody(CUdevice device, unsigned *flags,
                                        int *isActive) {
  driver().requireDevice(device);
  output(flags) = CU_CTX_SCHED_AUTO;
  output(isActive) = contexts()[device].isRetained.load();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDeviceBody(CUdevice *device) {
  output(device) = deviceOfCurrentContext();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrentBody(CUcontext *context) {
  const ContextStack &stack = contextStack();
  output(context) = stack.empty() ? nullptr : stack.back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrentBody(CUcontext context) {
  ContextStack &stack = contextStack();
  if (context)
    requireContext(context);
  if (!stack.empty())
    stack.pop_back();
  if (context)
    stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrentBody(CUcontext context) {
  requireContext(context);
  contextStack().push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrentBody(CUcontext *context) {
  ContextStack &stack = contextStack();
  require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT,
          "this thread has no context to pop");
  if (context)
    *context = stack.back();
  stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronizeBody() {
  const int device = currentDevice();
  driver().captures.checkDeviceWait(device);
  driver().synchronize(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxRecordEventBody(CUcontext context, CUevent event) {
  requireContext(context);
  const int device = context - contexts().data();
  driver().checkStickyError(device);
  driver().recordDevice(event, device);
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
