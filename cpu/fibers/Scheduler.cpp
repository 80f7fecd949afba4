// Starts, switches and ends fibers.

#include "cpu/fibers/Scheduler.h"

#include "cpu/device/Faults.h"
#include "runtime/support/AddressSpace.h"
#include "runtime/support/CrashGuard.h"
#include "runtime/support/PerThread.h"
#include "runtime/support/Text.h"

#include <thread>

namespace gantry::cpu {
namespace {

using namespace boost::context::detail;
using simt::kDynamicSharedAlignment;

/// For the host code that runs on a fiber: printf, libm and signal handlers.
constexpr size_t kHostStackBytes = 64 * 1024;
/// For recursion and allocas of variable size.
constexpr size_t kDynamicStackBytes = 256 * 1024;
constexpr size_t kSharedGuardBytes = 1 << 20;
constexpr std::chrono::milliseconds kStallTime(10);

size_t roundUp(size_t bytes, size_t step) {
  return (bytes + step - 1) / step * step;
}

} // namespace

Scheduler::Scheduler()
    : fibers(simt::kMaxThreadsPerBlock),
      shared(simt::kMaxSharedBytes + kDynamicSharedAlignment,
             kSharedGuardBytes) {}

void Scheduler::reset(Dim3 id) {
  const Kernel &kernel = call->kernel;
  unstarted = live = call->block[0] * call->block[1] * call->block[2];
  next = {{shared.data(), shared.data() + roundUp(kernel.staticSharedBytes,
                                                  kDynamicSharedAlignment)},
          {}};
  std::ranges::copy(call->block, next.ids + simt::BlockSize);
  std::ranges::copy(id, next.ids + simt::BlockId);
  std::ranges::copy(call->grid, next.ids + simt::GridSize);
  for (unsigned first = 0; first < live; first += kernel.warpSize) {
    Warp &warp = warps[first / kernel.warpSize];
    const unsigned lanes = std::min(kernel.warpSize, live - first);
    warp.live = ~simt::LaneMask{0} >> (64 - lanes);
    warp.waiting = 0;
  }
  for (auto *list : {&ready, &atBarrier, &converging, &spinning, &unused})
    list->clear();
  namedBarriers.clear();
  fault.reset();
  spinningSince.reset();
  abandoned = stalled = false;
  barrierFlags = 0;
  fibersMade = 0;

  stackReserve = kernel.frameBytes + kHostStackBytes;
  // The odd size spreads the tops of the stacks over the cache's sets.
  stackBytes = 320 + roundUp(stackReserve, kPageBytes) +
               (kernel.checksStack ? kDynamicStackBytes : 0);
  if (stacks.size() < live * stackBytes)
    stacks = Mapping(live * stackBytes);

  watcher = call->watcher ? &call->watcher->beginBlock(*call) : nullptr;
  if (watcher)
    std::ranges::fill(next.shared, watcher->sharedMemory());
}

std::optional<Fault> Scheduler::run(const KernelCall &kernelCall, Dim3 id,
                                    BlockHost &blockHost) {
  call = &kernelCall;
  host = &blockHost;
  currentScheduler = this;
  reset(id);
  if (const auto crash = runGuarded([&] { schedule(); })) {
    const Fault seen = describeCrash(*crash);
    noteFault(seen.kind, seen.message);
  }
  if (watcher)
    watcher->noteBlockEnded();
  return std::move(fault);
}

void Scheduler::schedule() {
  while (live != 0 && !abandoned) {
    if (!ready.empty()) {
      // Fibers add to `ready` as they run.
      size_t done = 0;
      while (done < ready.size() && !abandoned) {
        resume(*ready[done++]);
        if (done == simt::kMaxThreadsPerBlock)
          break;
      }
      ready.erase(ready.begin(), ready.begin() + done);
    } else if (unstarted != 0) {
      resume(newFiber());
    } else if (!converging.empty() || !spinning.empty()) {
      releaseConverged();
      releaseSpinning();
    } else {
      noteDeadlock();
    }
  }
}

Scheduler::Fiber &Scheduler::newFiber() {
  if (unused.empty()) {
    fibers[fibersMade].stackBottom = stacks.data() + fibersMade * stackBytes;
    unused.push_back(&fibers[fibersMade++]);
  }
  Fiber &fiber = *unused.back();
  unused.pop_back();
  fiber.context =
      make_fcontext(fiber.stackBottom + stackBytes, stackBytes, fiberMain);
  return fiber;
}

void Scheduler::resume(Fiber &fiber) {
  running = &fiber;
  fiber.context = jump_fcontext(fiber.context, this).fctx;
}

void Scheduler::suspend() {
  schedulerContext = jump_fcontext(schedulerContext, nullptr).fctx;
}

void Scheduler::fiberMain(transfer_t transfer) {
  Scheduler &self = *static_cast<Scheduler *>(transfer.data);
  self.schedulerContext = transfer.fctx;
  for (;;) {
    self.beginThread();
    self.call->kernel.entry(self.call->arguments.data());
    if (self.unstarted == 0 || !self.ready.empty())
      self.exitThread();
    self.endThread();
  }
}

void Scheduler::beginThread() {
  running->state = next;
  running->spins = 0;
  uint32_t *ids = next.ids;
  warps[ids[simt::Warp]].lanes[ids[simt::Lane]] = running;
  --unstarted;
  if (++ids[simt::Lane] == call->kernel.warpSize) {
    ids[simt::Lane] = 0;
    ++ids[simt::Warp];
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    if (++ids[simt::ThreadId + axis] < call->block[axis])
      break;
    ids[simt::ThreadId + axis] = 0;
  }
}

void Scheduler::exitThread() {
  endThread();
  unused.push_back(running);
  suspend();
  __builtin_unreachable();
}

void Scheduler::spin() {
  if (++running->spins % 64 != 0)
    return;
  spinning.push_back(running);
  suspend();
}

void Scheduler::releaseSpinning() {
  if (spinning.empty())
    return;
  if (watcher && ready.empty()) {
    std::vector<uint32_t> threads(spinning.size());
    std::ranges::transform(spinning, threads.begin(),
                           [&](Fiber *fiber) { return indexOf(*fiber); });
    watcher->noteSpinning(threads);
  }
  ready.insert(ready.end(), spinning.begin(), spinning.end());
  spinning.clear();
  abandoned = fault || host->isCancelled();
  if (stalled) {
    host->noteStillStalled();
    return std::this_thread::yield();
  }
  const auto now = std::chrono::steady_clock::now();
  spinningSince = spinningSince.value_or(now);
  stalled = now - *spinningSince > kStallTime;
  if (stalled)
    host->noteStalled();
}

void Scheduler::checkStack(size_t bytes) {
  const size_t left =
      static_cast<char *>(__builtin_frame_address(0)) - running->stackBottom;
  if (left >= stackReserve && left - stackReserve >= bytes)
    return;
  noteFault(Fault::Kind::StackOverflow,
            concat("recursion and variable allocas passed the limit of ",
                   kDynamicStackBytes, " bytes"));
  abandon();
}

void Scheduler::abandon() {
  abandoned = true;
  suspend();
  __builtin_unreachable();
}

std::string Scheduler::nameOf(uint32_t thread) const {
  return concat('[', join(coordinatesOf(thread, call->block), ","), ']');
}

std::string Scheduler::location(uint32_t thread) const {
  const uint32_t *id = next.ids + simt::BlockId;
  return describeThread({id[0], id[1], id[2]},
                        coordinatesOf(thread, call->block));
}

void Scheduler::noteFault(Fault::Kind kind, std::string_view what,
                          std::optional<uint32_t> thread) {
  if (!fault)
    fault = faultIn(call->kernel, kind,
                    location(thread.value_or(threadIndex())), what);
}

std::optional<Fault> runBlock(const KernelCall &call, Dim3 id,
                              BlockHost &host) {
  try {
    return PerThread<Scheduler>::get().run(call, id, host);
  } catch (const std::bad_alloc &) {
    return Fault{Fault::Kind::Stopped,
                 concat('\'', call.kernel.name,
                        "': out of host memory for the stacks of a block")};
  }
}

} // namespace gantry::cpu
