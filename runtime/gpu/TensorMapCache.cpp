// Generations of tensor maps, and their slots in device memory.

#include "runtime/gpu/TensorMapCache.h"

#include "runtime/gpu/AddressHull.h"
#include "runtime/gpu/Requests.h"
#include "runtime/support/Settings.h"

namespace gantry::gpu {
namespace {

constexpr size_t kSlotsInAllocation = 512;

} // namespace

TensorMapCache::TensorMapCache(Driver &driver, Devices &devices,
                               WorkTracker &tracker)
    : driver(driver), devices(devices), tracker(tracker),
      caches(devices.count()) {}

void TensorMapCache::encode(int device, const TensorMap &map, void *place) {
  const DeviceInfo &info = devices.open(device);
  if (!info.hasTensorMaps)
    fail("cannot make a tensor map: ", info.label, " is ", info.chip,
         "; tensor maps need sm_90 or later");
  describing([&] { driver.encodeTensorMap(device, map, place); },
             "making a tensor map");
}

void TensorMapCache::Cache::renew(Entry &entry) {
  usedInGeneration += entry.generation != generation;
  entry.generation = generation;
}

void TensorMapCache::renewArguments(Cache &cache, const Launch &launch) {
  const std::lock_guard lock(cache.mutex);
  cache.keepsAll |= launch.paramCount == kUnknownCount || launch.extra;
  for (int64_t i = 0; launch.params && i < launch.paramCount; ++i)
    if (const auto found = cache.byAddress.find(
            reinterpret_cast<void *>(argumentAsAddress(launch.params[i])));
        found != cache.byAddress.end())
      cache.renew(*found->second);
}

void TensorMapCache::reclaim(Cache &cache) {
  if (cache.dropped.empty() || tracker.poll() < cache.droppedAt)
    return;
  cache.vacant.insert(cache.vacant.end(), cache.dropped.begin(),
                      cache.dropped.end());
  cache.dropped.clear();
}

void TensorMapCache::beginGeneration(Cache &cache) {
  hasOldMaps.store(true);
  cache.droppedAt = tracker.mark();
  std::erase_if(cache.entries, [&](const auto &item) {
    const Entry &entry = item.second;
    if (entry.generation == cache.generation)
      return false;
    cache.dropped.push_back(entry.address);
    cache.byAddress.erase(entry.address);
    return true;
  });
  ++cache.generation;
  cache.usedInGeneration = 0;
}

void *TensorMapCache::add(Cache &cache, int device, const TensorMap &map) {
  alignas(TensorMap::kBytes) char encoded[TensorMap::kBytes] = {};
  encode(device, map, encoded);
  const auto upload = [&] {
    if (!cache.stream)
      cache.stream = driver.createStream(device);
    if (cache.vacant.empty())
      reclaim(cache);
    if (cache.vacant.empty()) {
      auto *slots = static_cast<char *>(driver.allocate(
          device, kSlotsInAllocation * sizeof encoded, MemoryKind::Device));
      for (size_t i = kSlotsInAllocation; i-- > 0;)
        cache.vacant.push_back(slots + i * sizeof encoded);
    }
    announce(Request::Submit, cache.stream);
    driver.copy(device, cache.vacant.back(), encoded, sizeof encoded,
                cache.stream);
    driver.synchronizeStream(device, cache.stream);
  };
  describing(upload, "copying a tensor map to the device");
  Entry &entry = cache.entries[map] = {cache.vacant.back(), 0};
  cache.vacant.pop_back();
  cache.byAddress[entry.address] = &entry;
  cache.renew(entry);
  return entry.address;
}

void *TensorMapCache::find(int device, const TensorMap &map) {
  Cache &cache = caches[device];
  for (;;) {
    std::unique_lock lock(cache.mutex);
    if (const auto found = cache.entries.find(map);
        found != cache.entries.end()) {
      cache.renew(found->second);
      return found->second.address;
    }
    // LLVM's wrapper keeps every map.
    if (cache.usedInGeneration < kGenerationMaps || cache.keepsAll ||
        settings().compat)
      return add(cache, device, map);
    reclaim(cache);
    if (cache.dropped.empty()) {
      beginGeneration(cache);
    } else { // Some work has been pending for a whole generation.
      lock.unlock();
      tracker.waitForAll();
    }
  }
}

} // namespace gantry::gpu
