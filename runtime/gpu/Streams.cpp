// Stream and event operations, with the wrong sequences made right.

#include "runtime/gpu/Streams.h"

#include "runtime/support/ScopeExit.h"

#include <utility>

namespace gantry::gpu {

Streams::Streams(Driver &driver, WorkTracker &tracker)
    : driver(driver), tracker(tracker), streamPools(driver.deviceCount()),
      eventPools(driver.deviceCount()) {}

void Streams::retire(Local &local) {
  for (size_t device = 0; device < streamPools.size(); ++device) {
    auto &streams = local.streams[device];
    auto &events = local.events[device];
    streamPools[device].share(streams, streams.size());
    eventPools[device].share(events, events.size());
  }
}

template <typename T>
T &Streams::enter(std::deque<T> &all, Handle::Kind kind, int device,
                  void *native) {
  const std::lock_guard lock(mutex);
  T &handle = all.emplace_back(kind, device, native);
  table.insert(reinterpret_cast<size_t>(native), &handle);
  return handle;
}

void Streams::refuseEvent(void *event) {
  fail("event ", event,
       " was passed where a stream belongs; make a stream from the token with "
       "'gpu.wait async'");
}

void *Streams::createStream(Local &local) {
  const int device = defaultDevice(local);
  Stream *stream = streamPools[device].take(
      local.streams[device], [](Stream &s) { return s.isKnownIdle(); },
      [&](Stream &s) { return tracker.isIdle({s, s.native}); });
  if (!stream)
    stream = &enter(allStreams, Handle::Kind::Stream, device,
                    describing([&] { return driver.createStream(device); },
                               "creating a stream"));
  stream->fresh.store(true, std::memory_order_relaxed);
  stream->released.store(false, std::memory_order_release);
  local.latest = stream;
  return stream->native;
}

void Streams::destroyStream(Local &local, void *stream) {
  Stream &state = resolve(local, stream).state;
  if (state.isForeign())
    driver.destroyStream(state.device, stream);
  else if (!state.released.exchange(true))
    streamPools[state.device].give(local.streams[state.device], &state);
}

bool Streams::isKnownRecordable(const Event &event) const {
  return driver.traits.canRecordPendingEvent || !event.source.load();
}

bool Streams::isRecordable(const Event &event) {
  return isKnownRecordable(event) ||
         driver.isEventComplete(event.device, event.native);
}

Event &Streams::takeEvent(Local &local, int device) {
  Event *event = eventPools[device].take(
      local.events[device], [&](Event &e) { return isKnownRecordable(e); },
      [&](Event &e) { return isRecordable(e); });
  if (!event)
    event = &enter(allEvents, Handle::Kind::Event, device,
                   describing([&] { return driver.createEvent(device); },
                              "creating an event"));
  event->recorded.store(false, std::memory_order_relaxed);
  event->released.store(false, std::memory_order_release);
  return *event;
}

void Streams::giveEvent(Local &local, Event &event) {
  if (event.released.exchange(true))
    return;
  if (Event *standIn = event.standIn.exchange(nullptr))
    giveEvent(local, *standIn);
  eventPools[event.device].give(local.events[event.device], &event);
}

void Streams::renew(Local &local, Event *&event) {
  if (!isRecordable(*event))
    giveEvent(local, *std::exchange(event, &takeEvent(local, event->device)));
}

void Streams::record(Event &event, StreamRef stream) {
  const Ticket lastKernel = stream.state.lastKernel.load();
  const Ticket ticket = stream.state.submitted.load();
  driver.recordEvent(event.device, event.native, stream.native);
  event.source.store(&stream.state, std::memory_order_relaxed);
  event.ticket.store(ticket, std::memory_order_relaxed);
  event.lastKernel.store(lastKernel, std::memory_order_relaxed);
  event.recorded.store(true, std::memory_order_release);
}

void Streams::wait(StreamRef stream, Event &event) {
  driver.waitForEvent(stream.state.device, stream.native, event.native);
  const Ticket ticket = tracker.noteSubmitted(stream.state);
  if (!event.recorded.load() ||
      !event.source.load()->hasFinished(event.lastKernel.load()))
    stream.state.lastKernel.store(ticket, std::memory_order_relaxed);
}

/// The event to wait for in place of `event`, or null if there is nothing to
/// wait for. One that the program has not recorded counts as complete, but a
/// recycled one may still hold its last owner's work.
Event *Streams::holderOfWork(Event &event) {
  if (Event *standIn = event.standIn.load())
    return standIn;
  const Stream *source = event.source.load();
  const bool stale = !event.recorded.load() && source &&
                     !source->hasFinished(event.ticket.load());
  return stale ? nullptr : &event;
}

void Streams::waitForStream(Local &local, StreamRef waiter, Stream &awaited) {
  Event &event = takeEvent(local, awaited.device);
  const ScopeExit giveBack([&] { giveEvent(local, event); });
  record(event, {awaited, awaited.native});
  awaited.lastCaptured.store(event.ticket.load(), std::memory_order_relaxed);
  wait(waiter, event);
}

void Streams::waitForEvent(Local &local, StreamRef waiter, void *event) {
  Handle *handle = find(event);
  if (!handle) {
    driver.waitForEvent(waiter.state.device, waiter.native, event);
    waiter.state.lastKernel = tracker.noteSubmitted(waiter.state);
  } else if (handle->kind == Handle::Kind::Stream) {
    waitForStream(local, waiter, static_cast<Stream &>(*handle));
  } else if (Event *holder = holderOfWork(static_cast<Event &>(*handle))) {
    wait(waiter, *holder);
  }
}

void *Streams::createEvent(Local &local) {
  return takeEvent(local, local.device).native;
}

void Streams::destroyEvent(Local &local, void *event) {
  Handle *handle = find(event);
  if (!handle)
    driver.destroyEvent(local.device, event);
  // A stream in an event's place stays out of the pool: each of its consumers
  // destroys it, and nothing says which is the last.
  else if (handle->kind == Handle::Kind::Event)
    giveEvent(local, static_cast<Event &>(*handle));
}

void Streams::recordEvent(Local &local, void *event, void *stream) {
  const StreamRef target = resolve(local, stream);
  Handle *handle = find(event);
  target.state.lastCaptured.store(target.state.submitted.load(),
                                  std::memory_order_relaxed);
  if (!handle)
    return driver.recordEvent(target.state.device, event, stream);
  if (handle->kind != Handle::Kind::Event)
    fail("stream ", event, " cannot be recorded as an event");

  // The driver records an event only on a stream of its own device, and perhaps
  // only once it has completed.
  auto &own = static_cast<Event &>(*handle);
  Event *standIn = own.device == target.state.device && isRecordable(own)
                       ? nullptr
                       : &takeEvent(local, target.state.device);
  if (Event *earlier = own.standIn.exchange(standIn))
    giveEvent(local, *earlier);
  record(standIn ? *standIn : own, target);
}

void Streams::synchronizeEvent(Local &local, void *event) {
  Handle *handle = find(event);
  if (!handle)
    return driver.synchronizeEvent(local.device, event);
  if (handle->kind == Handle::Kind::Stream)
    return tracker.synchronize({static_cast<Stream &>(*handle), event});
  Event *holder = holderOfWork(static_cast<Event &>(*handle));
  if (!holder)
    return;
  Stream *source = holder->recorded.load() ? holder->source.load() : nullptr;
  const Ticket ticket = holder->ticket.load();
  driver.synchronizeEvent(holder->device, holder->native);
  if (source && !source->isForeign())
    source->noteFinished(ticket);
}

size_t Streams::countHeld(Handle::Kind kind) {
  const std::lock_guard lock(mutex);
  const auto isHeld = [](const Handle &handle) { return !handle.released; };
  return kind == Handle::Kind::Event
             ? std::ranges::count_if(allEvents, isHeld)
             : std::ranges::count_if(allStreams, isHeld);
}

std::vector<std::string_view> Streams::unfinishedKernels() {
  std::vector<std::string_view> names;
  const auto collect = [&](const Stream &stream) {
    for (const Stream::RecentKernel &kernel : stream.recent)
      if (const char *name = kernel.name.load();
          name && !stream.hasFinished(kernel.ticket.load()))
        names.emplace_back(name);
  };
  const std::lock_guard lock(mutex);
  std::ranges::for_each(allStreams, collect);
  for (int device = 0; device < driver.deviceCount(); ++device)
    collect(tracker.foreignStreams(device));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

} // namespace gantry::gpu
