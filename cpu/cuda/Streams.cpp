// Streams and events.

#include "cpu/cuda/Front.h"

namespace gantry::cpu::cuda {
namespace {

Queues &queues() { return driver().machine.queues; }

CUresult query(int device, const Position &position) {
  const bool isPast = queues().isPast(position);
  requireSound(device);
  return isPast ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult wait(int device, const Position &position) {
  Machine &machine = driver().machine;
  machine.queues.waitFor(position);
  machine.flushOutput();
  requireSound(device);
  return CUDA_SUCCESS;
}

Position positionOf(CUevent_st &event) {
  const std::lock_guard lock(event.mutex);
  return event.position;
}

} // namespace

std::shared_ptr<Queue> queueOf(CUstream stream) {
  if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
    return queues().defaultQueue(currentDevice());
  return driver().streams.get(stream)->queue;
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
  auto made = std::make_shared<CUstream_st>();
  made->queue = std::make_shared<Queue>(currentDevice(), flags == 0);
  result = driver().streams.add(std::move(made));
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroyBody(CUstream stream) {
  driver().streams.remove(stream);
  return CUDA_SUCCESS;
}

CUresult cuStreamQueryBody(CUstream stream) {
  const std::shared_ptr<Queue> queue = queueOf(stream);
  return query(queue->device, queues().end(queue));
}

CUresult cuStreamSynchronizeBody(CUstream stream) {
  const std::shared_ptr<Queue> queue = queueOf(stream);
  return wait(queue->device, queues().end(queue));
}

CUresult cuStreamWaitEventBody(CUstream stream, CUevent event, unsigned flags) {
  require(flags == 0, CUDA_ERROR_INVALID_VALUE, "unknown wait flags ", flags);
  queues().submitWait(currentQueueOf(stream),
                      positionOf(*driver().events.get(event)));
  return CUDA_SUCCESS;
}

CUresult cuEventCreateBody(CUevent *event, unsigned flags) {
  require((flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING)) == 0,
          CUDA_ERROR_INVALID_VALUE, "unsupported event flags ", flags);
  CUevent &result = output(event);
  auto made = std::make_shared<CUevent_st>();
  made->device = currentDevice();
  result = driver().events.add(std::move(made));
  return CUDA_SUCCESS;
}

CUresult cuEventDestroyBody(CUevent event) {
  driver().events.remove(event);
  return CUDA_SUCCESS;
}

CUresult cuEventRecordBody(CUevent handle, CUstream stream) {
  const std::shared_ptr<Queue> queue = currentQueueOf(stream);
  const std::shared_ptr<CUevent_st> event = driver().events.get(handle);
  require(event->device == queue->device, CUDA_ERROR_INVALID_HANDLE,
          "the event is on device ", event->device,
          " and the stream on device ", queue->device);
  const std::lock_guard lock(event->mutex);
  event->position = queues().end(queue);
  return CUDA_SUCCESS;
}

CUresult cuEventQueryBody(CUevent handle) {
  const std::shared_ptr<CUevent_st> event = driver().events.get(handle);
  return query(event->device, positionOf(*event));
}

CUresult cuEventSynchronizeBody(CUevent handle) {
  const std::shared_ptr<CUevent_st> event = driver().events.get(handle);
  return wait(event->device, positionOf(*event));
}

} // namespace gantry::cpu::cuda
