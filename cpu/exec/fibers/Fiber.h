// The state of one fiber: a stack of its own, and the GPU thread that is
// running on it. That may stand for a whole warp; see Executor.

#ifndef GANTRY_CPU_EXEC_FIBERS_FIBER_H
#define GANTRY_CPU_EXEC_FIBERS_FIBER_H

#include "cpu/abi/Operations.h"

#include <boost/context/detail/fcontext.hpp>

#include <algorithm>
#include <vector>

namespace gantry::cpu::fibers {

/// Threads and warps are numbered through the cluster as if every block had the
/// largest size, so a block's warps begin at a multiple of this.
inline constexpr unsigned kWarpsInBlock =
    simt::kMaxThreadsPerBlock / simt::kMinWarpSize;

/// What one lane brings to a warp operation.
struct WarpOperation {
  simt::Op op;
  /// The lanes that must all arrive before any goes on.
  simt::LaneMask mask;
  /// `value` is the lane's input. `operand` is a shuffle's source lane, a
  /// simt::Reduction, or the site of a simt::Op::Converge or Yield. For a
  /// simt::Op::Collective they count the inputs and the outputs.
  uint32_t value, operand;
  /// Only a simt::Op::Collective has these.
  simt::CollectiveFunction function = nullptr;
  const void *argument = nullptr;
  uint32_t *words = nullptr;
};

/// The Scheduler owns every Fiber. A suspended fiber is held by exactly one
/// waiting list, whose owner later passes it to Scheduler::makeReady.
struct Fiber {
  /// Compiled code reads the thread's ids and its shared memory from here.
  simt::ThreadState state;
  boost::context::detail::fcontext_t context;
  char *stackBottom;
  WarpOperation operation;
  /// Whoever ends the fiber's wait leaves the wait's result here.
  uint64_t result;
  /// How often the thread has called Scheduler::spin.
  unsigned spins;
  /// The numbers of its warp and of its thread in the cluster.
  uint32_t warp, thread;
  /// The phase of the cluster's barrier in which the thread last arrived at
  /// that barrier, or zero if it has no arrival left to wait on.
  uint64_t clusterPhase;
  /// The argument of its latest Scheduler::pause.
  const void *subject;

  /// The place of its block in the cluster.
  uint32_t rank() const { return warp / kWarpsInBlock; }
  uint32_t warpInBlock() const { return state.ids[simt::Warp]; }
  uint32_t lane() const { return state.ids[simt::Lane]; }
  simt::LaneMask laneBit() const { return simt::LaneMask{1} << lane(); }
};

/// Puts fibers that are to go on together in the order of their threads, as the
/// loop executor has them.
inline void sortByThread(std::vector<Fiber *> &fibers) {
  if (!std::ranges::is_sorted(fibers, {}, &Fiber::thread))
    std::ranges::sort(fibers, {}, &Fiber::thread);
}

} // namespace gantry::cpu::fibers

#endif // GANTRY_CPU_EXEC_FIBERS_FIBER_H
