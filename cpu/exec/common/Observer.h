// The interface through which a checked run follows the fiber executor. It lets
// the executor call the checks, which are a layer above it.

#ifndef GANTRY_CPU_EXEC_COMMON_OBSERVER_H
#define GANTRY_CPU_EXEC_COMMON_OBSERVER_H

#include "cpu/abi/Instrumentation.h"
#include "cpu/abi/Program.h"

#include <span>
#include <string>

namespace gantry::cpu {

struct KernelCall;

/// Says which thread issued an asynchronous operation, at which site in its
/// code, and at what time on the observer's logical clock.
struct Issuer {
  uint32_t thread, site;
  uint64_t time;
};

/// Follows one cluster, or one block if the launch has no clusters. Only the
/// host thread that runs the cluster calls it. A block's rank is its number in
/// the cluster, and threads and warps are numbered through the cluster as if
/// each block had kMaxThreadsPerBlock threads.
class BlockObserver {
public:
  virtual ~BlockObserver() = default;

  /// The observer provides the shared memory. This is the first block's, and
  /// each further block's is `sharedStride` bytes after the last.
  virtual char *sharedMemory() = 0;
  virtual size_t sharedStride() = 0;
  /// Returns the offset at which the observer keeps the byte that an unchecked
  /// run has at `offset` in a block's shared memory.
  virtual size_t sharedOffset(size_t offset) = 0;
  /// The whole cluster has ended, or has been abandoned.
  virtual void noteBlockEnded() = 0;
  /// One block of a cluster of several has no thread left.
  virtual void noteBlockExited(uint32_t rank) = 0;

  virtual void noteThreadEnded(uint32_t thread) = 0;
  /// A thread has reached the barrier for its whole block.
  virtual void noteAtBarrier(uint32_t thread) = 0;
  /// All the live threads of a block have reached that barrier.
  virtual void noteBarrierOpened(uint32_t rank) = 0;
  /// A thread has arrived at any other kind of barrier, which `barrier`
  /// identifies. This is a release, and the thread need not wait.
  virtual void noteArrived(uint32_t thread, const void *barrier) = 0;
  /// A copy that the thread issued has signalled this mbarrier.
  virtual void noteSignalled(uint32_t thread, const void *mbarrier) = 0;
  /// All the arrivals that such a barrier was waiting for have come.
  virtual void notePhaseEnded(const void *barrier) = 0;
  /// A thread's wait at such a barrier is over. This is an acquire.
  virtual void noteWoken(uint32_t thread, const void *barrier) = 0;
  /// Lanes have completed a warp operation together. `isWhole` says that they
  /// are all the warp's live lanes.
  virtual void noteWarpSync(uint32_t warp, simt::LaneMask lanes,
                            bool isWhole) = 0;
  /// A thread makes a warp operation whose mask leaves it out.
  virtual void noteOutsideMask(uint32_t thread) = 0;
  /// These threads are spinning, and no other is ready.
  virtual void noteSpinning(std::span<const uint32_t> threads) = 0;

  /// Says where the live threads wait, as the end of a deadlock's message.
  virtual std::string describeWaits() = 0;

  // The rest is for accesses that the device makes for a thread: those of
  // mbarriers, asynchronous copies and wgmma. They must be called on a fiber,
  // and do not return from an access that is wrong.

  /// Returns the running thread and its site, for a later `copy`.
  virtual Issuer issuer() = 0;
  virtual void checkRead(const char *start, size_t bytes) = 0;
  virtual void checkUpdate(const char *start, size_t bytes) = 0;
  /// An asynchronous copy to these bytes of workgroup memory has begun. Nothing
  /// may use them until `noteCopyEnd`, which is called just before the bytes
  /// are written.
  virtual void checkCopyStart(const char *start, size_t bytes) = 0;
  virtual void noteCopyEnd(const char *start, size_t bytes) = 0;
  /// Checks a copy, and makes it.
  virtual void copy(Issuer issuer, char *to, const char *from,
                    size_t bytes) = 0;
  /// Likewise for the bytes that a tensor store writes past the end of a row.
  virtual void copyOverhang(char *to, const char *from, size_t bytes) = 0;
  /// A copy uses this tensor map. `isStale` says that the device's descriptor
  /// cache holds an older version of it.
  virtual void checkTensorMap(const char *map, bool isStale) = 0;
  virtual void note(check::Note note, uint64_t operand) = 0;
  /// Puts the running thread's source line, if it is known, before a message.
  virtual std::string withLine(const std::string &what) = 0;
};

/// Follows one launch. Several host threads may call it at once.
class LaunchObserver {
public:
  virtual ~LaunchObserver() = default;

  /// Returns the observer of a cluster that is about to run on this host
  /// thread. It belongs to that thread, which reuses it for its next cluster.
  /// `first` is the id of the cluster's first block.
  virtual BlockObserver &beginBlock(const KernelCall &call, Dim3 first) = 0;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_EXEC_COMMON_OBSERVER_H
