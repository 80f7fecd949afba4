// The two pools of events, and recording within each vendor's rules.

#include "runtime/gpu/order/Events.h"

#include "runtime/gpu/order/Listener.h"

#include <algorithm>

namespace gantry::gpu {

/// Tries the oldest few, and leaves at least `keep` in the pool. Needs the
/// lock.
template <typename IsReady>
Event *Events::take(std::deque<Event *> &pool, size_t keep, IsReady isReady) {
  constexpr int mostTries = 2;
  for (int tries = 0; tries < mostTries && pool.size() > keep; ++tries) {
    Event *oldest = pool.front();
    const bool ready = isReady(*oldest);
    pool.pop_front();
    if (ready)
      return oldest;
    pool.push_back(oldest);
  }
  return nullptr;
}

/// Needs the lock.
Event &Events::make(int device) {
  return all.emplace_back(device,
                          describing([&] { return driver.createEvent(device); },
                                     "creating an event"));
}

bool Events::isComplete(const Event &event) {
  const Position at = event.position();
  // A host's stream may have work of the host's before the event.
  if (!at.stream ||
      (!at.stream->isHosts() && at.stream->hasFinished(at.ticket)))
    return true;
  const RelaxedCapture relaxed(driver);
  return driver.isEventComplete(event.device, event.native);
}

bool Events::isRecordable(const Event &event) {
  if (driver.traits.canRecordPendingEvent || !event.position().stream)
    return true;
  // The event itself may be pending when the work before it is known to be
  // over.
  const RelaxedCapture relaxed(driver);
  return driver.isEventComplete(event.device, event.native);
}

bool Events::isReusable(Event &event) {
  if (event.isStillUsed.load()) {
    event.isStillUsed.store(false);
    return false;
  }
  const auto isOver = [&](const Event *holder) {
    const Position at = holder ? holder->position() : Position();
    // A checked run's verdict must not depend on how soon work finishes.
    if (at.stream && !at.stream->isHosts() && listener())
      return at.stream->isAwaited(at.ticket);
    return !holder || isComplete(*holder);
  };
  return isOver(&event) && isOver(event.standIn.load());
}

Event &Events::create(int device) {
  const std::lock_guard lock(mutex);
  Event *event = take(pools[device].programs, kQuarantine,
                      [&](Event &e) { return isReusable(e); });
  if (!event) {
    event = &make(device);
    table.insert(reinterpret_cast<size_t>(event->native), event);
  } else if (Event *standIn = event->standIn.load()) {
    event->standIn.store(nullptr);
    pools[standIn->device].cores.push_back(standIn);
  }
  event->isRecorded.store(false, std::memory_order_relaxed);
  event->isReleased.store(false, std::memory_order_release);
  ++held;
  return *event;
}

void Events::destroy(Event &event) {
  const std::lock_guard lock(mutex);
  if (event.isReleased.load())
    return event.isStillUsed.store(true);
  pools[event.device].programs.push_back(&event);
  event.isReleased.store(true, std::memory_order_release);
  --held;
}

size_t Events::countHeld() {
  const std::lock_guard lock(mutex);
  return held;
}

void Events::recordOn(Event &event, StreamRef stream) {
  Stream &state = stream.state;
  const Position end = {&state, state.submitted.load(),
                        state.lastKernel.load()};
  driver.recordEvent(event.device, event.native, stream.native);
  event.isCaptured.store(stream.isCapturing, std::memory_order_relaxed);
  event.setPosition(stream.isCapturing ? Position() : end);
}

void Events::record(Event &event, StreamRef stream) {
  if (event.isReleased.load())
    event.isStillUsed.store(true);
  // The driver records an event only on a stream of its own device, and perhaps
  // only once it has completed.
  Event *standIn = nullptr;
  if (event.device == stream.state.device && isRecordable(event))
    recordOn(event, stream);
  else
    standIn = &mark(stream);
  if (standIn || event.standIn.load())
    giveBack(event.standIn.exchange(standIn));
  event.isRecorded.store(true, std::memory_order_release);
}

Event *Events::holderOfWork(Event &event) {
  if (event.isReleased.load())
    event.isStillUsed.store(true);
  if (Event *standIn = event.standIn.load())
    return standIn;
  // A new event counts as complete, but the driver refuses to wait for one that
  // its last owner recorded in a capture.
  return event.isCaptured.load() && !event.isRecorded.load() ? nullptr : &event;
}

Event &Events::mark(StreamRef stream, Event *earlier) {
  Event *event = earlier;
  if (!event || !driver.traits.canRecordPendingEvent) {
    const int device = stream.state.device;
    const std::lock_guard lock(mutex);
    event = take(pools[device].cores, 0,
                 [&](const Event &e) { return isRecordable(e); });
    if (!event)
      event = &make(device);
  }
  try {
    recordOn(*event, stream);
  } catch (const DriverError &) {
    giveBack(event == earlier ? nullptr : event);
    throw;
  }
  giveBack(event == earlier ? nullptr : earlier);
  return *event;
}

void Events::giveBack(Event *event) {
  if (!event)
    return;
  const std::lock_guard lock(mutex);
  pools[event->device].cores.push_back(event);
}

} // namespace gantry::gpu
