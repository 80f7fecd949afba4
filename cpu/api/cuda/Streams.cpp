// Implements CUDA's calls for streams and events.

#include "cpu/api/cuda/DriverApi.h"
#include "cpu/exec/check/CheckedRun.h"

namespace gantry::cpu::cuda {
namespace {

Queues &queues() { return driver().devices.queues; }

/// Calls `function` in the stream's order, with the device's sticky error or
/// success.
void callOnHost(CUstream stream, std::function<void(CUresult)> function) {
  const std::shared_ptr<Queue> queue = usableQueueOf(stream);
  require(!driver().captures.intercepts(*queue), CUDA_ERROR_NOT_SUPPORTED,
          "the CPU device cannot capture a host function");
  queues().submit(queue, [&core = driver(), device = queue->device,
                          function = std::move(function)] {
    check::noteDriverWait();
    function(core.devices.faultOf(device) ? CUDA_ERROR_LAUNCH_FAILED
                                          : CUDA_SUCCESS);
  });
}

} // namespace

std::shared_ptr<Queue> queueOf(CUstream stream) {
  if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
    return queues().defaultQueue(currentDevice());
  return driver().streams.get(stream);
}

std::shared_ptr<Queue> usableQueueOf(CUstream stream) {
  std::shared_ptr<Queue> queue = queueOf(stream);
  driver().checkStickyError(queue->device);
  return queue;
}

std::shared_ptr<Queue> currentQueueOf(CUstream stream) {
  std::shared_ptr<Queue> queue = usableQueueOf(stream);
  requireNoOtherContext(queue->device, CUDA_ERROR_INVALID_HANDLE, "stream");
  return queue;
}

CUresult cuStreamCreateBody(CUstream *stream, unsigned flags) {
  require(flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE,
          "unknown stream flags ", flags);
  CUstream &result = output(stream);
  result = static_cast<CUstream>(driver().streams.add(
      std::make_shared<Queue>(currentDevice(), flags == 0)));
  return CUDA_SUCCESS;
}

/// The priority is clamped to the device's range, which has only zero.
CUresult cuStreamCreateWithPriorityBody(CUstream *stream, unsigned flags,
                                        int /*priority*/) {
  return cuStreamCreateBody(stream, flags);
}

CUresult cuStreamGetPriorityBody(CUstream stream, int *priority) {
  queueOf(stream);
  output(priority) = 0;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetFlagsBody(CUstream stream, unsigned *flags) {
  const std::shared_ptr<Queue> queue = queueOf(stream);
  const bool isDefault = queue == queues().defaultQueue(queue->device);
  output(flags) = queue->isBlocking || isDefault ? CU_STREAM_DEFAULT
                                                 : CU_STREAM_NON_BLOCKING;
  return CUDA_SUCCESS;
}

CUresult cuStreamGetDeviceBody(CUstream stream, CUdevice *device) {
  output(device) = queueOf(stream)->device;
  return CUDA_SUCCESS;
}

CUresult cuLaunchHostFuncBody(CUstream stream, CUhostFn function, void *data) {
  require(function, CUDA_ERROR_INVALID_VALUE, "the function is null");
  callOnHost(stream, [=](CUresult status) {
    if (status == CUDA_SUCCESS)
      function(data);
  });
  return CUDA_SUCCESS;
}

CUresult cuStreamAddCallbackBody(CUstream stream, CUstreamCallback callback,
                                 void *data, unsigned flags) {
  require(callback && flags == 0, CUDA_ERROR_INVALID_VALUE,
          "it needs a callback, and no flags");
  callOnHost(stream, [=](CUresult status) { callback(stream, status, data); });
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroyBody(CUstream stream) {
  driver().destroyStream(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamGetCtxBody(CUstream stream, CUcontext *context) {
  output(context) = contextOf(queueOf(stream)->device);
  return CUDA_SUCCESS;
}

/// cuda.h does not say that this breaks a capture. NVIDIA's CCCL does, in
/// NVIDIA/cccl#9136 and #11118.
CUresult cuStreamGetIdBody(CUstream stream, unsigned long long *id) {
  const std::shared_ptr<Queue> queue = queueOf(stream);
  driver().captures.checkNotCaptured(
      *queue, "a captured stream cannot be asked for its id");
  output(id) = queue->id;
  return CUDA_SUCCESS;
}

CUresult cuStreamQueryBody(CUstream stream) {
  return driver().isIdle(queueOf(stream)) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronizeBody(CUstream stream) {
  driver().waitForStream(queueOf(stream));
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEventBody(CUstream stream, CUevent event, unsigned flags) {
  require(flags == 0, CUDA_ERROR_INVALID_VALUE, "unknown wait flags ", flags);
  driver().submitWait(usableQueueOf(stream), event);
  return CUDA_SUCCESS;
}

CUresult cuEventCreateBody(CUevent *event, unsigned flags) {
  require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0,
          CUDA_ERROR_INVALID_VALUE, "unsupported event flags ", flags);
  CUevent &result = output(event);
  result = static_cast<CUevent>(driver().createEvent(
      currentDevice(), !(flags & CU_EVENT_DISABLE_TIMING)));
  return CUDA_SUCCESS;
}

CUresult cuEventDestroyBody(CUevent event) {
  driver().events.remove(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecordBody(CUevent event, CUstream stream) {
  driver().record(event, usableQueueOf(stream));
  return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlagsBody(CUevent event, CUstream stream,
                                    unsigned flags) {
  require(flags == CU_EVENT_RECORD_DEFAULT, CUDA_ERROR_NOT_SUPPORTED,
          "the CPU device has no external events");
  return cuEventRecordBody(event, stream);
}

CUresult cuEventQueryBody(CUevent event) {
  return driver().isEventComplete(event) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronizeBody(CUevent event) {
  driver().waitForEvent(event);
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTimeBody(float *milliseconds, CUevent from, CUevent to) {
  const std::optional<float> time = driver().millisecondsBetween(from, to);
  if (!time)
    return CUDA_ERROR_NOT_READY;
  output(milliseconds) = *time;
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
