// Moves released blocks from unfenced to fenced to safe.

#include "runtime/gpu/order/Quarantine.h"

#include "runtime/gpu/order/LongWait.h"
#include "runtime/support/ScopeExit.h"

#include <algorithm>
#include <utility>

namespace gantry::gpu {
namespace {

constexpr const char *kWaiter = "the reuse of released memory";

/// Each block costs the driver a record and whole pages, so a small one counts
/// for more than its size.
template <typename Items>
size_t bytesOf(const Items &items) {
  constexpr size_t leastBytes = 64 << 10;
  size_t bytes = 0;
  for (const auto &item : items)
    bytes += std::max(item.bytes, leastBytes);
  return bytes;
}

template <typename Items>
std::vector<void *> takeAddresses(Items &items) {
  std::vector<void *> addresses;
  addresses.reserve(items.size());
  for (const auto &item : std::exchange(items, {}))
    addresses.push_back(item.address);
  return addresses;
}

} // namespace

void Quarantine::add(void *address, size_t bytes, bool isLent) {
  const std::lock_guard lock(adding);
  unfenced.push_back({address, bytes, isLent});
  ++count;
}

Quarantine::Items Quarantine::takeUnfenced() {
  const std::lock_guard lock(adding);
  return std::exchange(unfenced, {});
}

void Quarantine::putBack(const Items &items) {
  const std::lock_guard lock(adding);
  unfenced.insert(unfenced.end(), items.begin(), items.end());
}

bool Quarantine::isFenceComplete() {
  const RelaxedCapture relaxed(driver);
  for (int device = 0; device < devices.count(); ++device)
    if (fence[device] && !driver.isEventComplete(device, fence[device]))
      return false;
  return true;
}

void Quarantine::waitForFence() {
  const LongWait notice(kWaiter, [] { return "the work that may use it"; });
  const RelaxedCapture relaxed(driver);
  for (int device = 0; device < devices.count(); ++device)
    if (fence[device])
      driver.synchronizeEvent(device, fence[device]);
}

void Quarantine::setFence() {
  devices.forEachOpen([&](int device) {
    if (!fence[device])
      fence[device] = driver.createEvent(device);
    driver.recordDevice(device, fence[device]);
  });
}

std::vector<void *> Quarantine::collect(size_t limit, bool needsMemory) {
  // One thread's wait here must not hold up another's allocation.
  const std::unique_lock lock(collecting, std::try_to_lock);
  if (!lock || isEmpty())
    return {};
  Items batch = takeUnfenced(), safe;
  const ScopeExit keepTheRest([&] {
    putBack(batch);
    putBack(safe); // There are some only after a failure.
  });
  const auto clear = [&](Items &items) {
    safe.insert(safe.end(), items.begin(), items.end());
    items.clear();
  };
  const auto isOverLimit = [&] {
    return bytesOf(fenced) + bytesOf(batch) > limit;
  };

  if (!fenced.empty() && isFenceComplete())
    clear(fenced);
  // Blocks that were never lent need no wait for other libraries.
  const auto hasOwn = [](const Items &items) {
    return !std::ranges::all_of(items, &Item::isLent);
  };
  if (hasOwn(fenced) || hasOwn(batch)) {
    const bool mustWait = isOverLimit();
    if (mustWait)
      order.pending.waitForAll(kWaiter);
    if (mustWait || order.pending.pollAll())
      for (Items *items : {&fenced, &batch})
        std::erase_if(*items, [&](const Item &item) {
          return !item.isLent && (safe.push_back(item), true);
        });
  }
  if (!fenced.empty() && isOverLimit()) {
    waitForFence();
    clear(fenced);
  }
  if (!driver.traits.canRecordDevice && bytesOf(batch) > limit) {
    order.waitForDevices(kWaiter);
    clear(batch);
  } else if (driver.traits.canRecordDevice && fenced.empty() &&
             bytesOf(batch) > (needsMemory ? 0 : limit)) {
    setFence();
    fenced.swap(batch);
  }
  count -= safe.size();
  return takeAddresses(safe);
}

std::vector<void *> Quarantine::collectAll() {
  const std::lock_guard lock(collecting);
  Items batch = takeUnfenced();
  const ScopeExit keepAfterFailure([&] { putBack(batch); });
  for (const Item &item : std::exchange(fenced, {}))
    batch.push_back(item);
  if (!batch.empty())
    order.waitForDevices(kWaiter);
  count -= batch.size();
  return takeAddresses(batch);
}

} // namespace gantry::gpu
