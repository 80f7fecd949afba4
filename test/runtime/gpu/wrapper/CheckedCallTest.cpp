// Checked and unchecked programs in one process, and the host's own accesses.

#include "test/runtime/gpu/wrapper/CpuDevice.h"

#include "gantry/utils.h"
#include "runtime/support/Text.h"

#include <csignal>
#include <fstream>
#include <set>
#include <sys/mman.h>

namespace gantry::test {
namespace {

using testing::AllOf;
using testing::IsEmpty;

constexpr int kPageInts = 1024;

/// Does what the engine does around a call of a program that asks for checks.
struct CheckedCall {
  CheckedCall() { ++std::atomic_ref(gantry_process_v1.checkedCalls); }
  CheckedCall(const CheckedCall &) = delete;
  ~CheckedCall() { --std::atomic_ref(gantry_process_v1.checkedCalls); }
};

void *checkedKernels() {
  static void *module = [] {
    const CheckedCall call;
    return load(direct::imageForDevice("kernels"));
  }();
  return module;
}

template <typename... Args>
void launchChecked(const char *name, void *stream, Args... args) {
  launchIn(checkedKernels(), name, {}, stream, args...);
}

template <typename... Args>
void runChecked(const char *name, Args... args) {
  const CheckedCall call;
  void *stream = mgpuStreamCreate();
  launchChecked(name, stream, args...);
  finish(stream);
}

int *allocateChecked(size_t count = 1, bool isShared = false) {
  const CheckedCall call;
  return static_cast<int *>(
      mgpuMemAlloc(count * sizeof(int), nullptr, isShared));
}

int peek(const int *address) {
  return *static_cast<const volatile int *>(address);
}

void poke(int *address, int value) {
  *static_cast<volatile int *>(address) = value;
}

/// Returns whether a system call can read the int.
bool isOpenToSystemCalls(const int *address) {
  int ends[2];
  EXPECT_EQ(pipe(ends), 0);
  const bool isWritten = write(ends[1], address, sizeof *address) > 0;
  close(ends[0]);
  close(ends[1]);
  return isWritten;
}

class Checked : public WrapperTest {
protected:
  static void SetUpTestSuite() {
    if (std::getenv("TEST_WITHOUT_KEYS"))
      while (pkey_alloc(0, 0) >= 0) {
      }
  }

