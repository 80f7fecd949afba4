// Chooses the stream to hand out, and follows released ones until they are
// idle.

#include "runtime/gpu/order/Streams.h"

#include "runtime/gpu/order/Listener.h"

#include <algorithm>

namespace gantry::gpu {
namespace {

/// Past this many, half of a thread's idle streams are shared.
constexpr size_t kMaxOwn = 16;

bool isKnownIdle(const Stream &stream) {
  if (stream.mayBeCapturing.load(std::memory_order_relaxed))
    return false;
  // A checked run's verdict must not depend on how soon work finishes.
  return stream.isAllAwaited() ||
         (!listener() && stream.hasFinished(stream.submitted.load()));
}

} // namespace

Streams::Streams(Driver &driver, PendingWork &pending)
    : driver(driver), pending(pending) {
  for (int device = 0; device < driver.deviceCount(); ++device)
    pools.emplace_back(driver.traits.hardwareQueues);
}

unsigned Streams::Pool::leastLoad() const {
  unsigned least = load[0].load();
  for (size_t queue = 1; queue < load.size() && least != 0; ++queue)
    least = std::min(least, load[queue].load());
  return least;
}

/// Counts the stream in, if its queue has at most `most` others.
bool Streams::Pool::claim(const Stream &stream, unsigned most) {
  std::atomic<unsigned> &count = load[stream.hardwareQueue];
  for (unsigned seen = count.load(); seen <= most;)
    if (count.compare_exchange_weak(seen, seen + 1))
      return true;
  return false;
}

Stream *Streams::takeIdle(Local &local, int device, unsigned load) {
  Pool &pool = pools[device];
  const auto takeFrom = [&](auto &streams) -> Stream * {
    for (size_t i = streams.size(); i-- > 0;) {
      Stream *stream = streams[i];
      if (isKnownIdle(*stream) && pool.claim(*stream, load)) {
        streams.erase(streams.begin() + i);
        return stream;
      }
    }
    return nullptr;
  };
  if (Stream *own = takeFrom(local.idle[device]))
    return own;
  const std::lock_guard lock(mutex);
  return takeFrom(pool.shared);
}

/// Stops at the first that is still busy, to keep the queries few.
void Streams::collectDrained(Pool &pool) {
  const std::lock_guard lock(mutex);
  for (bool isIdle = true; isIdle && !pool.draining.empty();) {
    Stream &oldest = *pool.draining.front();
    isIdle = !isCapturing(oldest) && pending.poll(oldest);
    pool.draining.pop_front();
    pool.load[oldest.hardwareQueue] -= isIdle;
    if (isIdle)
      pool.shared.push_back(&oldest);
    else
      pool.draining.push_back(&oldest);
  }
}

/// Needs the lock, so that streams are numbered in the driver's order.
Stream &Streams::make(int device) {
  void *native = describing([&] { return driver.createStream(device); },
                            "creating a stream");
  Stream &stream = all.emplace_back(device, native);
  stream.hardwareQueue = pools[device].made++ % pools[device].load.size();
  stream.isReleased.store(true);
  table.insert(reinterpret_cast<size_t>(native), &stream);
  return stream;
}

Stream &Streams::takeOrMake(Local &local, int device) {
  Pool &pool = pools[device];
  collectDrained(pool);
  if (Stream *idle = takeIdle(local, device, pool.leastLoad()))
    return *idle;
  const std::lock_guard lock(mutex);
  for (;;) {
    Stream &made = make(device);
    if (pool.claim(made, pool.leastLoad()))
      return made;
    pool.shared.push_back(&made);
  }
}

Stream &Streams::take(Local &local, int device) {
  Stream *stream =
      pools[device].leastLoad() == 0 ? takeIdle(local, device, 0) : nullptr;
  if (!stream)
    stream = &takeOrMake(local, device);
  stream->lastKernel.store(0, std::memory_order_relaxed);
  stream->isReleased.store(false, std::memory_order_release);
  return *(local.latest = stream);
}

void Streams::release(Local &local, Stream &stream) {
  if (stream.isReleased.exchange(true))
    return;
  Pool &pool = pools[stream.device];
  if (!isKnownIdle(stream)) {
    const std::lock_guard lock(mutex);
    pool.draining.push_back(&stream);
    return;
  }
  --pool.load[stream.hardwareQueue];
  std::vector<Stream *> &own = local.idle[stream.device];
  own.push_back(&stream);
  if (own.size() > kMaxOwn)
    share(stream.device, own, kMaxOwn / 2);
}

void Streams::share(int device, std::vector<Stream *> &own, size_t count) {
  const std::lock_guard lock(mutex);
  std::deque<Stream *> &shared = pools[device].shared;
  shared.insert(shared.end(), own.begin(), own.begin() + count);
  own.erase(own.begin(), own.begin() + count);
}

void Streams::retire(Local &local) {
  for (int device = 0; device < std::ssize(pools); ++device)
    share(device, local.idle[device], local.idle[device].size());
}

void *Streams::makePrivate(int device) {
  const std::lock_guard lock(mutex);
  return make(device).native;
}

bool Streams::askIfCapturing(Stream &stream) {
  const bool answer = driver.isCapturing(stream.device, stream.native);
  stream.mayBeCapturing.store(answer);
  return answer;
}

size_t Streams::countHeld() {
  const std::lock_guard lock(mutex);
  return std::ranges::count_if(
      all, [](const Stream &stream) { return !stream.isReleased.load(); });
}

} // namespace gantry::gpu
