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

void *Driver::createEvent(int device) {
  auto made = std::make_shared<Event>();
  made->device = device;
  return events.add(std::move(made));
}

void Driver::record(const void *handle, const std::shared_ptr<Queue> &queue) {
  const std::shared_ptr<Event> event = events.get(handle);
  require(event->device == queue->device, Status::InvalidHandle,
          "the event is on device ", event->device,
          " and the stream on device ", queue->device);
  const std::lock_guard lock(event->mutex);
  event->position = machine.queues.end(queue);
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

} // namespace gantry::cpu
