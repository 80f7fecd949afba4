// Implements launches, transfers and the other operations that involve several
// parts of the GPU core.

#include "runtime/gpu/abi/Runtime.h"

#include "runtime/gpu/module/LaunchLimits.h"
#include "runtime/gpu/trace/Labels.h"
#include "runtime/support/os/Fork.h"
#include "runtime/support/process/Checking.h"
#include "runtime/support/process/ErrorPolicy.h"

namespace gantry::gpu {
namespace {

[[gnu::cold]] void *allocateInSpan(Allocator &allocator, int device,
                                   size_t bytes, MemoryKind kind) {
  trace::Span span({"memory", kind == MemoryKind::Managed ? "allocate managed"
                                                          : "allocate"});
  span.label.with("bytes", bytes).with("device", device);
  void *address = allocator.allocate(device, bytes, kind);
  span.label.withAddress("address", address);
  return address;
}

[[gnu::cold, gnu::noinline]] void logLaunch(const std::string &name,
                                            const Launch &launch) {
  notify(concat("launch of '", name, "': grid ", join(launch.grid, "x"),
                ", block ", join(launch.block, "x"), ", ", launch.sharedBytes,
                " bytes of dynamic shared memory", describeGrouping(launch)));
}

/// Runs `wait`, and runs `otherwise` too if that throws. A wait may report a
/// kernel's fault, after which an embedder goes on, so what the program was
/// giving back must not leak.
template <typename Wait, typename Otherwise>
void waitOr(Wait wait, Otherwise otherwise) {
  try {
    wait();
  } catch (const DriverError &) {
    try {
      otherwise();
    } catch (const Error &) { // NOLINT(bugprone-empty-catch)
      // The first error is the one to report.
    }
    throw;
  }
}

} // namespace

/// Makes the thread's device current once for a whole operation on a default
/// stream. Such an operation takes several driver calls, which all need that.
class Caller::DefaultStreamScope {
public:
  DefaultStreamScope(Caller &caller, void *stream) {
    if (isDefaultStream(stream) && !caller.hasThreadDevice) [[unlikely]] {
      entered = caller.runtime.driver->enterDevice(caller.device());
      driver = caller.runtime.driver.get();
    }
  }
  DefaultStreamScope(const DefaultStreamScope &) = delete;

