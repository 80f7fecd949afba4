// Keeps modules loaded between uses. MLIR 19 and 20 reload at every launch.

#ifndef GANTRY_RUNTIME_GPU_MODULECACHE_H
#define GANTRY_RUNTIME_GPU_MODULECACHE_H

#include "runtime/gpu/Module.h"
#include "runtime/gpu/WorkTracker.h"

namespace gantry::gpu {

/// Modules are matched by content; the address only says which to try first.
/// One with mutable globals is never shared, so each load sees fresh ones.
/// Thread-safe, and but for spreadTo it loads and unloads with no lock held.
class ModuleCache {
public:
  /// Asked only for a module that is not cached, as that may cost a driver
  /// call.
  using DeviceSource = std::function<int()>;

  /// Limits on the modules that no one has loaded.
  static constexpr size_t kMaxIdleModules = 128;
  static constexpr size_t kMaxIdleBytes = size_t{256} << 20;

  ModuleCache(Driver &driver, Devices &devices, WorkTracker &tracker)
      : driver(driver), devices(devices), tracker(tracker),
        isSpread(devices.count()) {}

  Module &loadBinary(const DeviceSource &device, std::string_view image);
  Module &loadText(const DeviceSource &device, const char *text, int optLevel);

  /// Loads on a device the modules that are in use, as they were on the first
  /// device before main. A load at the first launch could wait for a running
  /// kernel that is waiting for that launch.
  void spreadTo(int device);

  /// Its kernels may still be pending.
  void unload(Module *module);

  /// The loads that have had no unload.
  size_t countHeld();

private:
  struct Entry {
    std::unique_ptr<Module> module;
    const void *source;
    size_t users;
    /// When it was last unloaded.
    uint64_t time = 0;
  };

  template <typename Matches>
  Module *reuse(const void *source, Matches matches);
  Module &add(int device, std::string_view image, std::optional<int> optLevel);
  void evictOldest();
  void unloadRetired();

  Driver &driver;
  Devices &devices;
  WorkTracker &tracker;

  std::mutex mutex;
  std::vector<Entry> entries;
  /// By device: whether spreadTo has seen every module that is in use.
  std::vector<bool> isSpread;
  size_t idleModules = 0, idleBytes = 0;
  uint64_t clock = 0;
  /// Out of the cache, but still loaded.
  std::vector<std::unique_ptr<Module>> retired;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_MODULECACHE_H
