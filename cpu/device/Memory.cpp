// The table of regions.

#include "cpu/device/Memory.h"

#include <algorithm>

namespace gantry::cpu {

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
  if (bytes > capacity - used[device])
    return nullptr;
  Mapping pages(bytes);
  char *start = pages.data();
  // Host memory that was unmapped while still registered. A GPU's addresses are
  // apart from the host's, so there it could not be in the way.
  while (const Region *stale = overlapping(start, bytes))
    regions.erase(stale->start);
  regions.emplace(start, Entry{{start, bytes, kind, device}, std::move(pages)});
  used[device] += bytes;
  return start;
}

bool Memory::addHostRange(int device, char *start, size_t bytes, Kind kind) {
  const std::lock_guard lock(mutex);
  if (overlapping(start, bytes))
    return false;
  regions.emplace(start, Entry{{start, bytes, kind, device}, {}});
  return true;
}

void Memory::remove(char *start) {
  const std::lock_guard lock(mutex);
  if (const auto node = regions.extract(start))
    used[node.mapped().region.device] -= node.mapped().pages.size();
}

std::optional<Memory::Region> Memory::find(const char *start, size_t bytes) {
  const std::lock_guard lock(mutex);
  const Region *region = overlapping(start, bytes);
  return region ? std::optional(*region) : std::nullopt;
}

size_t Memory::count(bool ofHost) {
  const std::lock_guard lock(mutex);
  return std::ranges::count_if(regions, [&](const auto &entry) {
    return entry.second.region.isHost() == ofHost;
  });
}

} // namespace gantry::cpu
