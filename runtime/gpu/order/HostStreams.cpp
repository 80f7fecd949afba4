// Keeps a record for each of the host's streams that has work of ours.

#include "runtime/gpu/order/HostStreams.h"

#include <utility>

namespace gantry::gpu {

StreamRef HostStreams::resolve(Stream *&latest, void *stream) {
  const StreamInfo info = describing(
      [&] { return driver.describeStream(stream); }, "using stream ", stream);
  if (!devices.isOpen(info.device)) {
    const RelaxedCapture relaxed(driver);
    devices.open(info.device);
  }
  Stream &record = recordOf(latest, {Kind::Named, info.device, info.identity});
  // The record's work may be on a destroyed stream that had the same handle.
  // This stream must then come after it, to stand for it from now on.
  if (!info.isIdentityUnique && !info.isCapturing && !record.isAllAwaited())
    driver.waitForEvent(info.device, stream, record.end.load()->native);
  return {record, stream, info.isCapturing};
}

StreamRef HostStreams::resolveDefault(Stream *&latest, void *stream,
                                      int device) {
  if (!isPerThreadStream(stream)) // The legacy stream cannot be captured.
    return {recordOf(latest, {Kind::Legacy, device, 0}), stream};
  static std::atomic<uint64_t> threads;
  thread_local const uint64_t thread = ++threads;
  return {recordOf(latest, {Kind::PerThread, device, thread}), stream,
          driver.isCapturing(device, stream)};
}

void HostStreams::retire(Stream *&latest) {
  const std::lock_guard lock(mutex);
  if (Stream *earlier = std::exchange(latest, nullptr))
    --earlier->users;
}

Stream &HostStreams::recordOf(Stream *&latest, const Key &key) {
  const std::lock_guard lock(mutex);
  const auto found = known.find(key);
  Stream &record = found != known.end() ? *found->second : add(key);
  ++record.users;
  if (Stream *earlier = std::exchange(latest, &record))
    --earlier->users;
  return record;
}

Stream &HostStreams::add(const Key &key) {
  if (known.size() >= forgetAt)
    forgetFinished();
  const int device = std::get<1>(key);
  std::vector<Stream *> &unused = spare[device];
  if (unused.empty())
    unused.push_back(&all.emplace_back(device, nullptr));
  Stream &record = *(known[key] = unused.back());
  unused.pop_back();
  record.lastKernel.store(0);
  return record;
}

/// A host may make a stream for each call, and never tells us of its end.
void HostStreams::forgetFinished() {
  std::erase_if(known, [&](const auto &item) {
    Stream &record = *item.second;
    if (record.users != 0 || !pending.poll(record))
      return false;
    spare[record.device].push_back(&record);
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
