// Counts the arrivals at a block's barriers, and opens them.

#include "cpu/exec/fibers/Barriers.h"

#include <algorithm>

namespace gantry::cpu::fibers {
namespace {

constexpr unsigned kWarpsInGroup = 4;

} // namespace

void Barriers::reset(const KernelCall &call, unsigned fibersInBlock,
                     BlockObserver *blockObserver) {
  observer = blockObserver;
  warpSize = call.kernel.warpSize;
  blockThreads = call.blockThreads();
  for (Block &block : std::span(blocks).first(call.clusterBlocks())) {
    block.live = fibersInBlock;
    block.flags = 0;
    block.waiting.clear();
    block.named.clear();
  }
}

size_t Barriers::waitingThreads(uint32_t rank) const {
  size_t count = blocks[rank].waiting.size();
  for (const NamedBarrier &barrier : blocks[rank].named)
    count += barrier.waiting.size();
  return count;
}

uint32_t Barriers::waitForBlock(Scheduler &scheduler, uint32_t flag) {
  Fiber &self = scheduler.running();
  if (observer)
    observer->noteAtBarrier(self.thread);
  Block &block = blocks[self.rank()];
  block.flags += flag;
  block.waiting.push_back(&self);
  openIfFull(scheduler, block);
  scheduler.suspend();
  return self.result;
}

void Barriers::openIfFull(Scheduler &scheduler, Block &block) {
  if (block.waiting.size() != block.live)
    return;
  sortByThread(block.waiting);
  for (Fiber *fiber : block.waiting) {
    fiber->result = block.flags;
    scheduler.makeReady(fiber);
  }
  block.waiting.clear();
  block.flags = 0;
  if (observer)
    observer->noteBarrierOpened(scheduler.running().rank());
}

uint32_t Barriers::arriveAtNamed(Scheduler &scheduler, Warps &warps,
                                 uint32_t id, uint32_t threads, uint32_t flag,
                                 bool waits) {
  return arriveAt(scheduler, warps, id % simt::kNamedBarriers, threads, flag,
                  waits);
}

void Barriers::waitForWarpgroup(Scheduler &scheduler, Warps &warps) {
  const uint32_t group = scheduler.running().warpInBlock() / kWarpsInGroup;
  constexpr uint32_t each = kWarpsInGroup * simt::kMinWarpSize;
  arriveAt(scheduler, warps, simt::kNamedBarriers + group,
           std::min(each, blockThreads - group * each), /*flag=*/0,
           /*waits=*/true);
}

uint32_t Barriers::arriveAt(Scheduler &scheduler, Warps &warps, size_t index,
                            uint32_t threads, uint32_t flag, bool waits) {
  Fiber &self = scheduler.running();
  std::vector<NamedBarrier> &all = blocks[self.rank()].named;
  all.resize(simt::kNamedBarriers + kWarpsInBlock / kWarpsInGroup);
  NamedBarrier &barrier = all[index];
  // A warp arrives as a whole, so no lane may get a round ahead of the others.
  if (!waits)
    warps.exchange(scheduler,
                   {simt::Op::NamedBarrier, ~simt::LaneMask{0}, 0, 0});
  if (observer)
    observer->noteArrived(self.thread, &barrier);
  barrier.arrived[self.warpInBlock()] |= self.laneBit();
  barrier.wanted = threads;
  barrier.flags += flag;
  if (waits)
    barrier.waiting.push_back(&self);
  countWarpIfFull(scheduler, warps, barrier);
  if (!waits)
    return 0;
  scheduler.suspend();
  return self.result;
}

/// Counts the running thread's warp if all its live lanes have arrived, and
/// opens the barrier if that is enough.
void Barriers::countWarpIfFull(Scheduler &scheduler, const Warps &warps,
                               NamedBarrier &barrier) {
  const Fiber &self = scheduler.running();
  simt::LaneMask &arrived = barrier.arrived[self.warpInBlock()];
  if (arrived == 0 || (warps.liveLanes(self.warp) & ~arrived) != 0)
    return;
  arrived = 0;
  barrier.counted += warpSize;
  if (barrier.counted < barrier.wanted)
    return;
  if (observer)
    observer->notePhaseEnded(&barrier);
  // Lanes of a warp that is still arriving wait for the next round.
  std::erase_if(barrier.waiting, [&](Fiber *fiber) {
    if (barrier.arrived[fiber->warpInBlock()] != 0)
      return false;
    if (observer)
      observer->noteWoken(fiber->thread, &barrier);
    fiber->result = barrier.flags;
    scheduler.makeReady(fiber);
    return true;
  });
  barrier.counted = barrier.flags = 0;
}

} // namespace gantry::cpu::fibers
