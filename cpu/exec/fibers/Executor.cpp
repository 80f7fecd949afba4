// Starts and ends GPU threads, and decides what to do when none is ready.

#include "cpu/exec/fibers/Executor.h"

#include "cpu/exec/common/Faults.h"
#include "runtime/support/Text.h"
#include "runtime/support/os/Debugger.h"
#include "runtime/support/process/CrashGuard.h"

#include <algorithm>

namespace gantry::cpu::fibers {
namespace {

/// A cluster that has spun for this long may be waiting for one that has no
/// host thread yet.
constexpr std::chrono::milliseconds kStallTime(10);

} // namespace

std::optional<Fault> Executor::run(const KernelCall &kernelCall, Dim3 id,
                                   BlockHost &blockHost,
                                   const loops::Code *warpCode) {
  call = &kernelCall;
  host = &blockHost;
  currentExecutor = this;
  reset(id, warpCode);
  if (const auto crash = runGuarded([&] { schedule(); })) {
    const Fault seen =
        warpCode ? describeCrashOfGang(*crash) : describeCrash(*crash);
    // A debugger has already stopped at the signal.
    if (!fault)
      fault = faultOf(seen.kind, seen.message, std::nullopt);
  }
  if (observer)
    observer->noteBlockEnded();
  return std::move(fault);
}

void Executor::reset(Dim3 id, const loops::Code *warpCode) {
  ++runs;
  fault.reset();
  spinningSince.reset();
  // In a cooperative launch, every block has a host thread already.
  stalled = call->isCooperative;
  entry = warpCode ? warpCode->runWarp : call->kernel.entry;
  width = warpCode ? warpCode->gangs.width : 1;
  const unsigned fibersInBlock = (call->blockThreads() + width - 1) / width;
  unstarted = call->clusterBlocks() * fibersInBlock;
  scheduler.reset(unstarted,
                  warpCode ? warpCode->frameBytes : call->kernel.frameBytes,
                  !warpCode && call->kernel.checksStack);
  observer = call->observer ? &call->observer->beginBlock(*call, id) : nullptr;
  cluster.reset(*call, id, fibersInBlock, warpCode ? loops::kSlackBytes : 0,
                observer);
  barriers.reset(*call, fibersInBlock, observer);
  warps.reset(*call, width, observer);
  prepareBlock(0);
  shuffler.reset();
  if (call->seed) {
    const unsigned warpSize = call->kernel.warpSize;
    shuffler.emplace(*call->seed, numberOf(id, call->grid));
    warpsToStart = shuffler->permutation(
        call->clusterBlocks() * ((fibersInBlock + warpSize - 1) / warpSize));
    prepareShuffledWarp();
  }
}

/// Makes the first thread of the last of `warpsToStart` the next to start.
void Executor::prepareShuffledWarp() {
  const uint32_t number = warpsToStart.back();
  warpsToStart.pop_back();
  prepareBlock(number % call->clusterBlocks());
  next.ids[simt::Warp] = number / call->clusterBlocks();
  const uint32_t first = next.ids[simt::Warp] * call->kernel.warpSize;
  nextThread += first;
  std::ranges::copy(coordinatesOf(first, call->block), next.ids);
}

/// Makes a block's first thread the next to start.
void Executor::prepareBlock(uint32_t rank) {
  char *memory = cluster.sharedMemory(rank);
  nextThread = rank * simt::kMaxThreadsPerBlock;
  next = {{memory, memory + call->kernel.dynamicSharedOffset()}, {}};
  std::ranges::copy(call->block, next.ids + simt::BlockSize);
  std::ranges::copy(cluster.blockId(rank), next.ids + simt::BlockId);
  std::ranges::copy(call->grid, next.ids + simt::GridSize);
}

/// The order of the cases is the scheduling policy.
void Executor::schedule() {
  while (cluster.liveThreads() != 0 && !scheduler.isAbandoned()) {
    if (scheduler.hasReady()) {
      if (shuffler)
        scheduler.orderWarps(
            shuffler->permutation(call->clusterBlocks() * kWarpsInBlock));
      scheduler.runReady();
    } else if (unstarted != 0) {
      scheduler.start(fiberMain, this);
    } else if (scheduler.hasDeferred()) {
      scheduler.releaseDeferred();
    } else if (warps.hasYielded()) {
      warps.releaseEarliest(scheduler);
    } else if (warps.hasConverging() || !scheduler.spinningFibers().empty()) {
      warps.releaseConverged(scheduler);
      releaseSpinning();
    } else if (scheduler.hasPaused()) {
      releasePaused();
    } else {
      noteDeadlock();
    }
  }
}

inline void Executor::beginThread() {
  Fiber &fiber = running();
  uint32_t *ids = next.ids;
  const uint32_t rank = nextThread / simt::kMaxThreadsPerBlock;
  fiber.state = next;
  fiber.spins = 0;
  fiber.warp = rank * kWarpsInBlock + ids[simt::Warp];
  fiber.thread = nextThread;
  nextThread += width;
  fiber.clusterPhase = 0;
  warps.addThread(fiber);
  --unstarted;
  if (width > 1) {
    if (++ids[simt::Warp] * width >= call->blockThreads() && unstarted != 0)
      prepareBlock(rank + 1);
    return;
  }
  if (shuffler && unstarted != 0 &&
      (ids[simt::Lane] + 1 == call->kernel.warpSize ||
       fiber.thread % simt::kMaxThreadsPerBlock + 1 == call->blockThreads()))
    return prepareShuffledWarp();
  if (++ids[simt::Lane] == call->kernel.warpSize) {
    ids[simt::Lane] = 0;
    ++ids[simt::Warp];
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    if (++ids[simt::ThreadId + axis] < call->block[axis])
      return;
    ids[simt::ThreadId + axis] = 0;
  }
  if (unstarted != 0)
    prepareBlock(rank + 1);
}

inline void Executor::endThread() {
  const Fiber &fiber = running();
  scheduler.noteProgress();
  if (observer)
    observer->noteThreadEnded(fiber.thread);
  warps.removeThread(scheduler);
  barriers.removeThread(scheduler, warps);
  cluster.removeThread(scheduler, barriers.liveThreads(fiber.rank()) == 0);
}

void Executor::fiberMain(Scheduler::Transfer transfer) {
  Executor &self = *static_cast<Executor *>(transfer.data);
  self.scheduler.enter(transfer);
  for (;;) {
    self.beginThread();
    self.entry(self.call->arguments.data());
    if (self.unstarted == 0 || self.scheduler.hasReady())
      self.exitThread();
    self.endThread();
  }
}

void Executor::exitThread() {
  endThread();
  scheduler.exit();
}

void Executor::releaseSpinning() {
  const std::span<Fiber *const> spinning = scheduler.spinningFibers();
  if (spinning.empty())
    return;
  if (observer && !scheduler.hasReady()) {
    std::vector<uint32_t> threads(spinning.size());
    std::ranges::transform(spinning, threads.begin(), &Fiber::thread);
    observer->noteSpinning(threads);
  }
  scheduler.releaseSpinning();
  releasePaused(); // They may be what the others spin for.
  scheduler.noteProgress();
  if (stalled)
    return host->noteStillStalled();
  const auto now = std::chrono::steady_clock::now();
  spinningSince = spinningSince.value_or(now);
  stalled = now - *spinningSince > kStallTime;
  if (stalled)
    host->noteStalled();
}

/// After a fault, what the threads are waiting for may never come.
void Executor::releasePaused() {
  scheduler.releasePaused();
  if (fault || host->isCancelled())
    scheduler.markAbandoned();
}

void Executor::noteDeadlock() {
  size_t atBarriers = cluster.waitingThreads();
  for (uint32_t rank = 0; rank < cluster.blockCount(); ++rank)
    atBarriers += barriers.waitingThreads(rank);
  noteFault(
      Fault::Kind::Stopped,
      concat("deadlock: ", atBarriers, width > 1 ? " warps" : " threads",
             " wait at a barrier and ", cluster.liveThreads() - atBarriers,
             " in warp operations that the lanes in their masks never reach",
             observer ? observer->describeWaits() : ""));
  scheduler.markAbandoned();
}

Fault Executor::faultOf(Fault::Kind kind, std::string_view what,
                        std::optional<uint32_t> thread) const {
  constexpr uint32_t each = simt::kMaxThreadsPerBlock;
  const uint32_t first = thread.value_or(running().thread);
  const uint32_t left = call->blockThreads() - first % each;
  const uint32_t others = thread ? 0 : std::min(width, left) - 1;
  Fault made =
      faultIn(call->kernel, kind, orOneOfNext(location(first), others), what);
  if (made.parts && others == 0) {
    made.parts->block = cluster.blockId(first / each);
    made.parts->thread = coordinatesOf(first % each, call->block);
  }
  return made;
}

void Executor::noteFault(Fault::Kind kind, std::string_view what,
                         std::optional<uint32_t> thread) {
  if (fault)
    return;
  fault = faultOf(kind, what, thread);
  if (host->announceToDebugger(*fault))
    scheduler.visitStack(thread.value_or(running().thread), stopInDebugger);
}

bool Executor::goesOnAfter(Fault::Kind kind, std::string_view what,
                           std::optional<uint32_t> thread) {
  return host->goesOnAfter(faultOf(kind, what, thread));
}

void Executor::stop(Fault::Kind kind, const std::string &what) {
  noteFault(kind, observer ? observer->withLine(what) : what);
  scheduler.abandon();
}

std::string Executor::nameOf(uint32_t thread) const {
  constexpr uint32_t each = simt::kMaxThreadsPerBlock;
  return concat('[', join(coordinatesOf(thread % each, call->block), ","), ']',
                cluster.blockCount() == 1
                    ? ""
                    : concat(" of block [",
                             join(cluster.blockId(thread / each), ","), ']'));
}

std::string Executor::location(uint32_t thread) const {
  constexpr uint32_t each = simt::kMaxThreadsPerBlock;
  return describeThread(cluster.blockId(thread / each),
                        coordinatesOf(thread % each, call->block));
}

} // namespace gantry::cpu::fibers
