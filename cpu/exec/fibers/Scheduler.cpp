// Makes fibers and their stacks, and gives them turns, with Boost.Context's
// lowest-level switch.

#include "cpu/exec/fibers/Scheduler.h"

#include "runtime/support/os/AddressSpace.h"

#include <algorithm>

namespace gantry::cpu::fibers {
namespace {

/// The stack for host code that runs on a fiber: printf, libm and signal
/// handlers.
constexpr size_t kHostStackBytes = 64 * 1024;
constexpr unsigned kSpinsPerTurn = 64;

} // namespace

void Scheduler::reset(unsigned threads, size_t frameBytes, bool grows) {
  for (auto *list : {&ready, &deferred, &spinning, &paused, &unused})
    list->clear();
  abandoned = false;
  idlePauses = fibersMade = 0;
  if (fibers.size() < threads)
    fibers.resize(threads);

  stackReserve = frameBytes + kHostStackBytes;
  const size_t pages = (stackReserve + kPageBytes - 1) / kPageBytes;
  // The odd size spreads the tops of the stacks over the cache's sets.
  stackBytes = 320 + pages * kPageBytes + (grows ? kDynamicStackBytes : 0);
  if (stacks.size() < threads * stackBytes)
    stacks = Mapping(threads * stackBytes);
}

void Scheduler::runReady() {
  // Fibers add to `ready` as they run. The limit keeps it from growing for
  // ever.
  size_t done = 0;
  while (done < ready.size() && !abandoned) {
    resume(*ready[done++]);
    if (done == simt::kMaxThreadsPerBlock)
      break;
  }
  ready.erase(ready.begin(), ready.begin() + done);
}

void Scheduler::orderWarps(std::span<const uint32_t> places) {
  std::ranges::sort(ready, {}, [&](const Fiber *fiber) {
    return std::pair(places[fiber->warp], fiber->thread);
  });
}

void Scheduler::exit() {
  unused.push_back(current);
  suspend();
  __builtin_unreachable();
}

void Scheduler::abandon() {
  abandoned = true;
  suspend();
  __builtin_unreachable();
}

void Scheduler::spin() {
  if (++current->spins % kSpinsPerTurn != 0)
    return;
  spinning.push_back(current);
  suspend();
}

void Scheduler::releaseSpinning() {
  ready.insert(ready.end(), spinning.begin(), spinning.end());
  spinning.clear();
}

void Scheduler::defer() {
  deferred.push_back(current);
  suspend();
}

void Scheduler::releaseDeferred() {
  ready.insert(ready.end(), deferred.begin(), deferred.end());
  deferred.clear();
}

void Scheduler::visitStack(uint32_t thread, void (*visit)()) {
  using namespace boost::context::detail;
  const std::span made(fibers.data(), fibersMade);
  const auto found = std::ranges::find_if(made, [&](const Fiber &fiber) {
    return fiber.thread == thread && std::ranges::count(unused, &fiber) == 0;
  });
  if (found == made.end())
    return;
  if (&*found == current &&
      isOnStack(static_cast<char *>(__builtin_frame_address(0))))
    return visit();
  // The visitor stays on the stack, and passes the fiber's next turn on to it.
  const auto visitor = [](Transfer from) {
    reinterpret_cast<void (*)()>(from.data)();
    return jump_fcontext(from.fctx, nullptr);
  };
  found->context =
      ontop_fcontext(found->context, reinterpret_cast<void *>(visit), visitor)
          .fctx;
}

bool Scheduler::pause(const void *subject) {
  current->subject = subject;
  paused.push_back(current);
  suspend();
  return current->result != 0;
}

void Scheduler::wake(const void *subject) {
  noteProgress();
  std::erase_if(paused, [&](Fiber *fiber) {
    if (fiber->subject != subject)
      return false;
    fiber->result = true;
    makeReady(fiber);
    return true;
  });
}

void Scheduler::releasePaused() {
  for (Fiber *fiber : paused) {
    fiber->result = false;
    makeReady(fiber);
  }
  idlePauses += paused.size();
  paused.clear();
}

bool Scheduler::hasStackFor(size_t bytes) const {
  const size_t left =
      static_cast<char *>(__builtin_frame_address(0)) - current->stackBottom;
  return left >= stackReserve && left - stackReserve >= bytes;
}

} // namespace gantry::cpu::fibers
