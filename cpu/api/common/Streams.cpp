// Implements DriverCore's streams and events, and the host's waits for them.

#include "cpu/api/common/DriverCore.h"
#include "cpu/exec/check/CheckedRun.h"

namespace gantry::cpu {
namespace {

/// Returns a query's answer, and tells the checker if that is yes.
bool answer(bool hasFinished) {
  if (hasFinished)
    check::noteDriverWait();
  return hasFinished;
}

} // namespace

bool DriverCore::isPast(int device, const Position &position) {
  const bool past = devices.queues.isPast(position);
  checkStickyError(device);
  return past;
}

void DriverCore::waitFor(int device, const Position &position) {
  devices.queues.waitFor(position);
  devices.flushOutput();
  checkStickyError(device);
}

void DriverCore::destroyStream(const void *stream) {
  const std::shared_ptr<Queue> queue = streams.remove(stream);
  captures.abandon(*queue);
  devices.queues.unbind(*queue);
}

bool DriverCore::isIdle(const std::shared_ptr<Queue> &queue) {
  captures.checkStreamWait(*queue);
  return answer(isPast(queue->device, devices.queues.end(queue)));
}

void DriverCore::waitForStream(const std::shared_ptr<Queue> &queue) {
  captures.checkStreamWait(*queue);
  waitFor(queue->device, devices.queues.end(queue));
  check::noteDriverWait();
}

void *DriverCore::createEvent(int device, bool isTimed) {
  auto made = std::make_shared<Event>();
  made->device = device;
  made->isTimed = isTimed;
  return events.add(std::move(made));
}

void DriverCore::record(const void *handle,
                        const std::shared_ptr<Queue> &queue) {
  const std::shared_ptr<Event> event = events.get(handle);
  require(event->device == queue->device, Status::InvalidHandle,
          "the event is on device ", event->device,
          " and the stream on device ", queue->device);
  const std::lock_guard lock(event->mutex);
  event->captured = captures.record(*queue);
  if (event->captured) {
    event->position = {};
    return;
  }
  if (!event->isTimed) {
    event->position = devices.queues.end(queue);
    return;
  }
  event->time = std::make_shared<std::chrono::steady_clock::time_point>();
  event->position = devices.queues.submit(queue, [time = event->time] {
    *time = std::chrono::steady_clock::now();
  });
}

void DriverCore::recordDevice(const void *event, int device) {
  require(events.get(event)->device == device, Status::InvalidHandle,
          "the event is not on device ", device);
  captures.checkDeviceWait(device);
  const auto joined = std::make_shared<Queue>(device, /*isBlocking=*/false);
  for (const Position &end : devices.queues.endsOn(device))
    devices.queues.submitWait(joined, end);
  record(event, joined);
}

void DriverCore::submitWait(const std::shared_ptr<Queue> &queue,
                            const void *handle) {
  const std::shared_ptr<Event> event = events.get(handle);
  const std::lock_guard lock(event->mutex);
  if (event->captured)
    captures.join(queue, *event->captured);
  else if (!captures.intercepts(*queue))
    devices.queues.submitWait(queue, event->position);
  else if (event->position.queue)
    captures.refuseOutsideWait(*queue);
}

bool DriverCore::isEventPending(const void *handle) {
  const std::shared_ptr<Event> event = events.get(handle);
  const std::lock_guard lock(event->mutex);
  return !isPast(event->device, event->position);
}

Position DriverCore::positionForHost(Event &event) {
  const std::lock_guard lock(event.mutex);
  if (event.captured)
    captures.refuseEventWait(*event.captured);
  captures.checkUnsafeCall("querying or synchronising an event");
  return event.position;
}

bool DriverCore::isEventComplete(const void *handle) {
  const std::shared_ptr<Event> event = events.get(handle);
  return answer(isPast(event->device, positionForHost(*event)));
}

void DriverCore::waitForEvent(const void *handle) {
  const std::shared_ptr<Event> event = events.get(handle);
  waitFor(event->device, positionForHost(*event));
  check::noteDriverWait();
}

std::optional<float> DriverCore::millisecondsBetween(const void *from,
                                                     const void *to) {
  require(events.get(from)->device == events.get(to)->device,
          Status::InvalidHandle, "the events are on different devices");
  const auto timeOf = [&](const void *handle) {
    const std::shared_ptr<Event> event = events.get(handle);
    const std::lock_guard lock(event->mutex);
    if (event->captured)
      captures.refuseEventWait(*event->captured);
    require(event->time != nullptr, Status::InvalidHandle, "event ", handle,
            event->isTimed ? " has not been recorded" : " has no timing");
    return isPast(event->device, event->position) ? std::optional(*event->time)
                                                  : std::nullopt;
  };
  const auto first = timeOf(from), last = timeOf(to);
  if (!first || !last)
    return std::nullopt;
  check::noteDriverWait();
  return std::chrono::duration<float, std::milli>(*last - *first).count();
}

} // namespace gantry::cpu
