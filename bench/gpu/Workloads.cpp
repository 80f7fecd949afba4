// What each workload does.

#include "bench/gpu/Workloads.h"

#include "gantry/gpu.h"
#include "runtime/support/Library.h"
#include "test/gpu/support/Direct.h"

#include <memory>

namespace gantry::bench {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared.
#define ENTRY_POINT(name)                                                      \
  decltype(&mgpu##name) name = library.find<decltype(name)>("mgpu" #name)
// NOLINTEND(bugprone-macro-parentheses)

struct Wrapper {
  Wrapper(const std::string &path, Cells cells) : library(path), cells(cells) {}

  void *load() {
    return direct::api().isCpuDevice ? ModuleLoad(image.data(), image.size())
                                     : ModuleLoadJIT(image.data(), 2);
  }

  void launch(void *from, void *stream) {
    void *params[] = {&cells.counter, &cells.one};
    LaunchKernel(ModuleGetFunction(from, "accumulate"), 1, 1, 1, 1, 1, 1, 0,
                 stream, params, nullptr, 2);
  }

  void launchAndWait(void *from, int count) {
    void *stream = StreamCreate();
    for (int i = 0; i < count; ++i)
      launch(from, stream);
    StreamSynchronize(stream);
    StreamDestroy(stream);
  }

  /// A token that one async task yields and another consumes.
  void dependency() {
    void *first = StreamCreate();
    launch(module, first);
    void *event = EventCreate();
    EventRecord(event, first);
    StreamDestroy(first);
    void *second = StreamCreate();
    StreamWaitEvent(second, event);
    EventDestroy(event);
    launch(module, second);
    StreamSynchronize(second);
    StreamDestroy(second);
  }

  Library library;
  Cells cells;
  // NOLINTBEGIN(readability-identifier-naming)
  ENTRY_POINT(ModuleLoad);
  ENTRY_POINT(ModuleLoadJIT);
  ENTRY_POINT(ModuleUnload);
  ENTRY_POINT(ModuleGetFunction);
  ENTRY_POINT(LaunchKernel);
  ENTRY_POINT(StreamCreate);
  ENTRY_POINT(StreamDestroy);
  ENTRY_POINT(StreamSynchronize);
  ENTRY_POINT(StreamWaitEvent);
  ENTRY_POINT(EventCreate);
  ENTRY_POINT(EventDestroy);
  ENTRY_POINT(EventRecord);
  ENTRY_POINT(MemAlloc);
  ENTRY_POINT(MemFree);
  // NOLINTEND(readability-identifier-naming)
  std::string image = direct::imageForDevice("kernels");
  void *module = load();
};

} // namespace

std::vector<Workload> wrapperWorkloads(const std::string &path, Cells cells) {
  const auto w = std::make_shared<Wrapper>(path, cells);
  return {{"launch", 1, [w] { w->launchAndWait(w->module, 1); }},
          {"launch_chain", kChainLength,
           [w] { w->launchAndWait(w->module, kChainLength); }},
          {"launch_reloading", 1,
           [w] {
             void *module = w->load();
             w->launchAndWait(module, 1);
             w->ModuleUnload(module);
           }},
          {"allocate_free", 0,
           [w, stream = w->StreamCreate()] {
             w->MemFree(w->MemAlloc(kBlockBytes, stream, 0), stream);
           }},
          {"event_dependency", 2, [w] { w->dependency(); }}};
}

std::vector<Workload> driverWorkloads(Cells cells) {
  using namespace direct;
  const cuda::CudaApi *cu = &api();
  CUfunction kernel = loadKernel("kernels", "accumulate");
  CUstream first = createStream(), second = createStream();
  CUevent event = createEvent();
  const auto launchAndWait = [=](int count) {
    return [=] {
      for (int i = 0; i < count; ++i)
        check(launch(kernel, first, cells.counter, cells.one));
      check(cu->cuStreamSynchronizeFn(first));
    };
  };
  return {{"launch", 1, launchAndWait(1)},
          {"launch_chain", kChainLength, launchAndWait(kChainLength)},
          {"launch_reloading", 1, launchAndWait(1)},
          {"allocate_free", 0,
           [=] {
             CUdeviceptr address = 0;
             check(cu->cuMemAllocFn(&address, kBlockBytes));
             check(cu->cuMemFreeFn(address));
           }},
          {"event_dependency", 2, [=] {
             check(launch(kernel, first, cells.counter, cells.one));
             check(cu->cuEventRecordFn(event, first));
             check(cu->cuStreamWaitEventFn(second, event, 0));
             check(launch(kernel, second, cells.counter, cells.one));
             check(cu->cuStreamSynchronizeFn(second));
           }}};
}

} // namespace gantry::bench