  void SetUp() override {
    WrapperTest::SetUp();
    kernels();
    gantryGpuSynchronizeDevices();
  }
};
using Switching = Checked;
using HostAccess = Checked;
using HostAccessDeathTest = Checked;

TEST_F(Switching, ModulesOfOneImageAreNotShared) {
  std::string image = direct::imageForDevice("kernels");
  int *cell = allocateInts();
  const auto overrun = [&] {
    void *module = load(image), *stream = mgpuStreamCreate();
    launchIn(module, "store", {}, stream, cell + 1, 1);
    finish(stream);
    mgpuModuleUnload(module);
    return module;
  };
  std::array<std::set<void *>, 2> modules;
  for (int round = 0; round < 2; ++round) {
    modules[0].insert(overrun());
    EXPECT_THAT(takeErrors(), IsEmpty());
    const CheckedCall call;
    modules[1].insert(overrun());
    EXPECT_ERROR("out of bounds");
  }
  EXPECT_EQ(modules[0].size() + modules[1].size(), 2U);
}

TEST_F(Switching, AnotherDeviceGetsAModuleAsItWasLoaded) {
  int *cell = nullptr;
  checkedKernels();
  mgpuSetDefaultDevice(1);
  {
    const CheckedCall call;
    mgpuSetDefaultDevice(1);
    cell = allocateInts();
  }
  launchPlain("store", cell + 1, 1);
  EXPECT_THAT(takeErrors(), IsEmpty());
  runChecked("store", cell + 1, 1);
  EXPECT_ERROR("out of bounds");
  mgpuMemFree(cell, nullptr);
  mgpuSetDefaultDevice(0);
}

TEST_F(Switching, AllocationsComeFromTheCacheOnlyWhenUnchecked) {
  constexpr size_t count = 128; // It is a size class.
  int *sum = cellWith(0);
  mgpuMemFree(allocateInts(count), nullptr);
  int *exact = allocateChecked(count);
  runChecked("accumulate", sum, exact);
  EXPECT_ERROR("never written");

  gantryGpuSynchronizeDevices();
  gantryGpuRelease(exact, 0);
  int *later = allocateInts(count);
  EXPECT_NE(later, exact);
  mgpuMemFree(later, nullptr);
  EXPECT_EQ(allocateInts(count), later);
}

TEST_F(Switching, EarlierMemoryIsWrittenAndBounded) {
  int *cells = allocateInts(3);
  static int registered[2];
  mgpuMemHostRegister(registered, sizeof(int));
  runChecked("accumulate", cells + 2, registered);
  EXPECT_THAT(takeErrors(), IsEmpty());
  runChecked("store", cells + 3, 1);
  EXPECT_ERROR("offset 12 of an allocation of 12 bytes");
  runChecked("store", registered + 1, 1);
  EXPECT_ERROR("offset 4 of a registered range of 4 bytes");
  mgpuMemHostUnregister(registered);

  mgpuMemFree(cells, nullptr);
  runChecked("store", cells, 1);
  EXPECT_ERROR("use after free");
  ASSERT_EQ(allocateInts(5), cells);
  runChecked("store", cells + 4, 1);
  EXPECT_THAT(takeErrors(), IsEmpty());
  {
    const CheckedCall call;
    mgpuMemFree(cells, nullptr);
  }
  runChecked("store", cells, 1);
  EXPECT_ERROR("use after free");
}

TEST_F(Switching, UncheckedWorkMayHaveWritten) {
  int *sum = cellWith(0), *copied = allocateChecked(),
      *stored = allocateChecked();
  void *stream = mgpuStreamCreate();
  mgpuMemset32(copied, 2, 1, stream);
  finish(stream);
  runChecked("accumulate", sum, copied);
  EXPECT_THAT(takeErrors(), IsEmpty());
  runChecked("accumulate", sum, stored);
  EXPECT_ERROR("never written");
  launchPlain("store", stored, 3);
  runChecked("accumulate", sum, stored);
  EXPECT_EQ(readBack(sum), 5);
}

TEST_F(Switching, UncheckedCodeMayOrderStreams) {
  int *cell = allocateChecked();
  const auto storeOnNewStream = [&] {
    const CheckedCall call;
    void *stream = mgpuStreamCreate();
    launchChecked("store", stream, cell, 1);
    return stream;
  };
  void *first = storeOnNewStream();
  mgpuStreamSynchronize(first);
  storeOnNewStream();
  EXPECT_THAT(takeErrors(), IsEmpty());
  storeOnNewStream();
  EXPECT_ERROR("unordered streams");
}

TEST_F(Switching, EarlierStreamsAndEventsGiveNoFinding) {
  void *early = mgpuStreamCreate(), *event = mgpuEventCreate();
  const CheckedCall call;
  int *cell = allocateChecked(1, true);
  void *first = mgpuStreamCreate(), *last = mgpuStreamCreate();
  launchChecked("store", first, cell, 1);
  mgpuStreamWaitEvent(early, first);
  launchChecked("store", early, cell, 2);
  mgpuEventRecord(event, early);
  mgpuStreamWaitEvent(last, event);
  launchChecked("store", last, cell, 3);
  finish(last);
  EXPECT_EQ(peek(cell), 3);
}

TEST_F(HostAccess, DeviceMemoryIsReportedOncePerBuffer) {
  const CheckedCall call;
  int *read = allocateChecked(2), *written = allocateChecked();
  runChecked("store", read + 1, 7);
  EXPECT_EQ(peek(read + 1), 7);
  peek(read);
  EXPECT_ERROR(concat("the host reads device memory at ",
                      static_cast<void *>(read + 1),
                      ", offset 4 of an allocation of 8 bytes"));
  std::thread([&] { poke(written, 1); }).join();
  EXPECT_ERROR("the host writes device memory");
}

TEST_F(HostAccess, FreedMemoryIsReported) {
  const CheckedCall call;
  for (const bool isShared : {false, true}) {
    int *cell = allocateChecked(1, isShared);
    mgpuMemFree(cell, nullptr);
    readBack(cell);
    EXPECT_ERROR("use after free: read of 4 bytes");
    peek(cell);
    EXPECT_ERROR(isShared ? "use after free: the host reads 0x"
                          : "use after free: the host reads device memory");
  }
}

TEST_F(HostAccess, UncheckedCodeGetsNoFinding) {
  int *cell = allocateChecked();
  runChecked("store", cell, 7);
  EXPECT_EQ(readBack(cell), 7);
  EXPECT_EQ(peek(cell), 7);
}

TEST_F(HostAccess, AResultNeedsAWaitForItsOwnKernel) {
  int *early = static_cast<int *>(mgpuMemAlloc(sizeof(int), nullptr, 1));
  const CheckedCall call;
  for (int *cell : {early, allocateChecked(1, true)}) {
    void *stream = mgpuStreamCreate(), *event = mgpuEventCreate();
    mgpuEventRecord(event, stream);
    launchChecked("store", stream, cell, 7);
    mgpuEventSynchronize(event);
    runChecked("empty");
    EXPECT_EQ(peek(cell), 7);
    EXPECT_THAT(takeErrors(),
                ElementsAre(AllOf(HasSubstr("missing wait: the host reads"),
                                  HasSubstr("which kernel 'store' writes"))));
    finish(stream);

    launchChecked("store", stream = mgpuStreamCreate(), cell, 8);
    poke(cell, 9);
    EXPECT_ERROR("missing wait: the host writes");
    finish(stream);
  }
}

TEST_F(HostAccess, EveryKindOfWaitOpensAResult) {
  const CheckedCall call;
  int *cell = allocateChecked(1, true), *other = allocateChecked(4);
  runChecked("store", other, 1);
  static int registered;
  const std::function<void(void *)> waits[] = {
      mgpuStreamSynchronize,
      [](void *stream) {
        void *event = mgpuEventCreate(), *later = mgpuStreamCreate();
        mgpuEventRecord(event, stream);
        mgpuStreamWaitEvent(later, event);
        finish(later);
      },
      [&](void *stream) {
        int pageable = 0;
        mgpuMemcpy(&pageable, other, sizeof pageable, stream);
      },
      [](void *) { mgpuMemFree(allocateInts(), nullptr); },
      [](void *) { mgpuModuleUnload(load(direct::imageForDevice("counter"))); },
      [](void *) {
        mgpuMemHostRegister(&registered, sizeof registered);
        mgpuMemHostUnregister(&registered);
      },
      [](void *) { gantryGpuSynchronizeDevices(); },
      [](void *stream) { direct::host::waitFor(direct::host::mark(stream)); }};
  for (int i = 0; const auto &wait : waits) {
    SCOPED_TRACE(++i);
    void *stream = mgpuStreamCreate();
    launchChecked("store", stream, cell, i);
    EXPECT_FALSE(isOpenToSystemCalls(cell));
    wait(stream);
    EXPECT_TRUE(isOpenToSystemCalls(cell));
    EXPECT_EQ(peek(cell), i);
    finish(stream);
  }
}

TEST_F(HostAccess, OtherBytesOfABufferStayOpen) {
  const CheckedCall call;
  int *cells = allocateChecked(3 * size_t{kPageInts}, true);
  void *stream = mgpuStreamCreate();
  for (int i = kPageInts - 1; i <= 2 * kPageInts; ++i)
    launchChecked("store", stream, cells + i, i);
  for (const int i : {0, kPageInts - 2, 2 * kPageInts + 1}) {
    EXPECT_TRUE(isOpenToSystemCalls(cells + i));
    poke(cells + i, 1);
  }
  EXPECT_THAT(takeErrors(), IsEmpty());
  peek(cells + kPageInts);
  EXPECT_ERROR("offset 4096 of a host_shared allocation");
  finish(stream);
}

TEST_F(HostAccess, AFlagMayStandForAWait) {
  const CheckedCall call;
  int *result = allocateChecked(1, true), *flag = allocateChecked(1, true);
  for (const bool isSetByKernel : {true, false}) {
    *flag = 0;
    void *stream = mgpuStreamCreate();
    launchChecked("store", stream, result, 7);
    if (isSetByKernel)
      launchChecked("accumulate", stream, flag, result);
    else
      mgpuMemset32(flag, 1, 1, stream);
    while (peek(flag) == 0)
      std::this_thread::yield();
    EXPECT_EQ(peek(result), 7);
    finish(stream);
  }
}

TEST_F(HostAccess, PrintersNameWhatTheyAreGiven) {
  const CheckedCall call;
  int *device = allocateChecked(), *shared = allocateChecked(1, true);
  const auto verify = [](int *data, int64_t size) {
    const GantryMemRef1d memRef = {data, data, 0, size, 1};
    return verifyMemRefI32(1, &memRef, &memRef);
  };
  EXPECT_EQ(verify(device, 1), -1);
  EXPECT_THAT(takeErrors(), ElementsAre(AllOf(HasSubstr("verifyMemRefI32"),
                                              HasSubstr("device memory"))));
  void *stream = mgpuStreamCreate();
  launchChecked("store", stream, shared, 7);
  verify(shared, 1);
  EXPECT_THAT(takeErrors(), ElementsAre(AllOf(HasSubstr("verifyMemRefI32"),
                                              HasSubstr("missing wait"))));
  finish(stream);
  EXPECT_EQ(verify(shared, 1), 0);
  verify(shared, 2);
  EXPECT_ERROR("out of bounds: the host reads");
}

TEST_F(HostAccessDeathTest, AReportEndsTheProcessAndOtherFaultsArePassedOn) {
  const CheckedCall call;
  EXPECT_EXIT(peek(allocateChecked()), testing::ExitedWithCode(1),
              "^gantry: host access: the host reads device memory");
  const auto touchOwnPage = [] {
    allocateChecked();
    peek(static_cast<int *>(
        mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
  };
  EXPECT_EXIT(touchOwnPage(), testing::KilledBySignal(SIGSEGV), "^$");
}

TEST_F(HostAccessDeathTest, ManyBuffersLeaveMappingsToSpare) {
  const auto countMappings = [] {
    for (int i = 0; i < 40'000; ++i)
      allocateChecked(1, i % 2 != 0 && i < 34'000);
    std::ifstream maps("/proc/self/maps");
    _exit(std::count(std::istreambuf_iterator(maps), {}, '\n') > 20'000);
  };
  EXPECT_EXIT(countMappings(), testing::ExitedWithCode(0), "^$");
}

} // namespace
} // namespace gantry::test
