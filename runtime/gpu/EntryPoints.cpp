// The mgpu* functions that both vendors have. Each converts its arguments and
// calls the core.

#include "gantry/gpu.h"

#include "runtime/gpu/Labels.h"
#include "runtime/gpu/Lifecycle.h"
#include "runtime/gpu/Requests.h"
#include "runtime/gpu/StandIns.h"

using namespace gantry;
using namespace gantry::gpu;

namespace {

void requireEvent(const void *event) {
  if (!event)
    fail("a null event was recorded or waited for");
}

} // namespace

void *mgpuModuleLoad(void *image, size_t bytes) {
  return enter([&](Caller &c) { return &c.loadBinary(image, bytes); });
}

void *mgpuModuleLoadJIT(void *text, int32_t optLevel) {
  return enter([&](Caller &c) {
    return &c.loadText(static_cast<const char *>(text), optLevel);
  });
}

void mgpuModuleUnload(void *module) {
  enterToRelease(module,
                 [&](Caller &c) { c.unload(static_cast<Module *>(module)); });
}

void *mgpuModuleGetFunction(void *module, const char *name) {
  return enter([&](Caller &c) {
    return &c.findKernel(static_cast<Module *>(module), name);
  });
}

void mgpuLaunchKernel(void *function, int64_t gridX, int64_t gridY,
                      int64_t gridZ, int64_t blockX, int64_t blockY,
                      int64_t blockZ, int32_t sharedBytes, void *stream,
                      void **params, void **extra, int64_t paramCount) {
  const Launch launch = {{gridX, gridY, gridZ},
                         {blockX, blockY, blockZ},
                         sharedBytes,
                         params,
                         extra,
                         paramCount};
  enter([&](Caller &c) {
    announce(Request::Submit, stream);
    c.launch(static_cast<Kernel *>(function), launch, stream);
  });
}

void *mgpuStreamCreate() {
  return enter([](Caller &c) {
    void *stream = c.runtime.streams.createStream(c.streamState());
    announce(Request::Create, stream);
    return stream;
  });
}

void mgpuStreamDestroy(void *stream) {
  enterToRelease(stream, [&](Caller &c) {
    c.runtime.streams.destroyStream(c.streamState(), stream);
  });
}

void mgpuStreamSynchronize(void *stream) {
  enterToWait([&](Caller &c) {
    c.runtime.timeline.await("wait for stream", [&c, stream] {
      c.runtime.tracker.synchronize(
          c.runtime.streams.resolve(c.streamState(), stream));
    });
    announce(Request::Synchronize, stream);
  });
}

void mgpuStreamWaitEvent(void *stream, void *event) {
  enter([&](Caller &c) {
    requireEvent(event);
    Streams &streams = c.runtime.streams;
    const StreamRef waiter = streams.resolve(c.streamState(), stream);
    c.runtime.timeline.enqueue(
        waiter, [] { return trace::Label("wait", "stream waits for event"); },
        [&] { streams.waitForEvent(c.streamState(), waiter, event); });
    announce(Request::Wait, stream, event);
  });
}

void *mgpuEventCreate() {
  return enter([](Caller &c) {
    void *event = c.runtime.streams.createEvent(c.streamState());
    announce(Request::Create, event);
    return event;
  });
}

void mgpuEventDestroy(void *event) {
  enterToRelease(event, [&](Caller &c) {
    c.runtime.streams.destroyEvent(c.streamState(), event);
  });
}

void mgpuEventSynchronize(void *event) {
  enterToWait([&](Caller &c) {
    requireEvent(event);
    c.runtime.timeline.await("wait for event", [&c, event] {
      c.runtime.streams.synchronizeEvent(c.streamState(), event);
    });
    announce(Request::Synchronize, event);
  });
}

void mgpuEventRecord(void *event, void *stream) {
  enter([&](Caller &c) {
    requireEvent(event);
    c.runtime.streams.recordEvent(c.streamState(), event, stream);
    announce(Request::Record, event, stream);
  });
}

void *mgpuMemAlloc(uint64_t bytes, void *stream, uint32_t hostShared) {
  const MemoryKind kind =
      hostShared & 0xff ? MemoryKind::Managed : MemoryKind::Device;
  bool hasDevice = false;
  void *address = enter([&](Caller &c) {
    hasDevice = true;
    try {
      return c.allocate(bytes, kind, stream);
    } catch (const DriverError &error) {
      hasDevice = error.failure != Failure::Fault;
      throw;
    }
  });
  return hasDevice || kind != MemoryKind::Managed
             ? address
             : guarded([&] { return StandIns::allocate(bytes); });
}

void mgpuMemFree(void *address, void *stream) {
  if (StandIns::free(address))
    return;
  enterToRelease(address, [&](Caller &c) {
    announce(Request::Submit, stream);
    trace::spanning(
        [address] { return memoryLabel("memory", "free", address); },
        [&c, address, stream] { c.free(address, stream); });
  });
}

int32_t gantryGpuFindAllocation(const void *address, int32_t *hostShared) {
  if (StandIns::contains(address)) {
    *hostShared = 1;
    return 0;
  }
  Runtime *runtime = gpu::detail::theRuntime.load();
  const auto found = runtime ? runtime->allocator.find(address) : std::nullopt;
  *hostShared = found && found->second == MemoryKind::Managed;
  return found ? found->first : -1;
}

void mgpuMemcpy(void *to, void *from, size_t bytes, void *stream) {
  enter([&](Caller &c) {
    announce(Request::Submit, stream);
    c.copy(to, from, bytes, stream);
  });
}

void mgpuMemset32(void *to, uint32_t bits, size_t elements, void *stream) {
  enter([&](Caller &c) {
    announce(Request::Submit, stream);
    c.fill(to, bits, 4, elements, stream);
  });
}

void mgpuMemset16(void *to, uint32_t bits, size_t elements, void *stream) {
  enter([&](Caller &c) {
    announce(Request::Submit, stream);
    c.fill(to, bits & 0xffff, 2, elements, stream);
  });
}

void mgpuMemHostRegister(void *start, uint64_t bytes) {
  enter(
      [&](Caller &c) { c.registerHost({static_cast<char *>(start), bytes}); });
}

void mgpuMemHostUnregister(void *start) {
  enterToRelease(start, [&](Caller &c) { c.unregisterHost(start); });
}

void mgpuMemHostRegisterMemRef(int64_t rank, void *descriptor,
                               int64_t elementBytes) {
  enter([&](Caller &c) {
    c.registerHost(extentOf(rank, descriptor, elementBytes));
  });
}

void mgpuMemHostUnregisterMemRef(int64_t rank, void *descriptor,
                                 int64_t elementBytes) {
  enterToRelease(descriptor, [&](Caller &c) {
    if (const HostRange range = extentOf(rank, descriptor, elementBytes);
        range.bytes != 0)
      c.unregisterHost(range.start);
  });
}

void mgpuSetDefaultDevice(int32_t ordinal) {
  enter([&](Caller &c) { c.setDevice(ordinal); });
}
