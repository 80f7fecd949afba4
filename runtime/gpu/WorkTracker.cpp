// Epochs, as a queue of positions in streams.

#include "runtime/gpu/WorkTracker.h"

namespace gantry::gpu {

WorkTracker::WorkTracker(Driver &driver) : driver(driver) {
  for (int device = 0; device < driver.deviceCount(); ++device)
    foreign.emplace_back(Handle::Kind::ForeignStreams, device, nullptr);
}

void WorkTracker::list(Stream &stream) {
  const std::lock_guard lock(mutex);
  if (!stream.listed.load()) {
    unfenced.push_back(&stream);
    stream.listed.store(true);
  }
}

bool WorkTracker::isIdle(StreamRef stream) {
  const Ticket ticket = stream.state.submitted.load();
  if (!driver.isStreamIdle(stream.state.device, stream.native))
    return false;
  if (!stream.state.isForeign())
    stream.state.noteFinished(ticket);
  return true;
}

void WorkTracker::synchronize(StreamRef stream) {
  const Ticket ticket = stream.state.submitted.load();
  // Even if known to be idle: the host may have used the handle directly.
  driver.synchronizeStream(stream.state.device, stream.native);
  if (!stream.state.isForeign())
    stream.state.noteFinished(ticket);
}

void WorkTracker::waitForForeignStreams() {
  for (Stream &streams : foreign) {
    const Ticket ticket = streams.submitted.load();
    if (!streams.hasFinished(ticket)) {
      driver.synchronizeDevice(streams.device);
      streams.noteFinished(ticket);
    }
  }
}

Epoch WorkTracker::mark() {
  const std::lock_guard lock(mutex);
  for (Stream *stream : unfenced) {
    // In this order, a racing noteSubmitted is either counted or lists it anew.
    stream->listed.store(false);
    const Ticket ticket = stream->submitted.load();
    if (!stream->hasFinished(ticket))
      fences.push_back({stream, ticket});
  }
  unfenced.clear();
  return fencesPassed + fences.size();
}

/// A stream that is kept busy never reports idle, so it gets a marker event to
/// show how far it has come.
bool WorkTracker::pollFence(const Fence &fence) {
  Stream &stream = *fence.stream;
  if (stream.isForeign())
    return false;
  if (!stream.hasFinished(stream.markerTicket)) {
    if (!driver.isEventComplete(stream.device, stream.marker))
      return false;
    stream.noteFinished(stream.markerTicket);
  }
  if (stream.hasFinished(fence.ticket) || isIdle({stream, stream.native}))
    return true;
  if (!stream.marker)
    stream.marker = driver.createEvent(stream.device);
  else if (!driver.traits.canRecordPendingEvent &&
           !driver.isEventComplete(stream.device, stream.marker))
    return false;
  const Ticket ticket = stream.submitted.load();
  driver.recordEvent(stream.device, stream.marker, stream.native);
  stream.markerTicket = ticket;
  return false;
}

template <typename Reached>
Epoch WorkTracker::advance(Reached reached) {
  const std::lock_guard lock(mutex);
  for (; !fences.empty(); fences.pop_front(), ++fencesPassed) {
    const Fence &oldest = fences.front();
    if (!oldest.stream->hasFinished(oldest.ticket) && !reached(oldest))
      break;
  }
  return fencesPassed;
}

Epoch WorkTracker::passed() {
  return advance([](const Fence &) { return false; });
}

Epoch WorkTracker::poll() {
  return advance([&](const Fence &fence) { return pollFence(fence); });
}

void WorkTracker::waitForAll() {
  const Epoch now = mark();
  waitForForeignStreams();
  while (passed() < now) {
    std::unique_lock lock(mutex);
    if (fencesPassed >= now)
      return;
    Stream &stream = *fences.front().stream;
    lock.unlock();
    synchronize({stream, stream.native});
  }
}

bool WorkTracker::waitForAll(std::chrono::milliseconds patience) {
  const Epoch now = mark();
  waitForForeignStreams();
  return pollFor(patience, [&] { return poll() >= now; });
}

} // namespace gantry::gpu
