// The copies of tensor maps in device memory, which no program ever frees.

#ifndef GANTRY_RUNTIME_GPU_TENSORMAPCACHE_H
#define GANTRY_RUNTIME_GPU_TENSORMAPCACHE_H

#include "runtime/gpu/Devices.h"
#include "runtime/gpu/TensorMap.h"
#include "runtime/gpu/WorkTracker.h"

#include <map>
#include <unordered_map>

namespace gantry::gpu {

/// A map is used by asking for it, or by passing it to a kernel. One that a
/// whole generation has not used is dropped, and its memory is reused when all
/// the work then pending has finished. Thread-safe.
class TensorMapCache {
public:
  /// How many different maps of a device are used in a generation.
  static constexpr size_t kGenerationMaps = 16384;

  TensorMapCache(Driver &driver, Devices &devices, WorkTracker &tracker);

  /// Writes the driver's form of a map to host memory.
  void encode(int device, const TensorMap &map, void *place);

  /// The address of the map on the device. It is usable on every stream.
  void *find(int device, const TensorMap &map);

  /// Call it before the launch is submitted.
  void noteLaunch(int device, const Launch &launch) {
    if (hasOldMaps.load(std::memory_order_relaxed)) [[unlikely]]
      renewArguments(caches[device], launch);
  }

private:
  struct Entry {
    void *address;
    uint64_t generation;
  };

  struct Cache {
    std::mutex mutex;
    std::map<TensorMap, Entry> entries;
    std::unordered_map<void *, Entry *> byAddress;
    uint64_t generation = 1;
    size_t usedInGeneration = 0;
    /// A launch's arguments could not be read, so any map may be in use.
    bool keepsAll = false;

    std::vector<void *> vacant;
    /// These are vacant once `droppedAt` has passed.
    std::vector<void *> dropped;
    Epoch droppedAt = 0;
    /// For the uploads alone, so that they wait for no kernel.
    void *stream = nullptr;

    void renew(Entry &entry);
  };

  static void renewArguments(Cache &cache, const Launch &launch);
  void reclaim(Cache &cache);
  void beginGeneration(Cache &cache);
  void *add(Cache &cache, int device, const TensorMap &map);

  Driver &driver;
  Devices &devices;
  WorkTracker &tracker;
  std::vector<Cache> caches;
  /// Until then, all maps are of the current generation.
  std::atomic<bool> hasOldMaps = false;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_TENSORMAPCACHE_H
