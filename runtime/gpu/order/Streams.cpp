// Chooses the stream to hand out, and follows released ones until they are
// idle.

#include "runtime/gpu/order/Streams.h"

#include "runtime/gpu/order/Listener.h"

#include <algorithm>
#include <climits>

namespace gantry::gpu {
namespace {

/// When a thread has more idle streams than this, it shares half of them.
constexpr size_t kMaxOwn = 8;
/// How many shared streams are searched for one of the current bank.
constexpr size_t kMaxSearched = 256;

bool isKnownIdle(const Stream &stream) {
  if (stream.mayBeCapturing.load(std::memory_order_relaxed))
    return false;
  // A checked run's verdict must not depend on how soon work finishes.
  return stream.isAllAwaited() ||
         (!isOrderChecked() && stream.hasFinished(stream.submitted.load()));
}

} // namespace

Streams::Streams(Driver &driver, PendingWork &pending)
    : driver(driver), pending(pending), pools(driver.deviceCount()) {
  for (Pool &pool : pools)
    pool.queues = std::vector<HardwareQueue>(driver.traits.hardwareQueues);
}

unsigned Streams::Pool::claimLeastLoaded() {
  for (;;) {
    std::tuple<unsigned, uint64_t, unsigned> best = {UINT_MAX, 0, 0};
    for (unsigned i = 0; i < queues.size(); ++i)
      best = std::min(best, {queues[i].load.load(), queues[i].time.load(), i});
    if (const auto [load, time, index] = best; queues[index].claim(load))
      return index;
  }
}

/// The latest idle stream that `accept` takes: one of the thread's own, or else
/// of the last `mostShared` that were shared.
template <typename Accept>
Stream *Streams::takeIdle(Local &local, int device, size_t mostShared,
                          Accept accept) {
  const auto takeFrom = [&](auto &streams, size_t most) -> Stream * {
    for (size_t i = streams.size(); i-- > 0 && most-- > 0;) {
      Stream *stream = streams[i];
      if (isKnownIdle(*stream) && accept(*stream)) {
        streams.erase(streams.begin() + i);
        return stream;
      }
    }
    return nullptr;
  };
  if (Stream *own = takeFrom(local.idle[device], SIZE_MAX))
    return own;
  const std::lock_guard lock(mutex);
  return takeFrom(pools[device].shared, mostShared);
}

Stream *Streams::takeOfQueue(Local &local, int device, unsigned queue) {
  const unsigned bank = pools[device].bank.load();
  Stream *sameBank =
      takeIdle(local, device, kMaxSearched, [&](const Stream &stream) {
        return stream.hardwareQueue == queue && stream.bank == bank;
      });
  return sameBank
             ? sameBank
             : takeIdle(local, device, SIZE_MAX, [&](const Stream &stream) {
                 return stream.hardwareQueue == queue;
               });
}

/// Stops at the first that is still busy, to keep the queries few.
void Streams::collectDrained(Pool &pool) {
  const std::lock_guard lock(mutex);
  for (bool isIdle = true; isIdle && !pool.draining.empty();) {
    Stream &oldest = *pool.draining.front();
    isIdle = !isCapturing(oldest) && pending.poll(oldest);
    pool.draining.pop_front();
    pool.queues[oldest.hardwareQueue].load -= isIdle;
    if (isIdle)
      pool.shared.push_back(&oldest);
    else
      pool.draining.push_back(&oldest);
  }
}

/// Completes the newest bank, or makes another. The lock keeps the streams in
/// the driver's order.
void Streams::makeBank(int device) {
  Pool &pool = pools[device];
  const std::lock_guard lock(mutex);
  do {
    void *native = withErrorContext([&] { return driver.createStream(device); },
                                    "creating a stream");
    Stream &stream = all.emplace_back(device, native);
    stream.bank = pool.made / pool.queues.size();
    stream.hardwareQueue = pool.made++ % pool.queues.size();
    stream.isReleased.store(true);
    table.insert(reinterpret_cast<size_t>(native), &stream);
    pool.shared.push_back(&stream);
  } while (pool.made % pool.queues.size() != 0);
}

Stream &Streams::takeOrMake(Local &local, int device) {
  Pool &pool = pools[device];
  const unsigned bank = pool.bank.load();
  const bool isAnyUnused = std::ranges::any_of(
      pool.queues, [](const HardwareQueue &q) { return q.load.load() == 0; });
  if (Stream *idle =
          !isAnyUnused
              ? nullptr
              : takeIdle(local, device, kMaxSearched, [&](const Stream &s) {
                  return s.bank == bank &&
                         pool.queues[s.hardwareQueue].claim(0);
                }))
    return *idle;
  collectDrained(pool);
  const unsigned queue = pool.claimLeastLoaded();
  try {
    for (;; makeBank(device))
      if (Stream *idle = takeOfQueue(local, device, queue)) {
        pool.bank.store(idle->bank);
        return *idle;
      }
  } catch (const DriverError &) {
    --pool.queues[queue].load;
    throw;
  }
}

Stream &Streams::take(Local &local, int device) {
  Pool &pool = pools[device];
  std::vector<Stream *> &own = local.idle[device];
  Stream *stream = own.empty() ? nullptr : own.back();
  if (stream && stream->bank == pool.bank.load() && isKnownIdle(*stream) &&
      pool.queues[stream->hardwareQueue].claim(0)) [[likely]]
    own.pop_back();
  else
    stream = &takeOrMake(local, device);
  const uint64_t now = pool.clock.load(std::memory_order_relaxed) + 1;
  pool.clock.store(now, std::memory_order_relaxed);
  pool.queues[stream->hardwareQueue].time.store(now, std::memory_order_relaxed);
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
  --pool.queues[stream.hardwareQueue].load;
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

/// The stream takes a place in the driver's assignment of hardware queues, so
/// its bank is left one stream short.
void *Streams::makePrivate(int device) {
  const std::lock_guard lock(mutex);
  void *native = driver.createStream(device);
  ++pools[device].made;
  return native;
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
