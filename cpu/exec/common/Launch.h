// Describes a launch to an executor, and a fault to whoever made the launch.

#ifndef GANTRY_CPU_EXEC_COMMON_LAUNCH_H
#define GANTRY_CPU_EXEC_COMMON_LAUNCH_H

#include "cpu/abi/Operations.h"
#include "cpu/abi/Program.h"
#include "cpu/exec/common/Observer.h"

#include <optional>
#include <span>

namespace gantry::cpu {

/// An error that fails the device, as a GPU's exception does.
struct Fault {
  /// The driver API chooses its error code by this. Stopped covers all the
  /// rest, such as a trap, a deadlock or a race.
  enum class Kind { BadAddress, Misaligned, Assertion, StackOverflow, Stopped };
  /// The parts of the message of a kernel's fault.
  struct Parts {
    std::string kernel;
    /// It has the form "LINE: KIND: text", where either prefix may be missing.
    std::string what;
    /// These are set if the fault is known to be one thread's.
    std::optional<Dim3> block = {}, thread = {};
  };

  Kind kind;
  /// One line, which the driver API gives as the reason for its error code.
  std::string message;
  std::optional<Parts> parts = {};
  /// For a finding of a checked run, what the wrapper shows in place of the
  /// driver's error.
  std::string report = {};
};

/// What all the blocks of a launch share. The device keeps it and its kernel
/// alive until the last block has ended, and does not change it while they run.
struct KernelCall {
  const Kernel &kernel;
  Dim3 grid, block;
  /// The kernel's arguments, packed as Kernel::parameters says.
  std::vector<char> arguments;
  uint32_t dynamicSharedBytes = 0;
  /// PTX's %gridid, which differs from launch to launch.
  uint32_t gridId = 0;
  /// The size of a cluster, in blocks.
  Dim3 cluster = {1, 1, 1};
  /// Whether the launch or the kernel asked for clusters, as PTX's
  /// %is_explicit_cluster tells.
  bool isExplicitCluster = false;
  /// Whether all the blocks must run at once, so that they can wait for each
  /// other.
  bool isCooperative = false;
  /// For a cooperative launch, this points to the workspace that CUDA's
  /// cooperative groups use for grid.sync(). It holds its own size, and then
  /// the barrier's counter.
  std::array<uint32_t, 2> *gridWorkspace = nullptr;
  /// It is null unless the run is checked.
  std::shared_ptr<LaunchObserver> observer = {};
  /// The seed that shuffles the order of blocks and warps. With none, they run
  /// in the order of their numbers.
  std::optional<unsigned> seed = {};

  uint32_t blockThreads() const { return block[0] * block[1] * block[2]; }
  uint32_t clusterBlocks() const {
    return cluster[0] * cluster[1] * cluster[2];
  }
};

/// How a running block reaches the device that scheduled it. Blocks call it
/// from several host threads at once.
class BlockHost {
public:
  virtual ~BlockHost() = default;
  /// Whether something has faulted, so that what a thread is waiting for may
  /// never come.
  virtual bool isCancelled() = 0;
  /// The block has spun for a long time, perhaps for a block that has not
  /// started. The device may give that one a host thread.
  virtual void noteStalled() = 0;
  /// The block is spinning yet again after `noteStalled`. The device lets other
  /// host threads run.
  virtual void noteStillStalled() = 0;
  /// In a launch with a seed, the device may run another block now, until that
  /// one ends or spins. A block calls this after an atomic that may have taken
  /// a lock, so that locks are sometimes contended.
  virtual void yieldToAnotherBlock() = 0;
  /// Offers the device a finding after which the thread could safely go on.
  /// Returns true if the device accepts it and the thread is to go on, as under
  /// GANTRY_ON_ERROR=continue.
  virtual bool goesOnAfter(const Fault &fault) = 0;
  /// If a debugger is to stop at the fault, this prints it and returns true.
  virtual bool announceToDebugger(const Fault &fault) = 0;
  /// Takes the output of a kernel's printf.
  virtual void print(std::string_view text) = 0;
  /// Passes a tensor map that was just read at `address` through the device's
  /// descriptor cache, which may replace it with an older one.
  virtual void cacheTensorMap(const char *address, std::span<char> map) = 0;
  /// Drops the tensor map at `address` from that cache.
  virtual void evictTensorMap(const char *address) = 0;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_EXEC_COMMON_LAUNCH_H
