// Lays out a cluster's shared memory, and counts the arrivals at its barrier.

#include "cpu/exec/fibers/Cluster.h"

#include "cpu/exec/common/Faults.h"

#include <bit>

namespace gantry::cpu::fibers {
namespace {

constexpr size_t kBlockBytes =
    simt::kMaxSharedBytes + simt::kDynamicSharedAlignment;
constexpr size_t kSharedGuardBytes = 1 << 20;

} // namespace

void Cluster::reset(const KernelCall &call, Dim3 first, unsigned fibersInBlock,
                    size_t slackBytes, BlockObserver *blockObserver) {
  observer = blockObserver;
  firstBlock = first;
  size = call.cluster;
  blocks = call.clusterBlocks();
  live = blocks * fibersInBlock;
  phase = 1;
  arrived = 0;
  waiting.clear();
  if (observer) {
    sharedStart = observer->sharedMemory();
    sharedStride = observer->sharedStride();
    return;
  }
  // As on a GPU, a shared address of 32 bits is an offset from zero.
  sharedStride = kBlockBytes;
  if (const size_t bytes = blocks * kBlockBytes + 2 * slackBytes;
      shared.size() != bytes)
    shared = Mapping::withLowBitsZero(bytes, kSharedGuardBytes, slackBytes);
  sharedStart = shared.data() + slackBytes;
}

Dim3 Cluster::blockId(uint32_t rank) const {
  Dim3 id = firstBlock;
  for (size_t axis = 0; axis < 3 && rank != 0; ++axis)
    id[axis] += coordinatesOf(rank, size)[axis];
  return id;
}

char *Cluster::fromLowBits(uint32_t rank, uint32_t low) const {
  constexpr size_t range = std::bit_ceil(kBlockBytes);
  char *start = sharedMemory(rank);
  const size_t offset = (low - reinterpret_cast<uintptr_t>(start)) % range;
  return start + (observer ? observer->sharedOffset(offset) : offset);
}

void Cluster::arrive(Scheduler &scheduler) {
  Fiber &self = scheduler.running();
  if (observer)
    observer->noteArrived(self.thread, this);
  self.clusterPhase = phase;
  ++arrived;
  completePhaseIfFull(scheduler);
}

void Cluster::wait(Scheduler &scheduler) {
  Fiber &self = scheduler.running();
  if (isInOpenPhase(self)) {
    waiting.push_back(&self);
    scheduler.suspend();
  }
  self.clusterPhase = 0;
  if (observer)
    observer->noteWoken(self.thread, this);
}

void Cluster::completePhaseIfFull(Scheduler &scheduler) {
  if (arrived != live)
    return;
  if (observer)
    observer->notePhaseEnded(this);
  ++phase;
  arrived = 0;
  for (Fiber *fiber : waiting)
    scheduler.makeReady(fiber);
  waiting.clear();
}

void Cluster::leaveBarrier(Scheduler &scheduler, bool isLastOfBlock) {
  const Fiber &self = scheduler.running();
  if (observer && blocks > 1) {
    observer->noteArrived(self.thread, this);
    if (isLastOfBlock)
      observer->noteBlockExited(self.rank());
  }
  arrived -= isInOpenPhase(self);
  if (arrived != 0)
    completePhaseIfFull(scheduler);
}

} // namespace gantry::cpu::fibers
