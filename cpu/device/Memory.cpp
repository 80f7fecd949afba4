// Maintains the table of regions, and tells the checker of each change to it,
// since a checked program may use memory that an unchecked one has made.

#include "cpu/device/Memory.h"

#include "cpu/exec/check/Buffers.h"
#include "cpu/exec/check/CheckedRun.h"
#include "runtime/support/process/Checking.h"

#include <algorithm>

namespace gantry::cpu {
namespace {

check::Extent::Kind checkedKind(Memory::Kind kind) {
  using enum check::Extent::Kind;
  // The host reads and writes pinned memory unseen, as it does managed memory.
  constexpr check::Extent::Kind kinds[] = {Device, Managed, Managed, Registered,
                                           RegisteredReadOnly};
  return kinds[static_cast<int>(kind)];
}

} // namespace

const Memory::Region *Memory::overlapping(const char *start,
                                          size_t bytes) const {
  const auto after = regions.upper_bound(start);
  if (after != regions.begin()) {
    const Region &before = std::prev(after)->second.region;
    if (start < before.start + before.bytes)
      return &before;
  }
  if (after != regions.end() &&
      static_cast<size_t>(after->first - start) < bytes)
    return &after->second.region;
  return nullptr;
}

void *Memory::allocate(int device, size_t bytes, Kind kind) {
  const std::lock_guard lock(mutex);
  const bool isOnDevice = kind != Kind::Pinned;
  if (bytes > (isOnDevice ? capacity - used[device] : physicalMemoryBytes()))
    return nullptr;
  Mapping pages = isChecking() ? Mapping() : Mapping(bytes);
  char *start = pages.data();
  if (start)
    check::addBuffer({start, bytes, checkedKind(kind), device});
  else
    start = check::allocate(bytes, checkedKind(kind), device);
  // Forget host ranges that were unmapped while still registered. On a GPU they
  // could not collide with an allocation, which has addresses of its own.
  while (const Region *stale = overlapping(start, bytes))
    regions.erase(stale->start);
  regions.emplace(start, Entry{{start, bytes, kind, device, ++lastSerial},
                               std::move(pages)});
  if (isOnDevice)
    used[device] += bytes;
  return start;
}

bool Memory::addHostRange(int device, char *start, size_t bytes, Kind kind) {
  const std::lock_guard lock(mutex);
  if (overlapping(start, bytes))
    return false;
  regions.emplace(start, Entry{{start, bytes, kind, device}, {}});
  check::addBuffer({start, bytes, checkedKind(kind), device});
  return true;
}

void Memory::remove(char *start) {
  const std::lock_guard lock(mutex);
  const auto node = regions.extract(start);
  if (!node)
    return;
  const Region &region = node.mapped().region;
  if (region.isOnDevice())
    used[region.device] -= region.bytes;
  if (region.isRegistered() || !isChecking())
    return check::removeBuffer(start);
  check::checkFree(start);
  check::removeBuffer(start, std::move(node.mapped().pages));
}

std::optional<Memory::Region> Memory::find(const char *start, size_t bytes) {
  const std::lock_guard lock(mutex);
  const Region *region = overlapping(start, bytes);
  return region ? std::optional(*region) : std::nullopt;
}

size_t Memory::count(bool ofRegistered) {
  const std::lock_guard lock(mutex);
  return std::ranges::count_if(regions, [&](const auto &entry) {
    return entry.second.region.isRegistered() == ofRegistered;
  });
}

size_t Memory::freeBytes(int device) {
  const std::lock_guard lock(mutex);
  return capacity - used[device];
}

Memory::Entry *Memory::allocationAt(const char *address) {
  const Region *region = overlapping(address, 1);
  return region && region->isOnDevice() ? &regions.at(region->start) : nullptr;
}

void Memory::cacheTensorMap(const char *address, std::span<char> map) {
  const std::lock_guard lock(mutex);
  if (Entry *entry = allocationAt(address))
    std::ranges::copy(
        entry->tensorMaps.try_emplace(address, map.begin(), map.end())
            .first->second,
        map.begin());
}

void Memory::evictTensorMap(const char *address) {
  const std::lock_guard lock(mutex);
  if (Entry *entry = allocationAt(address))
    entry->tensorMaps.erase(address);
}

} // namespace gantry::cpu
