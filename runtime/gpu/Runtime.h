// The parts of the GPU core, and the operations that span several of them.

#ifndef GANTRY_RUNTIME_GPU_RUNTIME_H
#define GANTRY_RUNTIME_GPU_RUNTIME_H

#include "runtime/gpu/AddressHull.h"
#include "runtime/gpu/Allocator.h"
#include "runtime/gpu/Counts.h"
#include "runtime/gpu/HostRegistry.h"
#include "runtime/gpu/ModuleCache.h"
#include "runtime/gpu/TensorMapCache.h"
#include "runtime/gpu/Timeline.h"
#include "runtime/gpu/TransferLog.h"

#include <span>

namespace gantry::gpu {

/// One for the library. Making it has no effect on the driver.
struct Runtime {
  explicit Runtime(std::unique_ptr<Driver> opened);

  const std::unique_ptr<Driver> driver;
  Devices devices;
  WorkTracker tracker;
  Streams streams;
  Allocator allocator;
  HostRegistry hostRegistry;
  ModuleCache modules;
  TensorMapCache tensorMaps;
  Timeline timeline;
  /// What each thread starts on, if GANTRY_GPU says.
  const std::optional<int> firstDevice;
  /// The two kinds of memory that kernels and the host share.
  AddressHull registered, managed;
};

/// One host thread's view of the runtime.
class Caller {
public:
  explicit Caller(Runtime &runtime);
  ~Caller();

  /// The thread's device, opened if need be.
  int device() {
    runtime.devices.open(runtime.streams.defaultDevice(local));
    return local.device;
  }
  void setDevice(int ordinal);

  /// The argument for the calls of Streams.
  Streams::Local &streamState() {
    runtime.devices.open(local.device);
    return local;
  }

  Module &loadBinary(const void *image, size_t bytes);
  Module &loadText(const char *text, int optLevel);
  void unload(Module *module);
  Kernel &findKernel(Module *module, const char *name);
  void launch(Kernel *kernel, const Launch &launch, void *stream);
  /// For a launch whose paramCount is not known.
  void launchUncounted(Kernel *kernel, Launch request, void *stream);
  void *placeTensorMap(const TensorMap &map);
  /// Runs `call`, in which a vendor's library queues kernels on `stream`, and
  /// tracks them as a launch. `name` must last; `written` is their result.
  void callLibrary(const char *name, StreamRef stream, void *written,
                   const std::function<void()> &call);

  void *allocate(size_t bytes, MemoryKind kind, void *stream);
  void free(void *address, void *stream);
  void copy(void *to, const void *from, size_t bytes, void *stream);
  void fill(void *to, uint32_t bits, size_t elementBytes, size_t elements,
            void *stream);
  void registerHost(HostRange range);
  void unregisterHost(void *start);

  Runtime &runtime;

private:
  void moveTo(int ordinal);
  template <typename Issue>
  void issueKernel(const char *name, StreamRef stream,
                   std::span<void *const> params, Issue issue);
  void submit(Kernel &kernel, Kernel::Placed &placed, const Launch &launch,
              StreamRef stream);

  Module &noteLoaded(Module &module);
  void waitWithin(std::chrono::milliseconds patience, StreamRef stream);

  Counts &counts = Counts::acquire();
  Streams::Local local;
  TransferLog transfers;
  bool registeredSinceLoad = false;
};

/// How long the end of a program waits for work that nothing has waited for.
inline constexpr std::chrono::seconds kExitPatience(10);

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_RUNTIME_H
