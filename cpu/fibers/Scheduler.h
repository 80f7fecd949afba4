// The threads of the running block, and whose turn it is.

#ifndef GANTRY_CPU_FIBERS_SCHEDULER_H
#define GANTRY_CPU_FIBERS_SCHEDULER_H

#include "cpu/fibers/Block.h"
#include "cpu/simt/Operations.h"
#include "runtime/support/Mapping.h"

#include <boost/context/detail/fcontext.hpp>

#include <chrono>

namespace gantry::cpu {

/// A lane's part in a warp operation.
struct Exchange {
  simt::Op op;
  simt::LaneMask mask;
  uint32_t value, operand;
  simt::CollectiveFunction function = nullptr;
  void *operands = nullptr;
};

/// One for each host thread that runs blocks. A fiber runs GPU threads one
/// after another until one has to wait, so a kernel with no barrier needs only
/// one. The order is fixed: by thread id at first, and then by arrival.
class Scheduler {
public:
  Scheduler();

  std::optional<Fault> run(const KernelCall &call, Dim3 id, BlockHost &host);

  /// The rest is for the running GPU thread; see simt::Op.
  simt::ThreadState &thread() { return running->state; }
  BlockHost &blockHost() { return *host; }
  uint32_t barrier(bool flag);
  uint32_t namedBarrier(uint32_t id, uint32_t threads, bool flag, bool waits);
  uint64_t exchange(const Exchange &part);
  simt::LaneMask converge(uint32_t site);
  void spin();
  void checkStack(size_t bytes);
  [[noreturn]] void exitThread();

  /// The running thread's place in the block.
  uint32_t threadIndex() const { return indexOf(*running); }
  bool isOnStack(const char *address) const {
    return static_cast<size_t>(address - stacks.data()) < stacks.size();
  }

  /// Keeps the block's first fault. It is the running thread's by default.
  void noteFault(Fault::Kind kind, std::string_view what,
                 std::optional<uint32_t> thread = {});
  bool hasFault() const { return fault.has_value(); }
  void dropFault() { fault.reset(); }
  /// Leaves the block, with its threads where they are.
  [[noreturn]] void abandon();

  /// Such as "[1,0,0]".
  std::string nameOf(uint32_t thread) const;
  /// As CUDA prints it: "block: [0,0,0], thread: [1,0,0]".
  std::string location(uint32_t thread) const;

private:
  struct Fiber {
    simt::ThreadState state;
    boost::context::detail::fcontext_t context;
    char *stackBottom;
    Exchange part;
    uint64_t result;
    unsigned spins;
  };

  struct Warp {
    /// Lanes that have not ended, and those among them that are in an exchange.
    simt::LaneMask live, waiting;
    std::array<Fiber *, simt::kMaxWarpSize> lanes;
  };

  struct NamedBarrier {
    /// For each warp, the lanes that have come since it was last counted.
    std::array<simt::LaneMask, simt::kMaxThreadsPerBlock / simt::kMinWarpSize>
        come;
    /// The threads that open it, and those of the warps counted so far.
    uint32_t wanted, counted;
    uint32_t flags;
    std::vector<Fiber *> waiting;
  };

  uint32_t indexOf(const Fiber &fiber) const {
    const uint32_t *ids = fiber.state.ids;
    return ids[simt::Warp] * call->kernel.warpSize + ids[simt::Lane];
  }

  void reset(Dim3 id);
  void schedule();
  Fiber &newFiber();
  void resume(Fiber &fiber);
  void suspend();
  static void fiberMain(boost::context::detail::transfer_t transfer);
  void beginThread();
  void endThread();
  void releaseBarrierIfFull();
  void countWarpIfFull(NamedBarrier &barrier, uint32_t warp);
  void completeExchangeIfFull(Warp &warp, const Exchange &part);
  void releaseConverged();
  void releaseSpinning();
  void noteDeadlock();

  const KernelCall *call = nullptr;
  BlockHost *host = nullptr;
  BlockWatcher *watcher = nullptr;
  std::optional<Fault> fault;
  bool abandoned = false;

  /// The state that the next thread starts with.
  simt::ThreadState next = {};
  unsigned unstarted = 0, live = 0;
  std::array<Warp, simt::kMaxThreadsPerBlock / simt::kMinWarpSize> warps = {};
  uint32_t barrierFlags = 0;
  /// Empty until the block uses one.
  std::vector<NamedBarrier> namedBarriers;
  std::optional<std::chrono::steady_clock::time_point> spinningSince;
  bool stalled = false;

  Fiber *running = nullptr;
  boost::context::detail::fcontext_t schedulerContext = nullptr;
  /// A fiber that is not running is in one of these, or waiting in a warp.
  std::vector<Fiber *> ready, atBarrier, converging, spinning, unused;
  std::vector<Fiber> fibers;
  size_t fibersMade = 0;

  Mapping shared, stacks;
  size_t stackBytes = 0, stackReserve = 0;
};

/// The one that is running a block on this host thread.
inline thread_local constinit Scheduler *currentScheduler = nullptr;

} // namespace gantry::cpu

#endif // GANTRY_CPU_FIBERS_SCHEDULER_H
