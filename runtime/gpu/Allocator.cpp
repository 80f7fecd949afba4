// Size classes, delayed reuse, and what happens when memory runs out.

#include "runtime/gpu/Allocator.h"

#include "runtime/support/Settings.h"

#include <bit>
#include <utility>

namespace gantry::gpu {
namespace {

/// The cache may hold this fraction of a device's memory. The rest stays free
/// for other libraries and processes, which cannot make us trim.
constexpr size_t kCacheDivisor = 4;

/// A checked run leaves the driver able to see overruns and stale pointers.
bool isCaching() { return !settings().check; }

} // namespace

size_t sizeClass(size_t bytes) {
  const size_t step =
      std::clamp<size_t>(std::bit_floor(bytes) / 8, 512, 2 << 20);
  // The largest sizes would wrap around; no device has that much.
  return std::max(bytes, (bytes + step - 1) & ~(step - 1));
}

Allocator::Allocator(Driver &driver, Devices &devices, WorkTracker &tracker)
    : driver(driver), devices(devices), tracker(tracker),
      caches(devices.count()) {}

std::vector<Allocator::Block *> &
Allocator::readyList(int device, MemoryKind kind, size_t capacity) {
  return caches[device].ready[static_cast<size_t>(kind)][capacity];
}

void Allocator::promote(Epoch passed) {
  for (; !waiting.empty() && waiting.front().first <= passed;
       waiting.pop_front()) {
    Block &block = *waiting.front().second;
    readyList(block.device, block.kind, block.capacity).push_back(&block);
  }
}

void *Allocator::reuse(int device, size_t bytes, MemoryKind kind) {
  const std::lock_guard lock(mutex);
  std::vector<Block *> &ready = readyList(device, kind, sizeClass(bytes));
  if (ready.empty() && !waiting.empty())
    promote(tracker.poll());
  if (ready.empty())
    return nullptr;
  Block &block = *ready.back();
  ready.pop_back();
  caches[device].bytes -= block.capacity;
  block.requested = bytes;
  return block.address;
}

void *Allocator::tryAllocate(int device, size_t capacity, size_t bytes,
                             MemoryKind kind) {
  void *address = nullptr;
  try {
    address = driver.allocate(device, capacity, kind);
  } catch (const DriverError &error) {
    if (error.failure == Failure::OutOfMemory)
      return nullptr;
    throw;
  }
  const std::lock_guard lock(mutex);
  blocks.insert_or_assign(address,
                          Block{address, device, kind, capacity, bytes});
  return address;
}

void *Allocator::allocate(int device, size_t bytes, MemoryKind kind) {
  if (bytes == 0)
    return nullptr;
  const auto attempt = [&]() -> void * {
    if (void *address = isCaching() ? reuse(device, bytes, kind) : nullptr)
      return address;
    const size_t capacity = isCaching() ? sizeClass(bytes) : bytes;
    if (void *address = tryAllocate(device, capacity, bytes, kind))
      return address;
    trim(device);
    if (void *address = tryAllocate(device, capacity, bytes, kind))
      return address;
    return tryAllocate(device, bytes, bytes, kind);
  };
  if (void *address = describing(attempt, "allocation of ", bytes, " bytes"))
    return address;
  const DeviceInfo &info = devices.open(device);
  fail("out of memory: allocation of ", bytes, " bytes failed; ", info.label,
       " has ", info.memoryBytes, " bytes, and this program holds ",
       inUse(device).bytes);
}

void Allocator::freeUncached(int device, void *address) {
  tracker.waitForAll();
  {
    const std::lock_guard lock(mutex);
    if (const auto node = blocks.extract(address))
      device = node.mapped().device;
  }
  describing([&] { driver.free(device, address); }, "free of ", address);
}

void Allocator::free(int device, void *address) {
  std::unique_lock lock(mutex);
  const auto found = blocks.find(address);
  if (found == blocks.end() || !isCaching()) {
    lock.unlock();
    return freeUncached(device, address);
  }
  Block &block = found->second;
  if (std::exchange(block.requested, 0) == 0)
    fail("free of ", address, ", which is already freed");
  // Before any driver call, so that a failure does not lose the block.
  waiting.emplace_back(tracker.mark(), &block);
  promote(tracker.passed());
  device = block.device;
  caches[device].bytes += block.capacity;
  const bool overLimit =
      caches[device].bytes > devices.open(device).memoryBytes / kCacheDivisor;
  lock.unlock();

  if (overLimit)
    trim(device);
  else if (settings().compat)
    tracker.waitForAll();
  else
    tracker.waitForForeignStreams();
}

/// Takes one ready block out of the table, if there is one.
Allocator::Blocks::node_type Allocator::extractReady(int device) {
  const std::lock_guard lock(mutex);
  promote(tracker.passed());
  for (auto &lists : caches[device].ready) {
    while (!lists.empty() && lists.begin()->second.empty())
      lists.erase(lists.begin());
    if (lists.empty())
      continue;
    const Block &block = *lists.begin()->second.back();
    lists.begin()->second.pop_back();
    caches[device].bytes -= block.capacity;
    return blocks.extract(block.address);
  }
  return {};
}

void Allocator::trim(int device) {
  {
    const std::lock_guard lock(mutex);
    if (caches[device].bytes == 0)
      return;
  }
  tracker.waitForAll();
  while (Blocks::node_type node = extractReady(device)) {
    try {
      driver.free(device, node.mapped().address);
    } catch (const DriverError &) {
      const std::lock_guard lock(mutex);
      Block &kept = blocks.insert(std::move(node)).position->second;
      readyList(device, kept.kind, kept.capacity).push_back(&kept);
      caches[device].bytes += kept.capacity;
      throw;
    }
  }
}

bool Allocator::checkRange(const void *start, size_t bytes,
                           const char *access) {
  const std::lock_guard lock(mutex);
  const auto after = blocks.upper_bound(start);
  if (after == blocks.begin())
    return false;
  const Block &block = std::prev(after)->second;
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
  const auto found = blocks.find(address);
  if (found == blocks.end())
    return std::nullopt;
  return std::pair(found->second.device, found->second.kind);
}

Allocator::Usage Allocator::inUse(std::optional<int> device) {
  const std::lock_guard lock(mutex);
  Usage usage;
  for (const auto &[address, block] : blocks) {
    if (device && block.device != *device)
      continue;
    usage.blocks += block.requested != 0;
    usage.bytes += block.requested;
  }
  return usage;
}

} // namespace gantry::gpu
