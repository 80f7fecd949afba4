// Keeps a record for each of the host's streams that has work of ours.

#include "runtime/gpu/order/HostStreams.h"

#include <utility>

namespace gantry::gpu {

StreamRef HostStreams::resolve(void *stream) {
  const StreamInfo info = describing(
      [&] { return driver.describeStream(stream); }, "using stream ", stream);
  if (!devices.isOpen(info.device)) {
    const RelaxedCapture relaxed(driver);
    devices.open(info.device);
  }
  return {recordOf(Kind::Named, info.device, info.identity), stream,
          info.isCapturing};
}

StreamRef HostStreams::resolveDefault(void *stream, int device) {
  if (!isPerThreadStream(stream)) // The legacy stream cannot be captured.
    return {recordOf(Kind::Legacy, device, 0), stream};
  static std::atomic<uint64_t> threads;
  thread_local const uint64_t thread = ++threads;
  return {recordOf(Kind::PerThread, device, thread), stream,
          driver.isCapturing(device, stream)};
}

Stream &HostStreams::recordOf(Kind kind, int device, uint64_t number) {
  const Key key = {kind, device, number};
  const std::lock_guard lock(mutex);
  if (const auto found = known.find(key); found != known.end()) {
    found->second.isRecent = true;
    return *found->second.stream;
  }
  if (known.size() >= forgetAt)
    forgetFinished();
  std::vector<Stream *> &unused = spare[device];
  if (unused.empty())
    unused.push_back(&all.emplace_back(device, nullptr));
  Stream *stream = unused.back();
  known.emplace(key, Entry{stream, true});
  unused.pop_back();
  stream->lastKernel.store(0);
  return *stream;
}

/// A host may make a stream for each call, and never tells us of its end. A
/// recent record stays, since a call on another thread may be using it.
void HostStreams::forgetFinished() {
  std::erase_if(known, [&](const auto &item) {
    const Entry &entry = item.second;
    if (std::exchange(entry.isRecent, false) || !pending.poll(*entry.stream))
      return false;
    spare[entry.stream->device].push_back(entry.stream);
    return true;
  });
  forgetAt = known.size() + std::max(kLeastForgetAt, known.size() / 2);
}

Ticket HostStreams::noteSubmitted(const StreamRef &stream) {
  Stream &state = stream.state;
  const std::lock_guard lock(mutex);
  Event &end = events.mark(stream, state.end.load());
  // The event comes after the operation that is about to be counted.
  Position position = end.position();
  ++position.ticket;
  end.setPosition(position);
  state.end.store(&end);
  return pending.noteSubmitted(state);
}

} // namespace gantry::gpu
