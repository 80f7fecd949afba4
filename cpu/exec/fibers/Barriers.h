// The barriers within a block: the one for all its threads, PTX's named
// barriers, and one for each warpgroup.

#ifndef GANTRY_CPU_EXEC_FIBERS_BARRIERS_H
#define GANTRY_CPU_EXEC_FIBERS_BARRIERS_H

#include "cpu/exec/fibers/Warps.h"

namespace gantry::cpu::fibers {

/// The barriers of every block in the running cluster. A thread that has ended
/// is never waited for. Each thread brings a flag, and a wait returns how many
/// flags were set, as bar.red.popc does.
class Barriers {
public:
  /// Begins a cluster with every barrier empty. The observer may be null.
  void reset(const KernelCall &call, unsigned fibersInBlock,
             BlockObserver *blockObserver);

  /// Takes out the running thread as it ends, and opens the barriers that were
  /// waiting for it alone. `warps` must have removed the thread already.
  void removeThread(Scheduler &scheduler, const Warps &warps) {
    Block &block = blocks[scheduler.running().rank()];
    --block.live;
    if (!block.waiting.empty())
      openIfFull(scheduler, block);
    for (NamedBarrier &barrier : block.named)
      countWarpIfFull(scheduler, warps, barrier);
  }
  /// How many threads of a block have not ended.
  unsigned liveThreads(uint32_t rank) const { return blocks[rank].live; }
  /// How many threads of a block are suspended at any of its barriers.
  size_t waitingThreads(uint32_t rank) const;

  /// Suspends the running thread until all its block has called this.
  uint32_t waitForBlock(Scheduler &scheduler, uint32_t flag);
  /// Arrives at the named barrier `id`, which opens once whole warps that add
  /// up to `threads` have arrived. Unless `waits`, it returns zero as soon as
  /// the thread's own warp has arrived, as bar.arrive does.
  uint32_t arriveAtNamed(Scheduler &scheduler, Warps &warps, uint32_t id,
                         uint32_t threads, uint32_t flag, bool waits);
  /// Suspends the running thread until its group of four warps has called this.
  void waitForWarpgroup(Scheduler &scheduler, Warps &warps);

private:
  /// Hardware counts a warp as a whole, however many of its lanes are live.
  struct NamedBarrier {
    /// For each warp, the lanes that have arrived since it was last counted.
    std::array<simt::LaneMask, kWarpsInBlock> arrived;
    /// How many threads open it, and how many the warps so far count for.
    uint32_t wanted, counted;
    uint32_t flags;
    std::vector<Fiber *> waiting;
  };

  struct Block {
    unsigned live;
    /// These two are the state of the barrier for the whole block.
    uint32_t flags;
    std::vector<Fiber *> waiting;
    /// The program's named barriers, and then one for each warpgroup. It is
    /// empty until the block uses one.
    std::vector<NamedBarrier> named;
  };

  void openIfFull(Scheduler &scheduler, Block &block);
  uint32_t arriveAt(Scheduler &scheduler, Warps &warps, size_t index,
                    uint32_t threads, uint32_t flag, bool waits);
  void countWarpIfFull(Scheduler &scheduler, const Warps &warps,
                       NamedBarrier &barrier);

  BlockObserver *observer = nullptr;
  unsigned warpSize = 0, blockThreads = 0;
  std::array<Block, simt::kMaxClusterBlocks> blocks = {};
};

} // namespace gantry::cpu::fibers

#endif // GANTRY_CPU_EXEC_FIBERS_BARRIERS_H
