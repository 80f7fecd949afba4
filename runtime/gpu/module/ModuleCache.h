// Keeps modules loaded after the program has unloaded them, because code from
// MLIR 19 and 20 loads and unloads its module around every launch.

#ifndef GANTRY_RUNTIME_GPU_MODULE_MODULECACHE_H
#define GANTRY_RUNTIME_GPU_MODULE_MODULECACHE_H

#include "runtime/gpu/module/Module.h"

#include <functional>

namespace gantry::gpu {

/// Owns every Module. Modules are matched by content, and the image's address
/// only says which to try first. Only a module that has been unloaded is handed
/// out again, since its holder may do anything to it through the driver. One
/// with mutable globals never is, so each load sees fresh ones. Idle modules
/// are evicted, the least recently used first. Checked and unchecked code never
/// share a module.
///
/// Any thread may use the cache. Except in preloadOn, it holds no lock while
/// the driver loads or unloads.
class ModuleCache {
public:
  /// Gives the device to load on. That may cost a driver call, so it is asked
  /// only for a module that is not cached.
  using DeviceSource = std::function<int()>;

  /// These limit the idle modules, which are cached but not held by the
  /// program.
  static constexpr size_t kMaxIdleModules = 128;
  static constexpr size_t kMaxIdleBytes = size_t{256} << 20;

  ModuleCache(Driver &driver, Devices &devices)
      : driver(driver), devices(devices),
        isPreloaded(2 * static_cast<size_t>(devices.count())) {}

  /// Each of these loads an image of any format, as the driver does. The
  /// image's own headers say where it ends: `bytes` is only a hint, and may be
  /// zero.
  Module &loadBinary(const DeviceSource &device, const char *image,
                     size_t bytes);
  Module &loadText(const DeviceSource &device, const char *text, int optLevel);

  /// These return null for a handle that the host program got from the driver
  /// itself.
  Module *findModule(void *handle) const { return handles.find(handle); }
  Kernel *findKernel(void *handle) const { return functions.find(handle); }

  /// Loads the modules that are in use on a further device, as they were loaded
  /// on the first one before main. A load at the first launch could deadlock,
  /// by waiting for a running kernel that is waiting for that launch. Checked
  /// code loads only checked modules, and unchecked code only the others.
  void preloadOn(int device);

  /// Takes back a module, and caches or unloads it. The caller must have waited
  /// for all pending work.
  void unload(Module &module);

  /// Returns the number of loads that have had no unload.
  size_t countHeld();

private:
  struct Entry {
    std::unique_ptr<Module> module;
    const void *source;
    bool isInUse;
    /// The value of `clock` when the module was last unloaded.
    uint64_t time = 0;
  };

  template <typename Matches>
  Module *reuse(const void *source, Matches matches);
  Module &add(int device, std::string_view image, std::optional<int> optLevel);
  Module &loadTextAs(const DeviceSource &device, const char *text,
                     std::optional<int> optLevel);
  void retire(std::vector<Entry>::iterator entry);
  void unloadRetired();

  Driver &driver;
  Devices &devices;
  HandleMap<Module> handles;
  HandleMap<Kernel> functions;

  std::mutex mutex;
  std::vector<Entry> entries;
  /// For each device, whether preloadOn has seen every unchecked module that is
  /// in use, and then the same for the checked ones.
  std::vector<bool> isPreloaded;
  size_t idleModules = 0, idleBytes = 0;
  uint64_t clock = 0;
  /// The modules that have left the cache, and are yet to be unloaded.
  std::vector<std::unique_ptr<Module>> retired;
  /// The modules that have left the cache, but stay loaded because a graph may
  /// use them.
  std::vector<std::unique_ptr<Module>> inGraphs;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_MODULE_MODULECACHE_H
