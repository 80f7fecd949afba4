// A gpu.binary and its kernels: what the program's module and function handles
// point to.

#ifndef GANTRY_RUNTIME_GPU_MODULE_H
#define GANTRY_RUNTIME_GPU_MODULE_H

#include "runtime/gpu/Devices.h"
#include "runtime/gpu/InsertOnlyTable.h"

#include <deque>

namespace gantry::gpu {

class Module;

struct Kernel {
  /// The kernel on one device.
  struct Placed {
    std::atomic<bool> isReady;
    KernelInfo info;
    /// Only ever raised, so that threads cannot lower it under each other.
    std::atomic<int64_t> sharedLimit;
  };

  Kernel(Module &module, const std::string &name, int deviceCount)
      : module(module), name(name), placed(deviceCount) {}

  Module &module;
  /// Valid until the process ends.
  const std::string &name;
  std::vector<Placed> placed;
  /// For the launches that do not say; asked of the driver at the first.
  static constexpr int64_t kNotAsked = INT64_MIN;
  std::atomic<int64_t> paramCount = kNotAsked;
};

/// It is loaded on a device when first needed there, since MLIR loads modules
/// before main can choose one. Thread-safe, and a kernel seen before costs no
/// lock and no driver call.
class Module {
public:
  /// Copies the image and loads it on `device`. `optLevel` marks assembly text.
  Module(Driver &driver, Devices &devices, int device, std::string_view image,
         std::optional<int> optLevel);

  Kernel &kernel(int device, const char *name);

  /// A binary for another chip is no error until its kernel is needed there.
  void tryLoadOn(int device);

  Kernel::Placed &place(Kernel &kernel, int device) {
    Kernel::Placed &placed = kernel.placed[device];
    if (!placed.isReady.load(std::memory_order_acquire))
      placeOnce(kernel, device);
    return placed;
  }

  void raiseSharedLimit(Kernel::Placed &placed, int device, int64_t bytes);

  /// No kernel of the module may be pending, or be launched later.
  void unload();

  /// Whether a further load of the image could not tell this from a fresh one.
  bool isReusable() const { return reusable; }

  const std::string image;
  const std::optional<int> optLevel;

private:
  void *loadedOn(int device);
  void placeOnce(Kernel &kernel, int device);
  KernelInfo lookUp(int device, const char *name);
  static void fill(Kernel::Placed &placed, const KernelInfo &info);

  Driver &driver;
  Devices &devices;
  const int firstDevice;
  bool reusable = false;

  std::mutex mutex;
  std::vector<void *> loaded;
  std::deque<Kernel> kernels;
  InsertOnlyTable<Kernel> byName;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_MODULE_H
