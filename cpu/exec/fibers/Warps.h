// Warp operations: shuffles, ballots, reductions, collectives and
// reconvergence.

#ifndef GANTRY_CPU_EXEC_FIBERS_WARPS_H
#define GANTRY_CPU_EXEC_FIBERS_WARPS_H

#include "cpu/exec/common/Launch.h"
#include "cpu/exec/fibers/Scheduler.h"

namespace gantry::cpu::fibers {

/// The warps of the running cluster. A warp operation is a rendezvous: each
/// lane leaves its operands in its Fiber and suspends, and the last to arrive
/// computes the results of all. A lane that has ended is never waited for.
class Warps {
public:
  /// Begins a cluster with every lane live. The observer may be null. If a
  /// fiber is `width` threads wide, it is its warp's only lane.
  void reset(const KernelCall &call, unsigned width,
             BlockObserver *blockObserver);

  /// Records which fiber runs a thread that is starting.
  void addThread(Fiber &fiber) {
    warps[fiber.warp].lanes[fiber.lane()] = &fiber;
  }
  /// Takes out the running thread as it ends, and completes the operations that
  /// were waiting for it alone.
  void removeThread(Scheduler &scheduler) {
    Warp &warp = warps[scheduler.running().warp];
    warp.live &= ~scheduler.running().laneBit();
    if (warp.waiting != 0)
      completeAllFull(scheduler, warp);
  }
  /// The lanes of a warp that have not ended, including those yet to start.
  simt::LaneMask liveLanes(uint32_t warp) const { return warps[warp].live; }

  /// Suspends the running thread until all live lanes in the operation's mask
  /// have called this with the same operation. Returns this lane's result.
  uint64_t exchange(Scheduler &scheduler, const WarpOperation &operation);

  /// Suspends the running thread until `releaseConverged`. Returns the lanes of
  /// its warp that were then waiting at the same `site`.
  simt::LaneMask converge(Scheduler &scheduler, uint32_t site);
  bool hasConverging() const { return !converging.empty(); }
  /// Call it when no fiber is ready, so that every lane that will reach a site
  /// has done so, unless it is spinning. A warp that runs in lockstep releases
  /// only its lowest site, and none while one of its lanes spins.
  void releaseConverged(Scheduler &scheduler);

  /// Suspends the running thread until `releaseEarliest` comes to `site`.
  void yield(Scheduler &scheduler, uint32_t site);
  bool hasYielded() const { return !yielded.empty(); }
  /// Call it when no fiber is ready. It releases the threads at the lowest site
  /// of a yield, or those that are converging at a site before that.
  void releaseEarliest(Scheduler &scheduler);
  /// Releases those of a warp's `lanes` that have yielded or are converging,
  /// and returns whether there were any. The caller must know that the warp's
  /// other lanes are further on in the code.
  bool releaseLagging(Scheduler &scheduler, uint32_t warp,
                      simt::LaneMask lanes);

private:
  static constexpr unsigned kWarps = simt::kMaxClusterBlocks * kWarpsInBlock;

  struct Warp {
    /// The lanes that have not ended, and those of them that are in `exchange`.
    simt::LaneMask live, waiting;
    std::array<Fiber *, simt::kMaxWarpSize> lanes;
  };

  /// These release the fibers for which `isDue(fiber)` holds, and return
  /// whether there were any. Lanes that converge at one site go together, if it
  /// holds for all of them.
  template <typename IsDue>
  bool releaseYieldedIf(Scheduler &scheduler, IsDue isDue);
  template <typename IsDue>
  bool releaseConvergedIf(Scheduler &scheduler, IsDue isDue);

  void completeIfFull(Scheduler &scheduler, Warp &warp,
                      const WarpOperation &operation);
  void completeAllFull(Scheduler &scheduler, Warp &warp);
  void runCollective(Warp &warp, simt::LaneMask members,
                     const WarpOperation &operation);

  BlockObserver *observer = nullptr;
  bool isLockstep = false;
  unsigned warpSize = 0;
  std::vector<Fiber *> converging, yielded;
  std::vector<uint32_t> words =
      std::vector<uint32_t>(simt::kMaxCollectiveWords * simt::kMaxWarpSize);
  std::array<Warp, kWarps> warps = {};
};

} // namespace gantry::cpu::fibers

#endif // GANTRY_CPU_EXEC_FIBERS_WARPS_H
