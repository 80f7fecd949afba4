// Wrong sequences and missing order, with a stream held up to expose each.

#include "test/gpu/wrapper/Fixture.h"

#include <set>

using namespace gantry;
using namespace gantry::test;

namespace {

using Order = WrapperTest;

/// A stream on which *cell becomes 1 once the gate opens.
void *setsLate(int *cell, const Gate &gate) {
  void *stream = heldStream(gate);
  launch("store", stream, cell, 1);
  return stream;
}

TEST_F(Order, StreamWaitsForAStreamGivenAsAnEvent) {
  int *cell = cellWith(0), *sum = cellWith(0);
  const Gate gate(Gate::kBriefly);
  void *producer = setsLate(cell, gate);
  void *consumer = mgpuStreamCreate();
  mgpuStreamWaitEvent(consumer, producer);
  mgpuEventDestroy(producer);
  launch("accumulate", consumer, sum, cell);
  finish(consumer);
  EXPECT_EQ(readBack(sum), 1);
}

TEST_F(Order, HostWaitsForAStreamGivenAsAnEvent) {
  int *cell = cellWith(0);
  const Gate gate(Gate::kBriefly);
  void *stream = setsLate(cell, gate);
  mgpuEventSynchronize(stream);
  mgpuEventDestroy(stream);
  EXPECT_EQ(readBack(cell), 1);
}

TEST_F(Order, EventDestroyNeverRecyclesAStream) {
  void *token = mgpuStreamCreate();
  mgpuEventDestroy(token);
  void *next = mgpuStreamCreate();
  std::thread([&] { mgpuEventDestroy(token); }).join();
  void *third = mgpuStreamCreate();
  EXPECT_EQ(std::set({token, next, third}).size(), 3U);
}

TEST_F(Order, DoubleDestroyDoesNotShareAHandle) {
  void *stream = mgpuStreamCreate();
  finish(stream);
  finish(stream);
  EXPECT_NE(mgpuStreamCreate(), mgpuStreamCreate());

  void *event = mgpuEventCreate();
  mgpuEventDestroy(event);
  mgpuEventDestroy(event);
  EXPECT_NE(mgpuEventCreate(), mgpuEventCreate());
}

TEST_F(Order, OtherThreadsCannotTakeAStreamBetweenItsTwoDestroys) {
  void *stream = mgpuStreamCreate();
  finish(stream);
  std::thread([&] { EXPECT_NE(mgpuStreamCreate(), stream); }).join();
}

TEST_F(Order, DestroyedStreamStillWorksAndIsNotReusedWhileBusy) {
  int *cell = cellWith(0);
  Gate gate;
  void *stream = mgpuStreamCreate();
  finish(stream);
  launch("wait", stream, gate.flag());
  launch("store", stream, cell, 1);
  launchPlain("empty");
  EXPECT_TRUE(gate.isClosed());
  gate.open();
  mgpuStreamSynchronize(stream);
  EXPECT_EQ(readBack(cell), 1);
}

TEST_F(Order, EventOutlivesItsStreamAndCrossesThreads) {
  int *cell = cellWith(0);
  const Gate gate(Gate::kBriefly);
  void *event = nullptr;
  std::thread([&] {
    void *stream = setsLate(cell, gate);
    event = mgpuEventCreate();
    mgpuEventRecord(event, stream);
    mgpuStreamDestroy(stream);
  }).join();
  mgpuEventSynchronize(event);
  mgpuEventDestroy(event);
  EXPECT_EQ(readBack(cell), 1);
}

TEST_F(Order, RecycledEventCountsAsCompleteUntilRecorded) {
  const Gate gate;
  void *event = mgpuEventCreate();
  mgpuEventRecord(event, heldStream(gate));
  mgpuEventDestroy(event);
  // HIP's events are not recycled while they hold work.
  void *const earlier = std::exchange(event, mgpuEventCreate());
  ASSERT_EQ(event == earlier, direct::isCuda());
  void *stream = mgpuStreamCreate();
  mgpuEventSynchronize(event);
  mgpuStreamWaitEvent(stream, event);
  finish(stream);
  EXPECT_TRUE(gate.isClosed());
}

TEST_F(Order, EventRecordedAgainWhilePendingHoldsTheLaterWork) {
  int *cell = cellWith(0);
  const Gate never, brief(Gate::kBriefly);
  void *event = mgpuEventCreate();
  mgpuEventRecord(event, heldStream(never));
  mgpuEventRecord(event, setsLate(cell, brief));
  mgpuEventSynchronize(event);
  EXPECT_EQ(readBack(cell), 1);
  EXPECT_TRUE(never.isClosed());
}

TEST_F(Order, FreshLaunchNeverWaitsForACopyBehindAKernel) {
  int *cell = allocateInts();
  const Gate gate;
  void *busy = heldStream(gate);
  mgpuMemset32(cell, 1, 1, busy);
  launchPlain("empty");

  // The same, where the kernel is reached through an event.
  void *joined = mgpuStreamCreate();
  mgpuStreamWaitEvent(joined, busy);
  mgpuMemset32(cell, 2, 1, joined);
  launchPlain("empty");
  EXPECT_TRUE(gate.isClosed());
}

/// A kernel launched through the driver holds up the stream without the wrapper
/// knowing, as a slow copy would.
TEST_F(Order, FreshLaunchWaitsForUploadsButNotForTheKernelAfterThem) {
  int *cell = cellWith(0), *sum = cellWith(0);
  const Gate slowCopy(Gate::kBriefly), laterKernel;
  void *uploads = mgpuStreamCreate();
  direct::host::launchWait(uploads, slowCopy.flag());
  mgpuMemset32(cell, 5, 1, uploads);
  launch("wait", uploads, laterKernel.flag());
  launchPlain("accumulate", sum, cell);
  EXPECT_EQ(readBack(sum), 5);
  EXPECT_TRUE(laterKernel.isClosed());
}

TEST_F(Order, FreedBlockIsNotReusedWhileAnyStreamIsBusy) {
  constexpr size_t count = 12'345;
  int *block = allocateInts(count), *spare = allocateInts(count);
  mgpuMemFree(spare, nullptr);
  Gate gate;
  void *busy = nullptr;
  std::thread([&] { busy = heldStream(gate); }).join();
  mgpuMemFree(block, mgpuStreamCreate());
  EXPECT_NE(allocateInts(count), block);
  EXPECT_NE(allocateInts(count), block);
  EXPECT_TRUE(gate.isClosed());
  gate.open();
  mgpuStreamSynchronize(busy);
}

TEST_F(Order, FreeWaitsForWorkOnTheHostsOwnStream) {
  int *cell = cellWith(0), *block = allocateInts();
  void *own = direct::host::createStream();
  const Gate gate(Gate::kBriefly);
  launch("wait", own, gate.flag());
  launch("store", own, cell, 1);
  mgpuMemFree(block, nullptr);
  EXPECT_EQ(readBack(cell), 1);
  mgpuStreamDestroy(own);
}

TEST_F(Order, UnloadLeavesAPendingKernelRunning) {
  int *cell = cellWith(0);
  void *module = load(direct::imageForDevice("counter"));
  Gate gate;
  void *stream = heldStream(gate);
  launchIn(module, "next", {}, stream, cell);
  mgpuModuleUnload(module);
  EXPECT_TRUE(gate.isClosed());
  gate.open();
  finish(stream);
  EXPECT_EQ(readBack(cell), 100);
}

TEST_F(Order, UnregisterWaitsForPendingKernels) {
  int value = 0;
  mgpuMemHostRegister(&value, sizeof value);
  const Gate gate(Gate::kBriefly);
  setsLate(static_cast<int *>(direct::host::deviceAddress(&value)), gate);
  mgpuMemHostUnregister(&value);
  EXPECT_EQ(value, 1);
}

TEST_F(Order, FreeWaitsOnlyForKernelsThatTheHostCanSee) {
  int *managed = static_cast<int *>(mgpuMemAlloc(sizeof(int), nullptr, 1));
  *managed = 0;
  const Gate brief(Gate::kBriefly);
  mgpuMemFree(allocateInts(), setsLate(managed, brief));
  EXPECT_EQ(*managed, 1);

  const Gate gate;
  void *stream = mgpuStreamCreate();
  direct::host::launchWait(stream, gate.flag());
  launch("empty", stream);
  mgpuMemFree(managed, stream);
  EXPECT_TRUE(gate.isClosed());
}

} // namespace
