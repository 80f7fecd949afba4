// Streams and events.

#include "cpu/hip/Front.h"

using namespace gantry::cpu;
using namespace gantry::cpu::hip;

namespace {

Queues &queues() { return driver().machine.queues; }

} // namespace

std::shared_ptr<Queue> hip::queueOf(hipStream_t stream) {
  if (!stream || stream == hipStreamPerThread)
    return queues().defaultQueue(currentDevice());
  std::shared_ptr<Queue> queue = driver().streams.get(stream);
  driver().requireSound(queue->device);
  return queue;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned flags) {
  return serve(__func__, [&] {
    require(flags <= hipStreamNonBlocking, hipErrorInvalidValue,
            "unknown stream flags ", flags);
    hipStream_t &result = output(stream);
    result = static_cast<hipStream_t>(driver().streams.add(
        std::make_shared<Queue>(currentDevice(), flags == hipStreamDefault)));
  });
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  return serve(__func__, [&] { driver().streams.remove(stream); });
}

hipError_t hipStreamQuery(hipStream_t stream) {
  return serve(__func__, [&] {
    const std::shared_ptr<Queue> queue = queueOf(stream);
    return driver().isPast(queue->device, queues().end(queue))
               ? hipSuccess
               : hipErrorNotReady;
  });
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  return serve(__func__, [&] {
    const std::shared_ptr<Queue> queue = queueOf(stream);
    driver().waitFor(queue->device, queues().end(queue));
  });
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event,
                              unsigned flags) {
  return serve(__func__, [&] {
    require(flags == 0, hipErrorInvalidValue, "unknown wait flags ", flags);
    queues().submitWait(queueOf(stream), driver().positionOf(event));
  });
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags) {
  return serve(__func__, [&] {
    require((flags & ~(hipEventBlockingSync | hipEventDisableTiming)) == 0,
            hipErrorInvalidValue, "unsupported event flags ", flags);
    hipEvent_t &result = output(event);
    result = static_cast<hipEvent_t>(driver().createEvent(
        currentDevice(), !(flags & hipEventDisableTiming)));
  });
}

hipError_t hipEventDestroy(hipEvent_t event) {
  return serve(__func__, [&] { driver().events.remove(event); });
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  return serve(__func__, [&] {
    require(driver().isEventComplete(event), hipErrorInvalidValue,
            "the event has not completed, so recording it again is undefined");
    driver().record(event, queueOf(stream));
  });
}

hipError_t hipEventQuery(hipEvent_t event) {
  return serve(__func__, [&] {
    return driver().isEventComplete(event) ? hipSuccess : hipErrorNotReady;
  });
}

hipError_t hipEventSynchronize(hipEvent_t event) {
  return serve(__func__, [&] { driver().waitForEvent(event); });
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop) {
  return serve(__func__, [&] {
    const std::optional<float> time = driver().millisecondsBetween(start, stop);
    if (!time)
      return hipErrorNotReady;
    output(ms) = *time;
    return hipSuccess;
  });
}
