// Implements CUDA's contexts, and their limits.

#include "cpu/abi/Operations.h"
#include "cpu/api/cuda/DriverApi.h"
#include "runtime/support/process/PerThread.h"

/// cuda.h leaves this for the driver to define.
struct CUctx_st { // NOLINT(readability-identifier-naming)
  int device = 0;
  std::atomic<bool> isRetained = false;
};

namespace gantry::cpu::cuda {
namespace {

/// Returns the primary contexts, indexed by device.
std::vector<CUctx_st> &contexts() {
  static auto &all = *[] {
    auto *made = new std::vector<CUctx_st>(driver().devices.deviceCount);
    for (int device = 0; CUctx_st &context : *made)
      context.device = device++;
    return made;
  }();
  return all;
}

/// Returns those that cuCtxCreate has made.
Handles<CUctx_st> &createdContexts() {
  static auto &all = *new Handles<CUctx_st>("context");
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
                              }) ||
              createdContexts().find(context),
          CUDA_ERROR_INVALID_CONTEXT, static_cast<const void *>(context),
          " is not a context");
}

int deviceOfCurrentContext() {
  const ContextStack &stack = contextStack();
  require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT,
          "this thread has no current context");
  return stack.back()->device;
}

/// The device's real limits are fixed, and no smaller than what is asked for
/// here. So a limit only has to be remembered.
std::atomic<size_t> &limitOf(CUlimit limit) {
  currentDevice();
  static std::atomic<size_t> stack = 1 << 10, printed = 1 << 20, heap = 8 << 20;
  require(limit <= CU_LIMIT_MALLOC_HEAP_SIZE, CUDA_ERROR_UNSUPPORTED_LIMIT,
          "the CPU device has no limit ", static_cast<int>(limit));
  return limit == CU_LIMIT_STACK_SIZE         ? stack
         : limit == CU_LIMIT_PRINTF_FIFO_SIZE ? printed
                                              : heap;
}

/// A null context stands for the current one.
int deviceOf(CUcontext context) {
  if (!context)
    return deviceOfCurrentContext();
  requireContext(context);
  return context->device;
}

} // namespace

int currentDevice() {
  const int device = deviceOfCurrentContext();
  driver().checkStickyError(device);
  return device;
}

void requireNoOtherContext(int device, CUresult otherwise, const char *noun) {
  const ContextStack &stack = contextStack();
  if (!stack.empty() && stack.back()->device != device)
    throw ApiError(otherwise, "the ", noun, " is on device ", device,
                   ", but the current context is on device ",
                   stack.back()->device);
}

CUcontext contextOf(int device) {
  const ContextStack &stack = contextStack();
  return !stack.empty() && stack.back()->device == device ? stack.back()
                                                          : &contexts()[device];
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

CUresult cuCtxSynchronizeV13000Body(CUcontext context) {
  const int device = deviceOf(context);
  driver().checkStickyError(device);
  driver().captures.checkDeviceWait(device);
  driver().synchronize(device);
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronizeBody() { return cuCtxSynchronizeV13000Body(nullptr); }

CUresult cuCtxGetDeviceV13000Body(CUdevice *device, CUcontext context) {
  output(device) = deviceOf(context);
  return CUDA_SUCCESS;
}

/// The primary context and what it holds stay, even after its last release.
CUresult cuDevicePrimaryCtxReleaseBody(CUdevice device) {
  driver().requireDevice(device);
  requireContext(&contexts()[device]);
  return CUDA_SUCCESS;
}

/// The flags say only how the host should wait.
CUresult cuCtxCreateBody(CUcontext *context, unsigned /*flags*/,
                         CUdevice device) {
  driver().requireDevice(device);
  CUcontext &result = output(context);
  const auto made = std::make_shared<CUctx_st>();
  made->device = device;
  result = static_cast<CUcontext>(createdContexts().add(made));
  return cuCtxPushCurrentBody(result);
}

CUresult cuCtxCreateV12050Body(CUcontext *context,
                               CUctxCreateParams *parameters, unsigned flags,
                               CUdevice device) {
  require(!parameters || (parameters->numExecAffinityParams == 0 &&
                          !parameters->cigParams),
          CUDA_ERROR_NOT_SUPPORTED,
          "the CPU device has no contexts with an affinity, or for graphics");
  return cuCtxCreateBody(context, flags, device);
}

/// The object is kept, since it may still be current on another thread.
CUresult cuCtxDestroyBody(CUcontext context) {
  require(createdContexts().find(context) != nullptr,
          CUDA_ERROR_INVALID_CONTEXT, static_cast<const void *>(context),
          " is not a context that cuCtxCreate has made");
  static auto &destroyed = *new Handles<CUctx_st>("context");
  destroyed.add(createdContexts().remove(context));
  driver().devices.queues.waitForDevice(context->device);
  driver().devices.flushOutput();
  if (ContextStack &stack = contextStack();
      !stack.empty() && stack.back() == context)
    stack.pop_back();
  return CUDA_SUCCESS;
}

/// It is the version of the API that made the context, and has been this since
/// CUDA 3.2.
CUresult cuCtxGetApiVersionBody(CUcontext context, unsigned *version) {
  deviceOf(context);
  output(version) = 3020;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetLimitBody(size_t *value, CUlimit limit) {
  output(value) = limitOf(limit).load();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetLimitBody(CUlimit limit, size_t value) {
  require(limit != CU_LIMIT_STACK_SIZE || value <= simt::kMaxPrivateBytes,
          CUDA_ERROR_INVALID_VALUE, "a thread's stack can have at most ",
          simt::kMaxPrivateBytes, " bytes");
  limitOf(limit).store(value);
  return CUDA_SUCCESS;
}

/// As on any device that has no priorities, both are zero.
CUresult cuCtxGetStreamPriorityRangeBody(int *least, int *greatest) {
  currentDevice();
  for (int *bound : {least, greatest})
    if (bound)
      *bound = 0;
  return CUDA_SUCCESS;
}

CUresult cuCtxRecordEventBody(CUcontext context, CUevent event) {
  requireContext(context);
  const int device = context->device;
  driver().checkStickyError(device);
  driver().recordDevice(event, device);
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
