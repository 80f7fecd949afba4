// What the blocks of a thread block cluster share: their ids, each other's
// shared memory, and barrier.cluster.

#ifndef GANTRY_CPU_EXEC_FIBERS_CLUSTER_H
#define GANTRY_CPU_EXEC_FIBERS_CLUSTER_H

#include "cpu/exec/common/Launch.h"
#include "cpu/exec/fibers/Scheduler.h"

namespace gantry::cpu::fibers {

/// The running cluster. A block that is launched with no cluster is a cluster
/// of one. A block's rank is its number in the cluster.
class Cluster {
public:
  /// Begins the cluster whose block of rank 0 has the id `first`. An observer,
  /// if there is one, provides the shared memory. Otherwise that has
  /// `slackBytes` more on each side. Throws std::bad_alloc.
  void reset(const KernelCall &call, Dim3 first, unsigned fibersInBlock,
             size_t slackBytes, BlockObserver *blockObserver);

  unsigned blockCount() const { return blocks; }
  Dim3 blockId(uint32_t rank) const;
  /// How many threads have not ended, including those yet to start.
  unsigned liveThreads() const { return live; }

  /// The start of a block's shared memory.
  char *sharedMemory(uint32_t rank) const {
    return sharedStart + rank * sharedStride;
  }
  /// The rank of the block whose shared memory has the address, if any does.
  std::optional<uint32_t> rankOf(const char *address) const {
    const auto offset = static_cast<size_t>(address - sharedStart);
    if (offset >= blocks * sharedStride)
      return std::nullopt;
    return offset / sharedStride;
  }
  /// Returns the address in a block's shared memory that has the same low 18
  /// bits as `low`. Those are all that a wgmma descriptor keeps.
  char *fromLowBits(uint32_t rank, uint32_t low) const;

  // The cluster's barrier is split in two: a thread arrives, and waits later.

  /// Whether the thread has arrived in a phase that is not yet complete.
  bool isInOpenPhase(const Fiber &fiber) const {
    return fiber.clusterPhase == phase;
  }
  /// Counts the running thread, which must not be in the open phase already.
  void arrive(Scheduler &scheduler);
  /// Suspends the running thread until the phase in which it arrived is
  /// complete.
  void wait(Scheduler &scheduler);
  size_t waitingThreads() const { return waiting.size(); }

  /// Takes out the running thread as it ends, and completes the phase if that
  /// was waiting for it alone.
  void removeThread(Scheduler &scheduler, bool isLastOfBlock) {
    --live;
    if (blocks > 1 || arrived != 0)
      leaveBarrier(scheduler, isLastOfBlock);
  }

private:
  void leaveBarrier(Scheduler &scheduler, bool isLastOfBlock);
  void completePhaseIfFull(Scheduler &scheduler);

  BlockObserver *observer = nullptr;
  Dim3 firstBlock = {}, size = {};
  unsigned blocks = 0, live = 0;

  /// The shared memory of an unchecked run.
  Mapping shared;
  char *sharedStart = nullptr;
  size_t sharedStride = 0;

  /// Phases count from 1, because Fiber::clusterPhase has 0 for none.
  uint64_t phase = 1;
  unsigned arrived = 0;
  std::vector<Fiber *> waiting;
};

} // namespace gantry::cpu::fibers

#endif // GANTRY_CPU_EXEC_FIBERS_CLUSTER_H
