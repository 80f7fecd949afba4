// Stream and event operations, with MLIR's wrong sequences made right.

#include "runtime/gpu/order/Order.h"

#include "runtime/gpu/order/LongWait.h"
#include "runtime/gpu/order/Polling.h"
#include "runtime/support/ScopeExit.h"
#include "runtime/support/process/ErrorPolicy.h"

namespace gantry::gpu {
namespace {

/// Whether the event was last recorded in a capture, and then destroyed. A wait
/// for it that has no place in that capture is a late one of an earlier owner,
/// whose work has finished.
bool isLeftByCapture(const Event &event) {
  return event.isReleased.load() && event.capturedOn.load();
}

} // namespace

Order::Order(Driver &driver, Devices &devices)
    : pending(driver), streams(driver, pending), events(driver), driver(driver),
      devices(devices), hostStreams(driver, devices, pending, events),
      uploads(driver, pending, events) {}

StreamRef Order::resolveHostStream(Local &local, void *stream, Identity needed,
                                   const DeviceSource &threadDevice) {
  const bool isDefault = isDefaultStream(stream);
  if (!isDefault && events.find(stream))
    fail("event ", stream,
         " was passed where a stream belongs; make a stream from the token "
         "with 'gpu.wait async'");
  const StreamRef hostStream =
      isDefault ? hostStreams.resolveDefault(local.latestHostStream, stream,
                                             threadDevice())
                : hostStreams.resolve(local.latestHostStream, stream, needed);
  if (hostStream.isCapturing)
    local.captured = &hostStream.state;
  else if (local.captured == &hostStream.state)
    local.captured = nullptr;
  return hostStream;
}

void Order::retire(Local &local) {
  streams.retire(local);
  hostStreams.retire(local.latestHostStream);
  Events::retire(local.latestEvent);
}

void *Order::createStream(Local &local, int device) {
  Stream &stream = streams.take(local, device);
  announce(&Listener::created, stream.native);
  stream.isFresh.store(true, std::memory_order_relaxed);
  try {
    // This also covers a host that gives the driver work on the stream itself.
    uploads.orderBefore(stream, /*askGates=*/false);
  } catch (...) {
    streams.release(local, stream);
    throw;
  }
  return stream.native;
}

/// A wait for a stream, or an event on it, is a use too. But the stream stays
/// fresh, so that its first launch is ordered after any later uploads.
void Order::catchUpIfFresh(const StreamRef &stream) {
  if (stream.state.isFresh.load() && !stream.isCapturing)
    uploads.orderBefore(stream.state, /*askGates=*/false);
}

void Order::synchronize(const StreamRef &stream) {
  catchUpIfFresh(stream);
  const Ticket ticket = stream.state.submitted.load();
  // The program did not ask for that order, which may be why it hangs.
  std::optional<LongWait> notice;
  if (!stream.state.isAwaited(stream.state.lastUploadWait.load())) [[unlikely]]
    notice.emplace("a stream", [&] {
      return uploads.isHeldUp(stream.state)
                 ? "an earlier copy or memset on another stream"
                 : "";
    });
  const AccountedWait accounted;
  // Even if it is known to be idle: the host may have used the handle directly.
  driver.synchronizeStream(stream.state.device, stream.native);
  pending.noteAwaited(stream.state, ticket);
  announce(&Listener::awaited, stream.native);
}

void *Order::createEvent(Local &local, int device) {
  void *event =
      events.create(local.latestEvent, device, local.captured != nullptr)
          .native;
  announce(&Listener::created, event);
  return event;
}

void Order::destroyEvent(Local &local, void *token,
                         const DeviceSource &device) {
  // A stream in an event's place stays out of the pool: each of its consumers
  // destroys it, and nothing says which is the last.
  if (Event *own = events.find(token))
    events.destroy(*own);
  else if (!streams.find(local, token))
    driver.destroyEvent(device(), token);
}

void Order::prepareToRecord(const StreamRef &stream) {
  catchUpIfFresh(stream);
  stream.state.lastRecorded.store(stream.state.submitted.load(),
                                  std::memory_order_relaxed);
}

void Order::recordEvent(Local &local, void *event, const StreamRef &stream) {
  prepareToRecord(stream);
  if (stream.isCapturing)
    stream.state.capture.store(captureOf(stream));
  if (!stream.isCapturing || !local.captured)
    local.captured = stream.isCapturing ? &stream.state : nullptr;
  if (Event *own = events.find(event))
    events.record(*own, stream);
  else if (streams.find(local, event))
    fail("stream ", event, " cannot be recorded as an event");
  else
    driver.recordEvent(stream.state.device, event, stream.native);
  announce(&Listener::recorded, event, stream.native);
}

void Order::waitOnHost(const Event &event) {
  const Position at = event.position.load();
  driver.synchronizeEvent(event.device, event.native);
  if (at.stream)
    pending.noteAwaited(*at.stream, at.ticket);
}

/// `known` is null for an event of the host's, which may hold anything.
void Order::wait(const StreamRef &waiter, void *event, const Event *known) {
  Stream &state = waiter.state;
  const Position at = known ? known->position.load() : Position();
  const Stream *source = at.stream;
  if (waiter.isCapturing && source) {
    // A graph cannot depend on work outside it, so that must be over first.
    const RelaxedCapture relaxed(driver);
    return waitOnHost(*known);
  }
  const bool mayBeKernel =
      !source || source->isHostOwned() || !source->isAwaited(at.lastKernel);
  if (mayBeKernel && !waiter.isCapturing)
    uploads.endRun(waiter);
  const bool mayJoinCapture = !state.isHostOwned() && !waiter.isCapturing &&
                              (!known || known->isCaptured.load());
  // A captured stream cannot be waited for, so its earlier work needs an event.
  if (mayJoinCapture && !state.isAllAwaited())
    state.end.store(events.insertMarker(waiter));
  driver.waitForEvent(state.device, waiter.native, event);
  if (mayJoinCapture)
    state.mayBeCapturing.store(true);
  const bool hasJoinedCapture =
      state.isHostOwned()
          ? !source && driver.isCapturing(state.device, waiter.native)
          : streams.isCapturing(state);
  if (waiter.isCapturing || hasJoinedCapture)
    return;
  const Ticket ticket = noteSubmitted(waiter);
  pending.noteEdge(state, ticket, at);
  if (mayBeKernel)
    state.lastKernel.store(ticket, std::memory_order_relaxed);
}

void Order::waitForEvent(Local &local, const StreamRef &waiter, void *token) {
  if (Event *own = events.find(token)) {
    const Event *holder = Events::eventToWaitFor(*own);
    try {
      if (holder)
        wait(waiter, holder->native, holder);
    } catch (const DriverError &error) {
      // Only the driver knows that the capture has ended.
      const bool hasEnded = error.failure == Failure::CapturedEvent ||
                            error.failure == Failure::InvalidValue;
      if (!hasEnded || waiter.isCapturing || !isLeftByCapture(*own))
        throw;
    }
  } else if (Stream *stream = streams.find(local, token)) {
    const StreamRef source = {*stream, token, streams.isCapturing(*stream)};
    prepareToRecord(source);
    const MarkerRef marker = events.insertMarker(source);
    wait(waiter, marker->event.native, &marker->event);
  } else {
    wait(waiter, token, nullptr);
  }
  announce(&Listener::ordered, waiter.native, token, Cause::Program);
}

void Order::handOver(Local &local, const StreamRef &waiter, void *token) {
  Event *own = events.find(token);
  if (!own || !waiter.state.isHostOwned() || waiter.isCapturing)
    return waitForEvent(local, waiter, token);
  if (const Event *holder = Events::eventToWaitFor(*own))
    driver.waitForEvent(waiter.state.device, waiter.native, holder->native);
  announce(&Listener::ordered, waiter.native, token, Cause::Program);
}

void Order::synchronizeEvent(Local &local, void *token,
                             const DeviceSource &device) {
  if (Stream *stream = streams.find(local, token))
    return synchronize({*stream, token, streams.isCapturing(*stream)});
  const AccountedWait accounted;
  if (Event *own = events.find(token); !own)
    driver.synchronizeEvent(device(), token);
  else if (const Event *holder = Events::eventToWaitFor(*own);
           holder && !isLeftByCapture(*own))
    waitOnHost(*holder);
  announce(&Listener::awaited, token);
}

void Order::warnOfUploads(const char *kernel) {
  if (const std::lock_guard lock(warning); !warned.insert(kernel).second)
    return;
  warn(concat("nothing in the program orders the launch of '", kernel,
              "' after an earlier copy or memset on another stream; Gantry "
              "does, but other runtimes may not"));
}

void Order::uploadNow(Local &local, int device, void *to, const void *from,
                      size_t bytes) {
  Stream &stream = streams.take(local, device);
  const ScopeExit giveBack([&] { streams.release(local, stream); });
  // To the checker it is on no stream, and so comes before all later work.
  announce(&Listener::submitting, nullptr);
  driver.copy(device, to, from, bytes, stream.native);
  const AccountedWait accounted;
  driver.synchronizeStream(device, stream.native);
}

void Order::waitForNullStream(Local &local, int device) {
  const Stream &null =
      hostStreams.resolveDefault(local.latestHostStream, nullptr, device).state;
  if (null.isAllAwaited())
    return;
  const LongWait notice("a tensor map", [] { return "the null stream"; });
  const RelaxedCapture relaxed(driver);
  waitOnHost(null.end.load()->event);
}

void Order::waitBeforeFree(std::optional<StreamRef> stream) {
  if (stream && stream->state.isHostOwned()) {
    const LongWait notice("a free", [] { return "the work on its stream"; });
    const Ticket ticket = stream->state.submitted.load();
    driver.synchronizeStream(stream->state.device, stream->native);
    pending.noteAwaited(stream->state, ticket);
  }
  pending.waitForAll("a free");
  announce(&Listener::submitting, stream ? stream->native : nullptr);
}

void Order::freeInDriver(int device, void *address) {
  const LongWait notice("the driver's free", [] { return "the whole device"; });
  driver.free(device, address);
}

void Order::waitForDevices(const char *waiter) {
  pending.waitForAll(waiter);
  const LongWait notice(waiter, [] { return "other libraries' work"; });
  devices.forEachOpen([&](int device) { driver.synchronizeDevice(device); });
}

void Order::waitAtExit() {
  pending.waitForAll("the exit of the process");
  const RelaxedCapture relaxed(driver);
  devices.forEachOpen([&](int device) { driver.flushOutput(device); });
}

void Order::pace(const StreamRef &stream) {
  if (stream.isCapturing)
    return;
  const AccountedWait accounted;
  const RelaxedCapture relaxed(driver);
  if (pollFor(std::chrono::seconds(1),
              [&] { return pending.poll(stream.state); }))
    driver.synchronizeStream(stream.state.device, stream.native); // It flushes.
}

} // namespace gantry::gpu
