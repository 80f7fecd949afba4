// Host registration. The driver is asked what is pinned, since a kernel on the
// CPU device can reach any host memory.

#include "runtime/support/Mapping.h"
#include "test/gpu/wrapper/Fixture.h"

#include <random>
#include <sys/mman.h>

using namespace gantry;
using namespace gantry::test;

namespace {

using Registration = WrapperTest;

using direct::host::isPinned;

TEST_F(Registration, EveryRegisteredByteIsPinnedAndNothingStaysPinned) {
  const Mapping page(4096);
  std::mt19937 random(6); // NOLINT(bugprone-random-generator-seed)
  std::vector<std::pair<char *, size_t>> live;
  for (int step = 0; step < 150 || !live.empty(); ++step) {
    if (step < 150 && live.size() < 1 + random() % 8) {
      live.emplace_back(page.data() + random() % 16 * 64, 1 + random() % 300);
      mgpuMemHostRegister(live.back().first, live.back().second);
    } else {
      std::swap(live[random() % live.size()], live.back());
      mgpuMemHostUnregister(live.back().first);
      live.pop_back();
    }
    for (const auto &[start, bytes] : live)
      ASSERT_TRUE(isPinned(start) && isPinned(start + bytes - 1)) << step;
  }
  for (size_t offset = 0; offset < 1400; offset += 32)
    EXPECT_FALSE(isPinned(page.data() + offset)) << offset;
}

TEST_F(Registration, ConstantStridedMemrefIsPinnedToItsLastElement) {
  static const int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
  struct {
    const int *allocated = table, *aligned = table;
    int64_t offset = 1, size = 3, stride = 3;
  } view;
  mgpuMemHostRegisterMemRef(1, &view, sizeof(int));
  EXPECT_TRUE(isPinned(&table[1]) && isPinned(&table[7]));
  mgpuMemHostUnregisterMemRef(1, &view, sizeof(int));
  EXPECT_FALSE(isPinned(&table[1]));
}

TEST_F(Registration, RangeThatIsPartlyGoneDoesNotCostOthersTheirPins) {
  const Mapping pages(3 * 4096);
  char *first = pages.data(), *second = first + 4096;
  mgpuMemHostRegister(first,
                      pages.size()); // And freed, but never unregistered.
  mgpuMemHostRegister(first, 64);
  mprotect(second + 4096, 4096, PROT_NONE);
  mgpuMemHostRegister(second, 64);
  EXPECT_TRUE(isPinned(first) && isPinned(second));
  for (char *start : {first, first, second})
    mgpuMemHostUnregister(start);
  EXPECT_FALSE(isPinned(first) || isPinned(second));
}

TEST_F(Registration, DoesNotHangBehindWorkThatWaitsForThisThread) {
  std::array<int, 4> host = {};
  int *cell = allocateInts(), copied = 0;
  mgpuMemHostRegister(host.data(), 2 * sizeof(int));
  Gate gate;
  void *stream = heldStream(gate);
  mgpuMemHostRegister(&host[1], 2 * sizeof(int));

  std::jthread blockedCopy(
      [&] { mgpuMemcpy(&copied, cell, sizeof copied, stream); });
  std::this_thread::sleep_for(Gate::kBriefly);
  mgpuMemHostRegister(&host[3], sizeof(int));
  mgpuMemHostRegister(host.data(), sizeof(int));
  EXPECT_TRUE(gate.isClosed());
  gate.open();
  blockedCopy.join();
  EXPECT_TRUE(isPinned(&host[2]) && isPinned(&host[3]));
  for (const int start : {0, 0, 1, 3})
    mgpuMemHostUnregister(&host[start]);
}

TEST_F(Registration, CopySpansOverlappingRegistrations) {
  std::vector<int> host(300, 6);
  int *device = allocateInts(300);
  mgpuMemHostRegister(host.data(), 100 * sizeof(int));
  mgpuMemHostRegister(&host[200], 100 * sizeof(int));
  mgpuMemHostRegister(&host[50], 200 * sizeof(int));
  mgpuMemcpy(device, host.data(), 300 * sizeof(int), nullptr);
  mgpuStreamSynchronize(nullptr);
  EXPECT_EQ(readBack(device + 299), 6);
  for (const int start : {50, 0, 200})
    mgpuMemHostUnregister(&host[start]);
  EXPECT_FALSE(direct::host::unpin(host.data()));
}

TEST_F(Registration, LeavesTheHostsOwnRegistrationAlone) {
  int value = 0;
  direct::host::pin(&value, sizeof value);
  mgpuMemHostRegister(&value, sizeof value);
  mgpuMemHostUnregister(&value);
  EXPECT_TRUE(direct::host::unpin(&value));
}

TEST_F(Registration, RegisteringUnmappedMemoryFails) {
  const Mapping guarded(4096, 4096);
  mgpuMemHostRegister(guarded.data(), 8192);
  EXPECT_ERROR("registering 8192 bytes of host memory at 0x");
}

} // namespace