  ~DefaultStreamScope() {
    if (driver) [[unlikely]]
      driver->leaveDevice(entered);
  }

private:
  Driver *driver = nullptr;
  bool entered = false;
};

Runtime::Runtime(std::unique_ptr<Driver> opened)
    : driver(std::move(opened)), devices(*driver), order(*driver, devices),
      allocator(*driver, devices, order), hostRegistry(*driver, order.pending),
      modules(*driver, devices), timeline(*driver, order.streams),
      firstDevice(chosenDevice(devices.count())) {}

Caller::Caller(Runtime &runtime)
    : runtime(runtime), local(runtime.devices.count()) {
  if (runtime.firstDevice)
    moveTo(*runtime.firstDevice);
}

Caller::~Caller() {
  counts.release();
  if (!ForkWatch::inChild()) // A thread of the parent may hold the locks.
    runtime.order.retire(local);
}

void Caller::open(int ordinal) {
  runtime.devices.open(ordinal);
  runtime.modules.preloadOn(ordinal);
}

void Caller::moveTo(int ordinal) {
  if (hasThreadDevice)
    runtime.driver->setThreadDevice(ordinal);
  chosen = ordinal;
}

void Caller::setDevice(int ordinal) {
  requireDevice("gpu.set_default_device", ordinal, runtime.devices.count());
  moveTo(ordinal);
  runtime.modules.preloadOn(ordinal);
}

int Caller::swapDevice(int ordinal) {
  const int earlier =
      hasThreadDevice ? runtime.driver->threadDevice()
                      : chosen.value_or(runtime.devices.count() == 1 ? 0 : -1);
  if (ordinal == -1) {
    chosen.reset();
    return earlier;
  }
  requireDevice("gantryGpuSwapDevice", ordinal, runtime.devices.count());
  moveTo(ordinal);
  // A thread may go back to a device that the process never uses.
  if (runtime.devices.isOpen(ordinal))
    runtime.modules.preloadOn(ordinal);
  return earlier;
}

int Caller::anyDevice() {
  Devices &devices = runtime.devices;
  if (chosen || devices.isOpen(0) || devices.count() == 1 || hasThreadDevice)
    return device();
  std::optional<int> ordinal = runtime.driver->hostsDevice();
  devices.forEachOpen([&](int open) { ordinal = ordinal.value_or(open); });
  devices.open(ordinal.value_or(0));
  return ordinal.value_or(0);
}

std::optional<int> Caller::intendedDevice(bool contextComesFirst) {
  Driver &driver = *runtime.driver;
  if (runtime.devices.count() == 1)
    return 0;
  if (hasThreadDevice) {
    // The driver also gives 0 for a thread that has chosen none.
    if (const int ordinal = driver.threadDevice();
        ordinal != 0 || runtime.firstDevice)
      return ordinal;
  } else {
    const std::optional<int> hosts =
        contextComesFirst || !chosen ? driver.hostsDevice() : std::nullopt;
    if (hosts || chosen)
      return hosts ? hosts : chosen;
  }
  return runtime.devices.isOpen(0) ? std::optional(0) : std::nullopt;
}

void *Caller::loadBinary(const void *image, size_t bytes) {
  if (!image)
    fail("cannot load an empty gpu.binary");
  const Module &module = runtime.modules.loadBinary(
      anyDeviceSource(), static_cast<const char *>(image), bytes);
  counts.moduleLoads.increment();
  return module.handle();
}

void *Caller::loadText(const char *text, int optLevel) {
  if (!text || *text == '\0')
    fail("cannot load an empty gpu.binary");
  const Module &module =
      runtime.modules.loadText(anyDeviceSource(), text, optLevel);
  counts.moduleLoads.increment();
  return module.handle();
}

void Caller::unload(void *module) {
  const auto giveBack = [&] {
    if (Module *own = runtime.modules.findModule(module))
      return runtime.modules.unload(*own);
    withErrorContext([&] { runtime.driver->unloadModule(anyDevice(), module); },
                     "unload of module ", module);
  };
  waitOr([&] { runtime.order.pending.waitForAll("the unload of a module"); },
         giveBack);
  giveBack();
}

void *Caller::findKernel(void *module, const char *name) {
  if (!name)
    fail("cannot look up a kernel with a null name");
  if (!module)
    fail("kernel '", name,
         "' is in a null module: either the module failed to "
         "load, or the program's global constructors have not run; call "
         "initialize() on the ExecutionEngine first");
  if (Module *own = runtime.modules.findModule(module)) [[likely]]
    return own->kernel(name).handle;
  return findFunction(*runtime.driver, anyDevice(), module, name);
}

template <typename RaiseSharedLimit>
void Caller::submit(const std::string &name, const KernelInfo &kernel,
                    const Launch &launch, const StreamRef &stream,
                    RaiseSharedLimit raise) {
  const int device = stream.state.device;
  const bool isChecked = isChecking();
  if (settings().logLaunches)
    logLaunch(name, launch);
  if (!checkLaunch(name.c_str(), launch, kernel, runtime.devices.open(device)))
    return;
  if (isChecked)
    runtime.allocator.announceBounds();
  const auto issue = [&]() __attribute__((always_inline)) {
    runtime.timeline.enqueue(
        stream, [&] { return launchLabel(name, launch); },
        [driver = runtime.driver.get(), device, handle = kernel.handle, &launch,
         native = stream.native] {
          driver->launch(device, handle, launch, native);
        });
  };
  withErrorContext(
      [&] {
        raise();
        const auto pinned = runtime.hostRegistry.keepPinned(stream.isCapturing);
        runtime.order.submitKernel(stream, name.c_str(), issue);
      },
      "launch of '", name, '\'');
  counts.launches.increment();
  if (isChecked)
    runtime.order.pace(stream);
}

/// Launches a function that the host program got from the driver itself. The
/// host may unload it at any time, so nothing about it is cached.
void Caller::launchHostsFunction(void *function, const Launch &launch,
                                 const StreamRef &stream) {
  Driver &driver = *runtime.driver;
  const int device = stream.state.device;
  const char *name = driver.kernelName(function);
  const KernelInfo kernel =
      launch.sharedBytes > 0 || launch.grouping
          ? withErrorContext(
                [&] { return driver.describeKernel(device, function); },
                "launch of function ", function)
          : KernelInfo{function, INT64_MAX, 0};
  submit(internName(name ? name : "a function of the host's"), kernel, launch,
         stream, [&] {
           if (launch.sharedBytes > kernel.dynamicSharedLimit)
             driver.raiseSharedLimit(device, function, launch.sharedBytes);
         });
}

void Caller::launch(void *function, const Launch &launch, void *stream) {
  if (!function)
    fail("launch of a null kernel: its module failed to load, or has no kernel "
         "of that name");
  const DefaultStreamScope scope(*this, stream);
  const StreamRef target = resolve(stream, Identity::MayBeUnconfirmed);
  Kernel *kernel = runtime.modules.findKernel(function);
  if (!kernel) [[unlikely]]
    return launchHostsFunction(function, launch, target);
  Module &module = kernel->module;
  Kernel::OnDevice &onDevice = module.resolveOn(*kernel, target.state.device);
  if (target.isCapturing)
    module.isInGraph.store(true);
  submit(kernel->name, onDevice.info, launch, target, [&] {
    if (launch.sharedBytes > onDevice.sharedLimit.load())
      module.raiseSharedLimit(*kernel, target.state.device, launch.sharedBytes);
  });
}

void Caller::callLibrary(const char *name, const StreamRef &stream,
                         const std::function<void()> &call) {
  {
    const auto pinned = runtime.hostRegistry.keepPinned(stream.isCapturing);
    runtime.order.submitKernel(stream, name, [&] {
      runtime.timeline.enqueue(
          stream, [&] { return trace::Label("library", name); },
          std::cref(call));
    });
  }
  if (isChecking())
    runtime.order.pace(stream);
}

/// Returns the stream behind the async token of an allocation or a free, if
/// there is one. LLVM's wrapper ignores that token, so it may be null, an
/// event, or a stream that the host has destroyed.
std::optional<StreamRef> Caller::streamOfToken(void *token, Identity needed,
                                               const char *operation) {
  if (!token || runtime.order.events.find(token))
    return std::nullopt;
  std::optional<StreamRef> stream;
  try {
    stream.emplace(resolve(token, needed));
  } catch (const DriverError &error) {
    if (error.failure != Failure::InvalidHandle)
      throw;
    // A free must also wait for the host's own work on that stream.
    if (needed == Identity::Confirmed)
      runtime.order.waitForDevices(operation);
    return std::nullopt;
  }
  if (stream->isCapturing)
    fail(operation, " cannot be captured into a graph, and stream ", token,
         " is being captured; allocate before the capture, and free after the "
         "last replay");
  return stream;
}

void *Caller::allocate(size_t bytes, MemoryKind kind, void *token) {
  if (bytes == 0)
    return nullptr;
  const std::optional<StreamRef> on =
      streamOfToken(token, Identity::MayBeUnconfirmed, "an allocation");
  const int owner = on                            ? on->state.device
                    : kind == MemoryKind::Managed ? anyDevice()
                                                  : device();
  void *address = trace::isOn()
                      ? allocateInSpan(runtime.allocator, owner, bytes, kind)
                      : runtime.allocator.allocate(owner, bytes, kind);
  counts.allocations.increment();
  return address;
}

void Caller::free(void *address, void *token) {
  const auto wait = [&] {
    runtime.order.waitBeforeFree(
        streamOfToken(token, Identity::Confirmed, "a free"));
  };
  waitOr(wait, [&] { runtime.allocator.release(address, /*isLent=*/false); });
  runtime.allocator.free(address, anyDeviceSource());
}

void Caller::copy(void *to, const void *from, size_t bytes, void *stream) {
  if (bytes == 0)
    return;
  if (!to || !from)
    fail("copy of ", bytes, " bytes ", to ? "from" : "to", " a null address");
  const DefaultStreamScope scope(*this, stream);
  const bool fromDevice =
      runtime.allocator.checkRange(from, bytes, "copy from");
  const bool toHost = !runtime.allocator.checkRange(to, bytes, "copy to");
  const bool isDownload = fromDevice && toHost;
  const StreamRef target =
      resolve(stream, isDownload ? Identity::MayBeUnconfirmed
                                 : Identity::ConfirmedIfKernelIsPending);
  HostRegistry &registry = runtime.hostRegistry;
  auto pinned = registry.keepPinned(target.isCapturing);
  const auto submit = [&] {
    runtime.timeline.enqueue(
        target, [&] { return copyLabel(to, !toHost, from, fromDevice, bytes); },
        [&] {
          runtime.driver->copy(target.state.device, to, from, bytes, stream);
        });
  };
  withErrorContext(
      [&] { runtime.order.submitTransfer(target, isDownload, submit); },
      "copy of ", bytes, " bytes from ", from, " to ", to);
  counts.copies.increment();
  counts.copiedBytes.add(bytes);
  pinned = {};
  if (!target.isCapturing && (registry.isPinnedOnlyByMerging(to, bytes) ||
                              registry.isPinnedOnlyByMerging(from, bytes)))
    runtime.order.synchronize(resolve(stream));
}

void Caller::fill(void *to, uint32_t bits, size_t elementBytes, size_t elements,
                  void *stream) {
  if (elements == 0)
    return;
  size_t bytes = 0;
  if (!to || __builtin_mul_overflow(elements, elementBytes, &bytes))
    fail("memset of ", elements, " elements at ", to, " is outside any memory");
  const DefaultStreamScope scope(*this, stream);
  const StreamRef target =
      resolve(stream, Identity::ConfirmedIfKernelIsPending);
  runtime.allocator.checkRange(to, bytes, "memset at");
  const auto pinned = runtime.hostRegistry.keepPinned(target.isCapturing);
  const auto submit = [&] {
    runtime.timeline.enqueue(
        target, [&] { return memoryLabel("copy", "memset", to, bytes); },
        [&] {
          runtime.driver->fill(target.state.device, to, bits, elementBytes,
                               elements, stream);
        });
  };
  withErrorContext([&] { runtime.order.submitTransfer(target, false, submit); },
                   "memset of ", elements, " elements at ", to);
  counts.memsets.increment();
}

void Caller::registerHost(HostRange range) {
  trace::spanning(
      [&] {
        return memoryLabel("memory", "register", range.start, range.bytes);
      },
      [&] { runtime.hostRegistry.add(anyDevice(), range); });
}

void Caller::unregisterHost(void *start) {
  HostRegistry &registry = runtime.hostRegistry;
  const auto remove = [&] {
    // The program may free the memory as soon as this returns.
    waitOr([&] { runtime.order.pending.waitForAll("an unregistration"); },
           [&] { registry.remove(start); });
    registry.remove(start);
  };
  const bool wasRegistered = registry.contains(start);
  trace::spanning([&] { return memoryLabel("memory", "unregister", start); },
                  remove);
  if (!wasRegistered && isChecking())
    warn(concat("unregistering host memory at ", start,
                ", which is not registered"));
}

} // namespace gantry::gpu
