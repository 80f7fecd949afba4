// What the caches save, and their bounds, counted on the CPU device. It has two
// devices of 64 MiB here.

#include "test/gpu/wrapper/CpuDevice.h"

using namespace gantry;
using namespace gantry::test;

namespace {

using Cost = WrapperTest;
using Devices = WrapperTest;

constexpr size_t kMib = 1 << 20;

/// The driver calls of `action` once it has run before.
template <typename Action>
uint64_t warmCalls(Action action) {
  action();
  return callsDuring(nullptr, action);
}

TEST_F(Cost, WarmPlainLaunchMakesThreeDriverCalls) {
  EXPECT_EQ(warmCalls([] { launchPlain("empty"); }), 3U);
}

TEST_F(Cost, SoDoesOneWithDynamicSharedMemory) {
  EXPECT_EQ(warmCalls([] {
              void *stream = mgpuStreamCreate();
              launchIn(kernels(), "empty", {.sharedBytes = 60'000}, stream);
              finish(stream);
            }),
            3U);
}

TEST_F(Cost, SoDoesOneThatReloadsItsModule) {
  std::string image = direct::imageForDevice("sizeless");
  int *sum = allocateInts();
  EXPECT_EQ(warmCalls([&] {
              void *module = load(image), *stream = mgpuStreamCreate();
              launchIn(module, "sizeless", {.sharedBytes = 4}, stream, sum);
              finish(stream);
              mgpuModuleUnload(module);
            }),
            3U);
}

/// But for one that asks HIP which of several devices is the thread's.
TEST_F(Cost, WarmAllocateAndFreeMakeNoDriverCall) {
  mgpuMemFree(allocateInts(1000), nullptr);
  EXPECT_EQ(warmCalls([] { mgpuMemFree(allocateInts(1000), nullptr); }),
            direct::isCuda() ? 0U : 1U);
}

TEST_F(Cost, BlocksAreReusedOnAStreamThatIsNeverIdle) {
  constexpr size_t count = 54'321;
  auto earlier = std::make_unique<Gate>();
  void *stream = heldStream(*earlier);
  const uint64_t made = callsDuring(byVendor("cuMemAlloc", "hipMalloc"), [&] {
    for (int round = 0; round < 12; ++round) {
      mgpuMemFree(allocateInts(count), nullptr);
      void *reached = direct::host::mark(stream);
      auto later = std::make_unique<Gate>();
      launch("wait", stream, later->flag());
      earlier = std::move(later);
      direct::host::waitFor(reached);
    }
  });
  earlier->open();
  finish(stream);
  EXPECT_LE(made, 4U);
}

TEST_F(Cost, StreamsMadeOnOneThreadAndDestroyedOnAnotherAreReused) {
  const uint64_t made =
      callsDuring(byVendor("cuStreamCreate", "hipStreamCreateWithFlags"), [] {
        for (int i = 0; i < 200; ++i) {
          void *stream = nullptr;
          std::thread([&] {
            launch("empty", stream = mgpuStreamCreate());
          }).join();
          finish(stream);
        }
      });
  EXPECT_LE(made, 20U);
}

TEST_F(Cost, CopiesThatNothingAwaitsDoNotPileUpEvents) {
  int *cell = allocateInts(), value = 0;
  void *stream = mgpuStreamCreate();
  const uint64_t made =
      callsDuring(byVendor("cuEventCreate", "hipEventCreateWithFlags"), [&] {
        for (int i = 0; i < 500; ++i) {
          launch("empty", stream);
          mgpuMemcpy(&value, cell, sizeof value, stream);
        }
      });
  EXPECT_LE(made, 20U);
}

TEST_F(Cost, OutOfMemoryWaitsTrimsAndRetries) {
  void *cached = mgpuMemAlloc(12 * kMib, nullptr, 0);
  const Gate gate(Gate::kBriefly);
  heldStream(gate);
  mgpuMemFree(cached, nullptr);
  // Its size class, 64 MiB, does not fit beside the other tests' small blocks.
  void *large = mgpuMemAlloc(62 * kMib + 1, nullptr, 0);
  EXPECT_NE(large, nullptr);
  EXPECT_FALSE(gate.isClosed());
  mgpuMemFree(large, nullptr);
}

TEST_F(Cost, CacheHoldsAtMostAQuarterOfTheDevice) {
  void *first = mgpuMemAlloc(10 * kMib, nullptr, 0);
  void *second = mgpuMemAlloc(10 * kMib, nullptr, 0);
  EXPECT_EQ(callsDuring(byVendor("cuMemFree", "hipFree"),
                        [&] { mgpuMemFree(first, nullptr); }),
            0U);
  EXPECT_GE(callsDuring(byVendor("cuMemFree", "hipFree"),
                        [&] { mgpuMemFree(second, nullptr); }),
            2U);
}

TEST_F(Cost, ModulesWithGlobalsAreUnloaded) {
  std::string image = direct::imageForDevice("counter");
  const int64_t before = gantryCpuLiveCount("modules");
  mgpuModuleUnload(load(image));
  EXPECT_EQ(gantryCpuLiveCount("modules"), before);
}

TEST_F(Cost, RegisteringAgainPinsAfresh) {
  int value = 0;
  mgpuMemHostRegister(&value, sizeof value);
  EXPECT_EQ(callsDuring(byVendor("cuMemHostRegister", "hipHostRegister"),
                        [&] { mgpuMemHostRegister(&value, sizeof value); }),
            1U);
  mgpuMemHostUnregister(&value);
  mgpuMemHostUnregister(&value);
}

/// The CPU device refuses a stream, event or kernel of another device.
TEST_F(Devices, WorkFollowsTheDefaultDeviceAndCrossesDevices) {
  int *near = cellWith(0);
  const Gate gate(Gate::kBriefly);
  void *first = heldStream(gate);
  launch("store", first, near, 7);

  std::thread([&] {
    const char *loads = byVendor("cuModuleLoadDataEx", "hipModuleLoadData");
    EXPECT_EQ(callsDuring(loads, [] { mgpuSetDefaultDevice(1); }), 1U);
    EXPECT_EQ(callsDuring(loads, [] { launchPlain("empty"); }), 0U);
    int *far = static_cast<int *>(mgpuMemAlloc(62 * kMib, nullptr, 0));
    void *event = mgpuEventCreate(), *second = mgpuStreamCreate();
    mgpuEventRecord(event, first);
    mgpuStreamWaitEvent(second, event);
    mgpuEventDestroy(event);
    mgpuMemcpy(far, near, sizeof(int), second);
    launch("accumulate", second, far, far);
    finish(second);
    EXPECT_EQ(readBack(far), 14);
    mgpuMemFree(far, nullptr);
  }).join();

  mgpuSetDefaultDevice(2);
  EXPECT_ERROR("asks for device 2; there are devices 0 to 1");
}

} // namespace
