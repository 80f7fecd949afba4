// The CPU device itself, in no vendor's terms: it runs kernels and transfers,
// and keeps their faults and output. A driver API (cpu/api) checks a call's
// arguments and then calls this.

#ifndef GANTRY_CPU_DEVICE_DEVICESET_H
#define GANTRY_CPU_DEVICE_DEVICESET_H

#include "cpu/device/Memory.h"
#include "cpu/device/Queues.h"
#include "cpu/exec/common/Launch.h"

#include <atomic>

namespace gantry::cpu {

/// All the devices that one driver API shows to the process. They share its
/// host threads. Any thread may call it. It must never be destroyed, because
/// its threads never end.
class DeviceSet {
public:
  /// Reads the number of devices, their memory and the number of workers from
  /// the settings.
  DeviceSet();

  /// Queues a kernel and returns. The launch keeps `program` alive until the
  /// kernel has run.
  void launch(const std::shared_ptr<Queue> &queue,
              std::shared_ptr<const Program> program, KernelCall call);

  /// Queues `work`, which performs a copy or, if `from` is null, a memset. The
  /// addresses and size are for a checked run. A crash in `work` becomes a
  /// fault of the device. Returns the position just after the transfer.
  Position transfer(const std::shared_ptr<Queue> &queue, const void *to,
                    const void *from, size_t bytes, std::function<void()> work);

  /// Returns the device's first fault, or null. A fault is sticky: the device
  /// skips all its queued kernels and transfers until clearFaults. The pointer
  /// stays valid even then.
  const Fault *faultOf(int device) const { return faults[device].load(); }

  /// Records the fault, unless the device already has one.
  void noteFault(int device, Fault fault);
  /// Waits for each faulted device's queues to empty, and makes it usable
  /// again.
  void clearFaults();

  /// Writes out what kernels have printed. As on a GPU, their output is
  /// buffered until a driver call such as a launch or a wait.
  void flushOutput();

  const int deviceCount;
  /// How many host threads normally run one grid.
  const unsigned workers;
  Memory memory;
  Queues queues;

private:
  class Grid;

  void print(std::string_view text);

  std::vector<std::atomic<const Fault *>> faults;
  /// Cleared faults are kept, because other threads may still be reading them.
  std::vector<std::unique_ptr<const Fault>> clearedFaults;
  std::mutex clearingMutex;
  /// These threads run blocks alongside the thread that is draining the queue.
  ThreadPool workerPool;
  /// These threads start further blocks when the running ones have spun for a
  /// while, since they may be waiting for a block that has not started.
  ThreadPool sparePool;
  /// These threads run the blocks of cooperative launches, which must all run
  /// at once. A launch submits all its tasks while it holds `recruiting`, so
  /// that two launches cannot each take part of the pool and deadlock.
  ThreadPool cooperativePool;
  std::mutex recruiting;

  std::mutex outputMutex;
  std::string output;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_DEVICESET_H
