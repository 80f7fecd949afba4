// Runs the threads of one cluster from start to end, and keeps its first fault.

#ifndef GANTRY_CPU_EXEC_FIBERS_EXECUTOR_H
#define GANTRY_CPU_EXEC_FIBERS_EXECUTOR_H

#include "cpu/abi/Loops.h"
#include "cpu/exec/common/Shuffler.h"
#include "cpu/exec/fibers/Barriers.h"
#include "cpu/exec/fibers/Cluster.h"

#include <chrono>

namespace gantry::cpu::fibers {

/// Each host thread that runs blocks has one Executor, which it reuses for
/// every cluster. Threads start in the order of their block's rank and their
/// id, unless a seed shuffles the warps. A fiber runs them one after another
/// until one has to wait, so a kernel with no barrier needs a single fiber.
///
/// With code that is vectorised for warps, each warp is one such thread, which
/// has the ids of its first lane.
class Executor {
public:
  /// Runs the cluster whose first block is `id`, and returns its first fault.
  /// `warpCode` may be null. Throws std::bad_alloc if there is no memory for
  /// the stacks.
  std::optional<Fault> run(const KernelCall &kernelCall, Dim3 id,
                           BlockHost &blockHost, const loops::Code *warpCode);

  // The rest is valid only during `run`.

  const KernelCall &kernelCall() const { return *call; }
  BlockHost &blockHost() const { return *host; }
  /// It is null unless the run is checked.
  BlockObserver *blockObserver() const { return observer; }
  /// Differs for each cluster that this host thread runs, so that state kept
  /// elsewhere can tell when it is stale.
  uint64_t runNumber() const { return runs; }
  /// How many GPU threads each fiber runs side by side.
  unsigned fiberWidth() const { return width; }
  Fiber &running() const { return scheduler.running(); }

  /// Ends the running thread. Its stack is not unwound.
  [[noreturn]] void exitThread();

  /// Records a fault of `thread`, by default the running one, unless the
  /// cluster has a fault already. The threads go on.
  void noteFault(Fault::Kind kind, std::string_view what,
                 std::optional<uint32_t> thread = {});
  /// Offers the device a finding of `thread` after which the checks' state is
  /// still valid, and returns whether it took it. Otherwise the caller must
  /// record it.
  bool goesOnAfter(Fault::Kind kind, std::string_view what,
                   std::optional<uint32_t> thread = {});
  /// Forgets the recorded fault, to make room for a better explanation.
  void dropFault() { fault.reset(); }
  /// Records a fault of the running thread, with its source line in a checked
  /// run, and abandons the cluster.
  [[noreturn]] void stop(Fault::Kind kind, const std::string &what);

  /// Returns a thread's id, such as "[1,0,0]", with its block's if the cluster
  /// has several.
  std::string nameOf(uint32_t thread) const;
  /// Names a thread as CUDA does: "block: [0,0,0], thread: [1,0,0]".
  std::string location(uint32_t thread) const;

  /// The parts hold no pointers to each other. A call is passed those that it
  /// needs, so all are at fixed offsets from one address.
  Scheduler scheduler;
  Cluster cluster;
  Barriers barriers;
  Warps warps;

private:
  void reset(Dim3 id, const loops::Code *warpCode);
  void prepareBlock(uint32_t rank);
  void prepareShuffledWarp();
  void schedule();
  static void fiberMain(Scheduler::Transfer transfer);
  void beginThread();
  void endThread();
  void releaseSpinning();
  void releasePaused();
  void noteDeadlock();
  Fault faultOf(Fault::Kind kind, std::string_view what,
                std::optional<uint32_t> thread) const;

  const KernelCall *call = nullptr;
  BlockHost *host = nullptr;
  BlockObserver *observer = nullptr;
  std::optional<Fault> fault;
  uint64_t runs = 0;
  void (*entry)(const void *arguments) = nullptr;
  unsigned width = 1;

  /// The state that the next thread starts with, and its number in the cluster.
  simt::ThreadState next = {};
  uint32_t nextThread = 0;
  unsigned unstarted = 0;
  /// These are used only with a seed. `warpsToStart` lists the warps that have
  /// not started.
  std::optional<Shuffler> shuffler;
  std::vector<uint32_t> warpsToStart;

  std::optional<std::chrono::steady_clock::time_point> spinningSince;
  /// The host knows that this cluster may be spinning for another.
  bool stalled = false;
};

/// The Executor that is running, or last ran, a cluster on this host thread.
inline thread_local constinit Executor *currentExecutor = nullptr;

} // namespace gantry::cpu::fibers

#endif // GANTRY_CPU_EXEC_FIBERS_EXECUTOR_H
