// Launches, transfers and the other operations that involve several parts.

#include "runtime/gpu/Runtime.h"

#include "runtime/gpu/Labels.h"
#include "runtime/gpu/LaunchLimits.h"
#include "runtime/support/Fork.h"
#include "runtime/support/Settings.h"

#include <utility>

namespace gantry::gpu {
namespace {

/// How long a checked launch, and a free, wait for a kernel. It may be waiting
/// for something that the program has yet to do.
constexpr std::chrono::seconds kCheckPatience(1), kFreePatience(5);

[[gnu::cold]] void *allocateInSpan(Allocator &allocator, int device,
                                   size_t bytes, MemoryKind kind) {
  trace::Span span({"memory", kind == MemoryKind::Managed ? "allocate managed"
                                                          : "allocate"});
  span.label.with("bytes", bytes).with("device", device);
  void *address = allocator.allocate(device, bytes, kind);
  span.label.withAddress("address", address);
  return address;
}

} // namespace

Runtime::Runtime(std::unique_ptr<Driver> opened)
    : driver(std::move(opened)), devices(*driver), tracker(*driver),
      streams(*driver, tracker), allocator(*driver, devices, tracker),
      hostRegistry(*driver, tracker), modules(*driver, devices, tracker),
      tensorMaps(*driver, devices, tracker), timeline(*driver),
      firstDevice(chosenDevice(devices.count())) {}

Caller::Caller(Runtime &runtime)
    : runtime(runtime), local(runtime.devices.count()),
      transfers(*runtime.driver, runtime.tracker, runtime.streams, local) {
  if (runtime.firstDevice)
    moveTo(*runtime.firstDevice);
}

Caller::~Caller() {
  counts.release();
  if (ForkWatch::inChild()) // A thread of the parent may hold the locks.
    return;
  transfers.clear();
  runtime.streams.retire(local);
}

void Caller::moveTo(int ordinal) {
  if (runtime.driver->traits.hasThreadDevice)
    runtime.driver->setThreadDevice(ordinal);
  local.device = ordinal;
}

void Caller::setDevice(int ordinal) {
  requireDevice("gpu.set_default_device", ordinal, runtime.devices.count());
  moveTo(ordinal);
  runtime.modules.spreadTo(ordinal);
}

Module &Caller::noteLoaded(Module &module) {
  registeredSinceLoad = false;
  counts.moduleLoads.increment();
  return module;
}

Module &Caller::loadBinary(const void *image, size_t bytes) {
  if (!image || bytes == 0)
    fail("cannot load an empty gpu.binary");
  return noteLoaded(runtime.modules.loadBinary(
      [&] { return device(); }, {static_cast<const char *>(image), bytes}));
}

Module &Caller::loadText(const char *text, int optLevel) {
  if (!text || *text == '\0')
    fail("cannot load an empty gpu.binary");
  return noteLoaded(
      runtime.modules.loadText([&] { return device(); }, text, optLevel));
}

void Caller::unload(Module *module) {
  // Then this is not the unload that follows each launch in MLIR 19 and 20, but
  // the end of a program, whose registered globals are about to be unmapped.
  if (std::exchange(registeredSinceLoad, false))
    runtime.tracker.waitForAll(kExitPatience);
  runtime.modules.unload(module);
}

Kernel &Caller::findKernel(Module *module, const char *name) {
  if (!name)
    fail("cannot look up a kernel with a null name");
  if (!module)
    fail("kernel '", name,
         "' is in a null module: either the module failed to "
         "load, or the program's global constructors have not run; call "
         "initialize() on the ExecutionEngine first");
  return module->kernel(local.device, name);
}

template <typename Issue>
void Caller::issueKernel(const char *name, StreamRef stream,
                         std::span<void *const> params, Issue issue) {
  Stream &state = stream.state;
  if (state.fresh.load(std::memory_order_relaxed) && !transfers.empty() &&
      transfers.orderBefore(stream) && settings().check)
    warn(concat("nothing in the program orders the launch of '", name,
                "' after an earlier copy or memset on another stream; Gantry "
                "does, but other runtimes may not"));

  const auto pinned = runtime.hostRegistry.keepPinned();
  issue();
  const Ticket ticket = runtime.tracker.noteSubmitted(state);
  state.fresh.store(false, std::memory_order_relaxed);
  state.lastKernel.store(ticket, std::memory_order_relaxed);
  if (runtime.registered.mayHoldAny(params.data(), params.size()) ||
      runtime.managed.mayHoldAny(params.data(), params.size()))
    state.lastHostKernel.store(ticket, std::memory_order_relaxed);
  Stream::RecentKernel &recent = state.recent[ticket % state.recent.size()];
  recent.name.store(name, std::memory_order_release);
  recent.ticket.store(ticket, std::memory_order_relaxed);
}

void Caller::submit(Kernel &kernel, Kernel::Placed &placed,
                    const Launch &launch, StreamRef stream) {
  const int device = stream.state.device;
  if (launch.sharedBytes > placed.sharedLimit.load())
    kernel.module.raiseSharedLimit(placed, device, launch.sharedBytes);
  runtime.tensorMaps.noteLaunch(device, launch);
  const size_t count =
      launch.params ? std::max<int64_t>(launch.paramCount, 0) : 0;
  issueKernel(kernel.name.c_str(), stream, {launch.params, count}, [&] {
    runtime.timeline.enqueue(
        stream, [&] { return launchLabel(kernel.name, launch); },
        [driver = runtime.driver.get(), device, handle = placed.info.handle,
         &launch, native = stream.native] {
          driver->launch(device, handle, launch, native);
        });
  });
}

void Caller::callLibrary(const char *name, StreamRef stream, void *written,
                         const std::function<void()> &call) {
  issueKernel(name, stream, std::array<void *, 1>{&written}, [&] {
    runtime.timeline.enqueue(
        stream, [&] { return trace::Label("library", name); }, std::cref(call));
  });
  if (settings().check)
    waitWithin(kCheckPatience, stream);
}

void Caller::launch(Kernel *kernel, const Launch &launch, void *stream) {
  if (!kernel)
    fail("launch of a null kernel: its module failed to load, or has no kernel "
         "of that name");
  const StreamRef target = runtime.streams.resolve(local, stream);
  const int device = target.state.device;
  Kernel::Placed &placed = kernel->module.place(*kernel, device);
  const Settings &chosen = settings();
  if (chosen.logLaunches)
    notify(concat("launch of '", kernel->name, "': grid ",
                  join(launch.grid, "x"), ", block ", join(launch.block, "x"),
                  ", ", launch.sharedBytes, " bytes of dynamic shared memory",
                  describeGrouping(launch)));
  if (!checkLaunch(kernel->name.c_str(), launch, placed.info,
                   runtime.devices.open(device)))
    return;
  describing([&] { submit(*kernel, placed, launch, target); }, "launch of '",
             kernel->name, '\'');
  counts.launches.increment();
  if (chosen.check)
    waitWithin(kCheckPatience, target);
}

void Caller::launchUncounted(Kernel *kernel, Launch request, void *stream) {
  Stream &state = runtime.streams.resolve(local, stream).state;
  if (kernel && kernel->paramCount.load() == Kernel::kNotAsked)
    kernel->paramCount.store(runtime.driver->countParameters(
        state.device, kernel->module.place(*kernel, state.device).info.handle));
  if (kernel)
    request.paramCount = kernel->paramCount.load();
  launch(kernel, request, stream);
  if (request.paramCount == kUnknownCount) // It may have been given anything.
    state.lastHostKernel.store(state.lastKernel.load());
}

void *Caller::placeTensorMap(const TensorMap &map) {
  void *address = runtime.tensorMaps.find(device(), map);
  // A kernel that is given the map alone can write the tensor.
  for (AddressHull *shared : {&runtime.registered, &runtime.managed})
    if (shared->mayHold(reinterpret_cast<uintptr_t>(map.address)))
      shared->add(address, TensorMap::kBytes);
  return address;
}

void *Caller::allocate(size_t bytes, MemoryKind kind, void *stream) {
  const Stream &on =
      runtime.streams.resolveLoosely(streamState(), stream).state;
  const int owner = on.isForeign() ? device() : on.device;
  void *address = trace::isOn()
                      ? allocateInSpan(runtime.allocator, owner, bytes, kind)
                      : runtime.allocator.allocate(owner, bytes, kind);
  counts.allocations.add(address != nullptr);
  if (address && kind == MemoryKind::Managed)
    runtime.managed.add(address, bytes);
  return address;
}

void Caller::free(void *address, void *stream) {
  const StreamRef on = runtime.streams.resolveLoosely(streamState(), stream);
  // The host may have put work of its own on its stream.
  if (on.native && on.state.isForeign())
    runtime.tracker.noteSubmitted(on.state);
  runtime.allocator.free(local.device, address);

  // The lowering can erase the gpu.wait after a free, and the host then reads
  // what the stream wrote. LLVM's free waits for the device, which hides that.
  transfers.waitForDownloads();
  if (!on.state.hasFinished(on.state.lastHostKernel.load()))
    waitWithin(kFreePatience, on);
}

void Caller::waitWithin(std::chrono::milliseconds patience, StreamRef stream) {
  if (pollFor(patience, [&] { return runtime.tracker.isIdle(stream); }))
    runtime.tracker.synchronize(stream); // Flushes device output.
}

void Caller::copy(void *to, const void *from, size_t bytes, void *stream) {
  if (bytes == 0)
    return;
  if (!to || !from)
    fail("copy of ", bytes, " bytes ", to ? "from" : "to", " a null address");
  const StreamRef target = runtime.streams.resolve(streamState(), stream);
  const bool fromDevice =
      runtime.allocator.checkRange(from, bytes, "copy from");
  const bool toHost = !runtime.allocator.checkRange(to, bytes, "copy to");
  const auto pinned = runtime.hostRegistry.keepPinned();
  const auto submit = [&] {
    runtime.timeline.enqueue(
        target, [&] { return copyLabel(to, !toHost, from, fromDevice, bytes); },
        [&] {
          runtime.driver->copy(target.state.device, to, from, bytes, stream);
        });
  };
  describing([&] { transfers.issue(target, toHost, submit); }, "copy of ",
             bytes, " bytes from ", from, " to ", to);
  counts.copies.increment();
  counts.copiedBytes.add(bytes);
}

void Caller::fill(void *to, uint32_t bits, size_t elementBytes, size_t elements,
                  void *stream) {
  if (elements == 0)
    return;
  size_t bytes = 0;
  if (!to || __builtin_mul_overflow(elements, elementBytes, &bytes))
    fail("memset of ", elements, " elements at ", to, " is outside any memory");
  const StreamRef target = runtime.streams.resolve(streamState(), stream);
  const bool toHost = !runtime.allocator.checkRange(to, bytes, "memset at");
  const auto pinned = runtime.hostRegistry.keepPinned();
  const auto submit = [&] {
    runtime.timeline.enqueue(
        target, [&] { return memoryLabel("copy", "memset", to, bytes); },
        [&] {
          runtime.driver->fill(target.state.device, to, bits, elementBytes,
                               elements, stream);
        });
  };
  describing([&] { transfers.issue(target, toHost, submit); }, "memset of ",
             elements, " elements at ", to);
  counts.memsets.increment();
}

void Caller::registerHost(HostRange range) {
  registeredSinceLoad = true;
  trace::spanning(
      [&] {
        return memoryLabel("memory", "register", range.start, range.bytes);
      },
      [&] { runtime.hostRegistry.add(device(), range); });
  if (range.bytes != 0)
    runtime.registered.add(range.start, range.bytes);
}

void Caller::unregisterHost(void *start) {
  const bool wasRegistered = trace::spanning(
      [&] { return memoryLabel("memory", "unregister", start); },
      [&] { return runtime.hostRegistry.remove(streamState().device, start); });
  if (!wasRegistered && settings().check)
    warn(concat("unregistering host memory at ", start,
                ", which is not registered"));
}

} // namespace gantry::gpu
