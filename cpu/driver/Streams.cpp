// Waits and events.

#include "cpu/driver/Driver.h"

namespace gantry::cpu {

bool Driver::isPast(int device, const Position &position) {
  const bool past = machine.queues.isPast(position);
  requireSound(device);
  return past;
}

void Driver::waitFor(int device, const Position &position) {
  machine.queues.waitFor(position);
  machine.flushOutput();
  requireSound(device);
}

void *Driver::createEvent(int device, bool isTimed) {
  auto made = std::make_shared<Event>();
  made->device = device;
  made->isTimed = isTimed;
  return events.add(std::move(made));
}

void Driver::record(const void *handle, const std::shared_ptr<Queue> &queue) {
  const std::shared_ptr<Event> event = events.get(handle);
  require(event->device == queue->device, Status::InvalidHandle,
          "the event is on device ", event->device,
          " and the stream on device ", queue->device);
  const std::lock_guard lock(event->mutex);
  if (!event->isTimed) {
    event->position = machine.queues.end(queue);
    return;
  }
  event->time = std::make_shared<std::chrono::steady_clock::time_point>();
  event->position = machine.queues.submit(queue, [time = event->time] {
    *time = std::chrono::steady_clock::now();
  });
}

Position Driver::positionOf(const void *handle) {
  const std::shared_ptr<Event> event = events.get(handle);
  const std::lock_guard lock(event->mutex);
  return event->position;
}

bool Driver::isEventComplete(const void *event) {
  return isPast(events.get(event)->device, positionOf(event));
}

void Driver::waitForEvent(const void *event) {
  waitFor(events.get(event)->device, positionOf(event));
}

std::optional<float> Driver::millisecondsBetween(const void *from,
                                                 const void *to) {
  require(events.get(from)->device == events.get(to)->device,
          Status::InvalidHandle, "the events are on different devices");
  const auto timeOf = [&](const void *handle) {
    const std::shared_ptr<Event> event = events.get(handle);
    const std::lock_guard lock(event->mutex);
    require(event->time != nullptr, Status::InvalidHandle, "event ", handle,
            event->isTimed ? " has not been recorded" : " has no timing");
    return isPast(event->device, event->position) ? std::optional(*event->time)
                                                  : std::nullopt;
  };
  const auto first = timeOf(from), last = timeOf(to);
  if (!first || !last)
    return std::nullopt;
  return std::chrono::duration<float, std::milli>(*last - *first).count();
}

} // namespace gantry::cpu
