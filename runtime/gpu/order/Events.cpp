// The two pools of events, and recording within each vendor's rules.

#include "runtime/gpu/order/Events.h"

#include "runtime/gpu/order/Listener.h"

#include <algorithm>
#include <utility>

namespace gantry::gpu {

Marker::~Marker() { pool.giveBack(&event); }

/// Takes one of the pool's oldest few events, if one is reusable. The caller
/// holds the lock.
Event *Events::takeForProgram(std::deque<Event *> &pool, size_t quarantine) {
  constexpr int mostTries = 2;
  for (int tries = 0; tries < mostTries && pool.size() > quarantine; ++tries) {
    Event *oldest = pool.front();
    const bool ready = isReusable(*oldest);
    pool.pop_front();
    if (ready)
      return oldest;
    pool.push_back(oldest);
  }
  return nullptr;
}

/// Where only a complete event may be recorded, one query usually vouches for
/// several: those before it on its stream are complete too. The caller holds
/// the lock.
Event *Events::takeInternal(Pools &both) {
  std::deque<Event *> &pool = both.internal;
  constexpr size_t batch = 8;
  const auto isKnown = [&](const Event *e) { return isKnownRecordable(*e); };
  const auto oldest = pool.begin() + std::min(pool.size(), 2 * batch);
  auto chosen = std::find_if(pool.begin(), oldest, isKnown);
  if (chosen == oldest && pool.size() < 2 * batch)
    return nullptr;
  if (chosen == oldest && both.pause != 0)
    return --both.pause, nullptr;
  if (chosen == oldest) {
    chosen = pool.begin() + batch;
    const Position at = (*chosen)->position.load();
    if (!isRecordable(**chosen)) { // It may be behind a long kernel.
      std::rotate(chosen, chosen + 1, pool.end());
      both.pause = batch;
      return nullptr;
    }
    raiseTo(at.stream->observed, at.ticket);
  }
  Event *event = *chosen;
  pool.erase(chosen);
  return event;
}

/// The caller holds the lock.
Event &Events::make(int device) {
  return all.emplace_back(
      device, withErrorContext([&] { return driver.createEvent(device); },
                               "creating an event"));
}

bool Events::isComplete(const Event &event) {
  const Position at = event.position.load();
  // A host's stream may have work of the host's before the event.
  if (!at.stream ||
      (!at.stream->isHostOwned() && at.stream->hasFinished(at.ticket)))
    return true;
  const AccountedWait accounted;
  const RelaxedCapture relaxed(driver);
  return driver.isEventComplete(event.device, event.native);
}

bool Events::isKnownRecordable(const Event &event) const {
  if (driver.traits.canRecordPendingEvent)
    return true;
  // The event itself may be pending when only the work before it is over.
  const Position at = event.position.load();
  return !at.stream || at.stream->hasFinished(at.ticket + 1);
}

bool Events::isRecordable(const Event &event) {
  if (isKnownRecordable(event))
    return true;
  const AccountedWait accounted;
  const RelaxedCapture relaxed(driver);
  return driver.isEventComplete(event.device, event.native);
}

bool Events::isInOpenCapture(const Event &event) {
  const Stream *stream = event.capturedOn.load();
  // A host's stream may have been destroyed, so it cannot be asked.
  return stream && stream->capture.load() == event.capture.load() &&
         (stream->isHostOwned() ||
          driver.isCapturing(stream->device, stream->native));
}

bool Events::isReusable(Event &event) {
  if (event.creator.load() || isInOpenCapture(event))
    return false;
  if (event.isStillUsed.load()) {
    event.isStillUsed.store(false);
    return false;
  }
  const auto isOver = [&](const Event *holder) {
    const Position at = holder ? holder->position.load() : Position();
    // A checked run's verdict must not depend on how soon work finishes.
    if (at.stream && !at.stream->isHostOwned() && isOrderChecked())
      return at.stream->isAwaited(at.ticket);
    return !holder || isComplete(*holder);
  };
  return isOver(&event) && isOver(event.substitute.load());
}

void Events::retire(Event *&latest) {
  const void *thread = &latest;
  if (Event *event = std::exchange(latest, nullptr);
      event && event->creator.load() == thread)
    event->creator.compare_exchange_strong(thread, nullptr);
}

Event &Events::create(Event *&latest, int device, bool isInCapture) {
  retire(latest);
  const std::lock_guard lock(mutex);
  Pools &unused = pools[device];
  Event *event = takeForProgram(isInCapture ? unused.captures : unused.programs,
                                kQuarantine);
  if (!event && isInCapture)
    event = takeForProgram(unused.programs, kQuarantineForCaptures);
  if (!event) {
    event = &make(device);
    event->isForCaptures.store(isInCapture);
    table.insert(reinterpret_cast<size_t>(event->native), event);
  } else if (Event *substitute = event->substitute.load()) {
    event->substitute.store(nullptr);
    pools[substitute->device].internal.push_back(substitute);
  }
  event->isRecorded.store(false, std::memory_order_relaxed);
  event->creator.store(&latest, std::memory_order_relaxed);
  event->isReleased.store(false, std::memory_order_release);
  ++held;
  return *(latest = event);
}

void Events::destroy(Event &event) {
  const std::lock_guard lock(mutex);
  if (event.isReleased.load())
    return event.isStillUsed.store(true);
  Pools &unused = pools[event.device];
  (event.isForCaptures.load() ? unused.captures : unused.programs)
      .push_back(&event);
  event.isReleased.store(true, std::memory_order_release);
  --held;
}

size_t Events::countHeld() {
  const std::lock_guard lock(mutex);
  return held;
}

void Events::recordOn(Event &event, const StreamRef &stream) {
  Stream &state = stream.state;
  const Position end = {&state, state.submitted.load(),
                        state.lastKernel.load()};
  driver.recordEvent(event.device, event.native, stream.native);
  event.isCaptured.store(stream.isCapturing, std::memory_order_relaxed);
  event.position.store(stream.isCapturing ? Position() : end);
}

void Events::record(Event &event, const StreamRef &stream) {
  if (event.isReleased.load())
    event.isStillUsed.store(true);
  // The driver records an event only on a stream of its own device, and perhaps
  // only once it has completed.
  Event *substitute = nullptr;
  if (event.device == stream.state.device && isRecordable(event))
    recordOn(event, stream);
  else
    substitute = &recordInternal(stream);
  if (substitute || event.substitute.load())
    giveBack(event.substitute.exchange(substitute));
  if (stream.isCapturing)
    event.capture.store(stream.state.capture.load());
  else
    event.isForCaptures.store(false, std::memory_order_relaxed);
  event.capturedOn.store(stream.isCapturing ? &stream.state : nullptr,
                         std::memory_order_release);
  event.isRecorded.store(true, std::memory_order_release);
  event.creator.store(nullptr, std::memory_order_release);
}

Event *Events::eventToWaitFor(Event &event) {
  if (event.isReleased.load())
    event.isStillUsed.store(true);
  if (Event *substitute = event.substitute.load())
    return substitute;
  // A new event counts as complete, but the driver refuses to wait for one that
  // its last owner recorded in a capture.
  return event.isCaptured.load() && !event.isRecorded.load() ? nullptr : &event;
}

Event &Events::recordInternal(const StreamRef &stream) {
  const int device = stream.state.device;
  std::unique_lock lock(mutex);
  Event *event = takeInternal(pools[device]);
  if (!event)
    event = &make(device);
  lock.unlock();
  try {
    recordOn(*event, stream);
  } catch (const DriverError &) {
    giveBack(event);
    throw;
  }
  return *event;
}

void Events::giveBack(Event *event) {
  if (!event)
    return;
  const std::lock_guard lock(mutex);
  pools[event->device].internal.push_back(event);
}

} // namespace gantry::gpu
