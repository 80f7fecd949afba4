// How a checked run follows the threads of a block.

#ifndef GANTRY_CPU_FIBERS_WATCHER_H
#define GANTRY_CPU_FIBERS_WATCHER_H

#include "cpu/simt/Operations.h"

#include <span>
#include <string>

namespace gantry::cpu {

struct KernelCall;

/// The running Scheduler calls it. A thread is named by its index in the block.
class BlockWatcher {
public:
  virtual ~BlockWatcher() = default;

  /// Stands for both the static and the dynamic part.
  virtual char *sharedMemory() = 0;
  virtual void noteBlockEnded() = 0;

  virtual void noteThreadEnded(uint32_t thread) = 0;
  /// The thread has come to a block barrier, which then opens.
  virtual void noteAtBarrier(uint32_t thread) = 0;
  virtual void noteBarrierOpened() = 0;
  /// The same for a named barrier, which a thread may leave without waiting.
  virtual void noteArrived(uint32_t thread) = 0;
  virtual void noteWoken(uint32_t thread) = 0;
  /// Lanes have met in a warp operation: all that have not ended, if `isWhole`.
  virtual void noteMeeting(uint32_t warp, simt::LaneMask lanes,
                           bool isWhole) = 0;
  /// These threads spin, and no other can run.
  virtual void noteSpinning(std::span<const uint32_t> threads) = 0;

  /// Where the threads wait, to follow the message of a deadlock.
  virtual std::string describeWaits() = 0;
};

class LaunchWatcher {
public:
  virtual ~LaunchWatcher() = default;

  /// For a block that is about to run on this host thread.
  virtual BlockWatcher &beginBlock(const KernelCall &call) = 0;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_FIBERS_WATCHER_H
