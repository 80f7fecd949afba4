// Defines the core's records of a loaded gpu.binary and its kernels, which
// stand behind the driver's module and function handles.

#ifndef GANTRY_RUNTIME_GPU_MODULE_MODULE_H
#define GANTRY_RUNTIME_GPU_MODULE_MODULE_H

#include "runtime/gpu/driver/Devices.h"
#include "runtime/gpu/driver/HandleMap.h"

#include <cstring>
#include <deque>

namespace gantry::gpu {

class Module;

/// Returns a copy of a kernel's name that lasts until the process ends, since a
/// fault may be reported after the kernel's module has gone.
const std::string &internName(const char *name);

/// Records one kernel. Its Module owns it.
struct Kernel {
  /// Holds the kernel's state on one device. `info` is valid once `isReady` is
  /// set.
  struct OnDevice {
    std::atomic<bool> isReady;
    KernelInfo info;
    /// A launch may ask for this much dynamic shared memory with no further
    /// check or driver call. It is only ever raised, so that one thread cannot
    /// lower it under another.
    std::atomic<int64_t> sharedLimit;
  };

  Kernel(Module &module, const std::string &name, int deviceCount)
      : module(module), name(name), onDevice(deviceCount) {}

  Module &module;
  /// The name is valid until the process ends.
  const std::string &name;
  std::vector<OnDevice> onDevice;
  /// The handle that the program holds, which is the driver's on the module's
  /// first device.
  void *handle = nullptr;
};

/// Records one gpu.binary. It is loaded on each device when first needed there,
/// since MLIR loads modules before main can choose a device. Any thread may use
/// it, and a kernel that was seen before costs no lock and no driver call.
class Module {
public:
  /// Copies the image and loads it on `device`. `optLevel` is given only for
  /// assembly text. Each kernel that is looked up will be entered in
  /// `functions`.
  Module(Driver &driver, Devices &devices, HandleMap<Kernel> &functions,
         int device, std::string_view image, std::optional<int> optLevel);

  /// Returns the handle that the program holds, which is the driver's on the
  /// first device.
  void *handle() const { return firstHandle; }

  /// Returns the kernel of this name, or throws an Error. MLIR asks before each
  /// launch, with the same constant string each time, so the string's address
  /// is the key of a small cache.
  Kernel &kernel(const char *name) {
    std::atomic<Kernel *> &hint =
        byNameAddress[reinterpret_cast<uintptr_t>(name) % byNameAddress.size()];
    Kernel *found = hint.load(std::memory_order_acquire);
    if (!found || std::strcmp(found->name.c_str(), name) != 0) [[unlikely]]
      hint.store(found = &findOrAdd(name), std::memory_order_release);
    return *found;
  }

  /// Loads the module on a device if it can. A binary for another chip is no
  /// error until one of its kernels is needed there.
  void tryLoadOn(int device);

  /// Returns the kernel's state on a device, and loads the module there if need
  /// be.
  Kernel::OnDevice &resolveOn(Kernel &kernel, int device) {
    Kernel::OnDevice &onDevice = kernel.onDevice[device];
    if (!onDevice.isReady.load(std::memory_order_acquire))
      resolveOnce(kernel, device);
    return onDevice;
  }

  /// Lets the kernel have this much dynamic shared memory on a device. Throws
  /// an Error if that would overlap the kernel's static shared memory.
  void raiseSharedLimit(Kernel &kernel, int device, int64_t bytes);

  /// Unloads the module from every device. None of its kernels may be pending,
  /// or be launched later.
  void unload();

  /// Returns whether the module can serve a later load of the same image. It
  /// must have no mutable globals, and its code on every device must be checked
  /// exactly if `isChecked` is set.
  bool isReusable() const { return reusable && !isMixed.load(); }

  const std::string image;
  const std::optional<int> optLevel;
  /// Whether checked code loaded it. If so, the CPU device has instrumented its
  /// kernels.
  const bool isChecked;
  /// Whether a graph holds one of the module's kernels, and so may run it at
  /// any time.
  std::atomic<bool> isInGraph = false;

private:
  Kernel &findOrAdd(const char *name);
  void *loadedOn(int device);
  void resolveOnce(Kernel &kernel, int device);
  KernelInfo lookUp(int device, const char *name);
  static void fill(Kernel::OnDevice &onDevice, const KernelInfo &info);

  Driver &driver;
  Devices &devices;
  HandleMap<Kernel> &functions;
  const int firstDevice;
  void *firstHandle = nullptr;
  bool reusable = false;
  std::atomic<bool> isMixed = false;

  std::mutex mutex;
  std::vector<void *> loaded;
  std::deque<Kernel> kernels;
  InsertOnlyTable<Kernel> byName;
  /// A direct-mapped cache for kernel(). Its size is prime, since the addresses
  /// are aligned.
  std::array<std::atomic<Kernel *>, 31> byNameAddress = {};
};

/// Returns the function of this name in any module of the driver's, whether or
/// not the core loaded it. Throws an Error if there is none.
void *findFunction(Driver &driver, int device, void *module, const char *name,
                   std::string_view image = {});

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_MODULE_MODULE_H
