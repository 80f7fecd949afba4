// Implements the size classes, least-recently-used eviction, and the retries
// when memory runs out.

#include "runtime/gpu/memory/Allocator.h"

#include "runtime/support/os/ControlGroup.h"
#include "runtime/support/process/Checking.h"

#include <bit>
#include <utility>

namespace gantry::gpu {
namespace {

/// A checked run caches nothing, so that the driver can see overruns and stale
/// pointers.
bool isCaching() { return !isChecking(); }

} // namespace

size_t sizeClass(size_t bytes) {
  const size_t step =
      std::clamp<size_t>(std::bit_floor(bytes) / 8, 512, 2 << 20);
  // The largest sizes would wrap around; no device has that much.
  return std::max(bytes, (bytes + step - 1) & ~(step - 1));
}

/// Managed memory, and all memory of the CPU device, count against the control
/// group.
size_t defaultCacheLimit(size_t deviceBytes, std::optional<size_t> groupBytes) {
  return std::min(
      {size_t{128} << 20, deviceBytes / 4, groupBytes.value_or(SIZE_MAX) / 16});
}

Allocator::Allocator(Driver &driver, Devices &devices, Order &order)
    : driver(driver), devices(devices), order(order),
      quarantine(driver, devices, order), caches(devices.count()) {}

size_t Allocator::limitOf(int device) {
  std::optional<size_t> &limit = caches[device].limit;
  if (!limit) [[unlikely]] {
    const std::optional<unsigned> mib = settings().cacheMib;
    limit = mib ? size_t{*mib} << 20
                : defaultCacheLimit(devices.open(device).memoryBytes,
                                    memoryLimit());
  }
  return *limit;
}

void Allocator::Block::setBound(size_t bytes) {
  if (listener() && !isChecked && std::exchange(bound, bytes) != bytes)
    listener()->bounded(address, bytes);
}

void Allocator::announceBounds() {
  const std::lock_guard lock(mutex);
  if (!std::exchange(hasNewBounds, false))
    return;
  for (Block &block : busy)
    if (block.requested != 0) // Pending work may still use a released block.
      block.setBound(block.requested);
  for (Cache &cache : caches)
    for (Block &block : cache.idle)
      block.setBound(0);
}

void Allocator::putInCache(Blocks::iterator block) {
  hasNewBounds |= !block->isChecked;
  Cache &cache = caches[block->device];
  cache.ready[static_cast<size_t>(block->kind)][block->readyKey()].push_back(
      block);
  cache.idle.splice(cache.idle.end(), busy, block);
  cache.bytes += block->capacity;
}

std::deque<Allocator::Blocks::iterator> *
Allocator::findReady(int device, size_t bytes, MemoryKind kind) {
  auto &lists = caches[device].ready[static_cast<size_t>(kind)];
  const auto ready = lists.find(sizeClass(bytes));
  return isCaching() && ready != lists.end() && !ready->second.empty()
             ? &ready->second
             : nullptr;
}

void *Allocator::reuse(int device, size_t bytes, MemoryKind kind) {
  const std::lock_guard lock(mutex);
  Cache &cache = caches[device];
  auto *ready = findReady(device, bytes, kind);
  if (!ready)
    return nullptr;
  const Blocks::iterator block = ready->back();
  ready->pop_back();
  busy.splice(busy.end(), cache.idle, block);
  cache.bytes -= block->capacity;
  block->requested = bytes;
  // Not every launch passes through announceBounds, so no bound may be too low.
  if (block->bound < bytes) [[unlikely]]
    block->setBound(bytes);
  hasNewBounds = true;
  block->capturedBefore = order.capturedOperations();
  return block->address;
}

void *Allocator::tryAllocate(int device, size_t capacity, size_t bytes,
                             MemoryKind kind, bool isChecked) {
  void *address = nullptr;
  try {
    address = driver.allocate(device, capacity, kind);
  } catch (const DriverError &error) {
    if (error.failure == Failure::OutOfMemory)
      return nullptr;
    throw;
  }
  const std::lock_guard lock(mutex);
  busy.push_back({address, device, kind, capacity, bytes,
                  order.capturedOperations(), isChecked});
  hasNewBounds |= !isChecked;
  // The host may have freed an earlier block here through the driver.
  const auto [entry, isNew] = byAddress.try_emplace(address);
  if (!isNew && entry->second->requested != 0)
    busy.erase(entry->second);
  entry->second = std::prev(busy.end());
  return address;
}

void Allocator::takeBack(const std::vector<void *> &addresses) {
  const std::lock_guard lock(mutex);
  for (const void *address : addresses)
    putInCache(byAddress.at(address));
}

void *Allocator::tidyAndAllocate(int device, size_t bytes, MemoryKind kind) {
  std::unique_lock lock(mutex);
  const size_t limit = limitOf(device);
  const bool isMiss = !findReady(device, bytes, kind);
  hasReleased.store(false);
  lock.unlock();
  takeBack(quarantine.collect(limit, isMiss));
  void *reused = reuse(device, bytes, kind);
  // The driver's free waits for the device, which an allocation should not.
  const bool isIdle = order.pending.isEmpty();
  bool isTidy = quarantine.isEmpty();
  lock.lock();
  for (int each = 0; each < devices.count(); ++each) {
    if (caches[each].bytes == 0)
      continue;
    const size_t kept = isCaching() ? limitOf(each) : 0;
    if (isIdle || caches[each].bytes > 2 * limitOf(each))
      shrink(each, kept, lock);
    isTidy &= caches[each].bytes <= kept;
  }
  lock.unlock();
  if (!isTidy)
    hasReleased.store(true);
  if (reused)
    return reused;

  const bool isChecked = isChecking();
  const size_t capacity = isChecked ? bytes : sizeClass(bytes);
  if (void *address = tryAllocate(device, capacity, bytes, kind, isChecked))
    return address;
  trim();
  if (void *address = tryAllocate(device, capacity, bytes, kind, isChecked))
    return address;
  return tryAllocate(device, bytes, bytes, kind, isChecked);
}

void *Allocator::allocate(int device, size_t bytes, MemoryKind kind) {
  if (bytes == 0)
    return nullptr;
  // A release cannot give memory to the driver. So that it does not stay for
  // ever in a program whose allocations all hit, some take the long way.
  constexpr unsigned tidyEvery = 16;
  const bool isTidyingDue =
      hasReleased.load() && ++sinceRelease % tidyEvery == 0;
  if (void *address = isTidyingDue ? nullptr : reuse(device, bytes, kind))
    return address;
  if (void *address =
          withErrorContext([&] { return tidyAndAllocate(device, bytes, kind); },
                           "allocation of ", bytes, " bytes"))
    return address;
  const DeviceInfo &info = devices.open(device);
  fail("out of memory: allocation of ", bytes, " bytes failed; ", info.label,
       " has ", info.memoryBytes, " bytes, and this program holds ",
       inUse(device).bytes);
}

/// Frees a block of `busy` in the driver. The block leaves the table first,
/// since the driver may give its address to another thread at once. After a
/// failure it is in the cache.
void Allocator::giveToDriver(Blocks::iterator block,
                             std::unique_lock<std::mutex> &lock) {
  void *const address = block->address;
  byAddress.erase(address);
  lock.unlock();
  try {
    withErrorContext([&] { order.freeInDriver(block->device, address); },
                     "free of ", address);
  } catch (const DriverError &) {
    lock.lock();
    byAddress.emplace(address, block);
    putInCache(block);
    throw;
  }
  lock.lock();
  busy.erase(block);
}

size_t Allocator::shrink(int device, size_t limit,
                         std::unique_lock<std::mutex> &lock) {
  Cache &cache = caches[device];
  size_t freed = 0;
  while (cache.bytes > limit) {
    const auto oldest = cache.idle.begin();
    auto &lists = cache.ready[static_cast<size_t>(oldest->kind)];
    const auto ready = lists.find(oldest->readyKey());
    ready->second.pop_front();
    if (ready->second.empty())
      lists.erase(ready);
    busy.splice(busy.end(), cache.idle, oldest);
    cache.bytes -= oldest->capacity;
    freed += oldest->capacity;
    giveToDriver(oldest, lock);
  }
  return freed;
}

Allocator::Blocks::iterator Allocator::markFreed(Blocks::iterator block) {
  if (std::exchange(block->requested, 0) == 0)
    fail("free of ", block->address, ", which is already freed");
  return block;
}

void Allocator::free(void *address, const Order::DeviceSource &device) {
  std::unique_lock lock(mutex);
  const auto found = byAddress.find(address);
  if (found == byAddress.end()) {
    lock.unlock();
    return withErrorContext([&] { order.freeInDriver(device(), address); },
                            "free of ", address);
  }
  const auto block = markFreed(found->second);
  const int owner = block->device;
  const size_t limit = isCaching() ? limitOf(owner) : 0;
  // A graph's replays do not pass through us, but the driver's free waits for
  // them.
  if (block->capacity > limit || block->isChecked ||
      block->capturedBefore != order.capturedOperations())
    giveToDriver(block, lock);
  else
    putInCache(block);
  shrink(owner, limit, lock);
}

void Allocator::release(void *address, bool isLent) {
  std::unique_lock lock(mutex);
  const auto found = byAddress.find(address);
  if (found == byAddress.end())
    fail("release of ", address, ", which mgpuMemAlloc did not return");
  const auto block = markFreed(found->second);
  hasReleased.store(true);
  isLent |= block->capturedBefore != order.capturedOperations();
  if (isLent || !order.pending.isEmpty())
    quarantine.add(address, block->capacity, isLent);
  else
    putInCache(block);
}

size_t Allocator::trim() {
  takeBack(quarantine.collectAll());
  std::unique_lock lock(mutex);
  size_t freed = 0;
  for (int device = 0; device < devices.count(); ++device)
    freed += shrink(device, 0, lock);
  return freed;
}

bool Allocator::checkRange(const void *start, size_t bytes,
                           const char *access) {
  const std::lock_guard lock(mutex);
  const auto after = byAddress.upper_bound(start);
  if (after == byAddress.begin())
    return false;
  const Block &block = *std::prev(after)->second;
  const size_t offset = reinterpret_cast<uintptr_t>(start) -
                        reinterpret_cast<uintptr_t>(block.address);
  if (offset >= block.capacity)
    return false;
  if (block.requested == 0)
    fail(access, ' ', start, ", which is already freed");
  if (offset > block.requested || bytes > block.requested - offset)
    fail(access, ' ', start, " covers ", bytes, " bytes from offset ", offset,
         " of an allocation of ", block.requested, " bytes");
  return block.kind == MemoryKind::Device;
}

std::optional<std::pair<int, MemoryKind>> Allocator::find(const void *address) {
  const std::lock_guard lock(mutex);
  const auto found = byAddress.find(address);
  if (found == byAddress.end())
    return std::nullopt;
  return std::pair(found->second->device, found->second->kind);
}

Allocator::Usage Allocator::inUse(std::optional<int> device) {
  const std::lock_guard lock(mutex);
  Usage usage;
  for (const Block &block : busy) {
    if (device && block.device != *device)
      continue;
    usage.blocks += block.requested != 0;
    usage.bytes += block.requested;
  }
  return usage;
}

Allocator::Usage Allocator::checkedInUse() {
  const std::lock_guard lock(mutex);
  Usage usage;
  for (const Block &block : busy) {
    if (!block.isChecked)
      continue;
    usage.blocks += block.requested != 0;
    usage.bytes += block.requested;
  }
  return usage;
}

} // namespace gantry::gpu
