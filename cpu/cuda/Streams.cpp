// Streams and events.

#include "cpu/cuda/Front.h"

namespace gantry::cpu::cuda {
namespace {

Queues &queues() { return driver().machine.queues; }

} // namespace

std::shared_ptr<Queue> queueOf(CUstream stream) {
  if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
    return queues().defaultQueue(currentDevice());
  return driver().streams.get(stream);
}

std::shared_ptr<Queue> currentQueueOf(CUstream stream) {
  const int device = currentDevice();
  std::shared_ptr<Queue> queue = queueOf(stream);
  require(queue->device == device, CUDA_ERROR_INVALID_HANDLE,
          "the stream is on device ", queue->device,
          ", but the current context is on device ", device);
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

CUresult cuStreamDestroyBody(CUstream stream) {
  driver().streams.remove(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamQueryBody(CUstream stream) {
  const std::shared_ptr<Queue> queue = queueOf(stream);
  return driver().isPast(queue->device, queues().end(queue))
             ? CUDA_SUCCESS
             : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronizeBody(CUstream stream) {
  const std::shared_ptr<Queue> queue = queueOf(stream);
  driver().waitFor(queue->device, queues().end(queue));
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEventBody(CUstream stream, CUevent event, unsigned flags) {
  require(flags == 0, CUDA_ERROR_INVALID_VALUE, "unknown wait flags ", flags);
  queues().submitWait(currentQueueOf(stream), driver().positionOf(event));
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
  driver().record(event, currentQueueOf(stream));
  return CUDA_SUCCESS;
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
