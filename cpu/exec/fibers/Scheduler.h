// Owns the fibers of one host thread and switches between them.

#ifndef GANTRY_CPU_EXEC_FIBERS_SCHEDULER_H
#define GANTRY_CPU_EXEC_FIBERS_SCHEDULER_H

#include "cpu/abi/Program.h"
#include "cpu/exec/fibers/Fiber.h"
#include "runtime/support/os/Mapping.h"

#include <span>

namespace gantry::cpu::fibers {

/// A cooperative scheduler. A fiber runs until it suspends itself, and ready
/// fibers run in the order in which they became ready, so every run of a kernel
/// has the same schedule. Each switch is between a fiber and the host thread's
/// own stack, never from one fiber to another. One host thread makes all calls.
class Scheduler {
public:
  using Transfer = boost::context::detail::transfer_t;

  /// The stack that a thread has for recursion and allocas of variable size.
  static constexpr size_t kDynamicStackBytes = 256 * 1024;

  // These are called on the host thread's own stack.

  /// Forgets every fiber, and makes room for `threads` of them, each with
  /// `frameBytes` of stack and, if `grows`, kDynamicStackBytes more. Throws
  /// std::bad_alloc.
  void reset(unsigned threads, size_t frameBytes, bool grows);
  /// Runs `main` on a new fiber until it suspends. `main` finds `argument` in
  /// its Transfer, must begin by calling `enter`, and must not return.
  void start(void (*main)(Transfer), void *argument);
  /// Gives a turn to the ready fibers, up to a block's worth.
  void runReady();
  /// Sorts the ready fibers by `places[warp]`, and then by thread.
  void orderWarps(std::span<const uint32_t> places);
  /// Makes every spinning fiber ready.
  void releaseSpinning();
  /// Makes every deferred fiber ready.
  void releaseDeferred();
  /// Makes every paused fiber ready, with its pause returning false.
  void releasePaused();

  // These are called on the running fiber.

  void enter(Transfer transfer) { hostContext = transfer.fctx; }
  /// Gives up the turn. The caller must have put the fiber on a waiting list.
  void suspend() {
    hostContext =
        boost::context::detail::jump_fcontext(hostContext, nullptr).fctx;
  }
  /// Ends the fiber, whose stack the next `start` may reuse.
  [[noreturn]] void exit();
  /// Stops the whole run. No fiber is resumed and no stack is unwound.
  [[noreturn]] void abandon();
  /// Notes one iteration of a loop that may be waiting for another thread, and
  /// now and then gives up the turn until nothing else is ready.
  void spin();
  /// Gives up the turn until every thread has started and none is ready.
  void defer();
  /// Waits until `wake(subject)` and returns true, or until nothing else can
  /// run and returns false.
  bool pause(const void *subject);
  void wake(const void *subject);
  /// Whether the running fiber can take `bytes` more stack and still have room
  /// for the kernel's fixed frames and for host code.
  bool hasStackFor(size_t bytes) const;

  // These may be called on either.

  /// Calls `visit` on the stack of a thread that is running or suspended, and
  /// does nothing for any other thread.
  void visitStack(uint32_t thread, void (*visit)());
  /// The fiber that is running, or that ran last.
  Fiber &running() const { return *current; }
  /// Ends a suspended fiber's wait.
  void makeReady(Fiber *fiber) { ready.push_back(fiber); }
  bool hasReady() const { return !ready.empty(); }
  bool hasDeferred() const { return !deferred.empty(); }
  bool hasPaused() const { return !paused.empty(); }
  std::span<Fiber *const> spinningFibers() const { return spinning; }
  bool isAbandoned() const { return abandoned; }
  /// Stops the run once the running fiber, if any, has suspended.
  void markAbandoned() { abandoned = true; }

  /// How many pauses have returned false since the last `wake` or
  /// `noteProgress`. A caller that pauses in a loop detects deadlock by it.
  uint64_t idlePauseCount() const { return idlePauses; }
  void noteProgress() { idlePauses = 0; }

  /// Whether the address is in the stack of any fiber.
  bool isOnStack(const char *address) const {
    return static_cast<size_t>(address - stacks.data()) < stacks.size();
  }

private:
  void resume(Fiber &fiber, void *argument = nullptr);

  Fiber *current = nullptr;
  boost::context::detail::fcontext_t hostContext = nullptr;
  bool abandoned = false;
  uint64_t idlePauses = 0;
  std::vector<Fiber *> ready, deferred, spinning, paused, unused;
  std::vector<Fiber> fibers;
  /// The first so many of `fibers` have been given a stack in this run.
  size_t fibersMade = 0;

  /// One mapping holds all the stacks, with no guard pages between them.
  Mapping stacks;
  /// The size of each stack, and the part of it that `hasStackFor` keeps free.
  size_t stackBytes = 0, stackReserve = 0;
};

inline void Scheduler::resume(Fiber &fiber, void *argument) {
  current = &fiber;
  fiber.context =
      boost::context::detail::jump_fcontext(fiber.context, argument).fctx;
}

inline void Scheduler::start(void (*main)(Transfer), void *argument) {
  if (unused.empty()) {
    fibers[fibersMade].stackBottom = stacks.data() + fibersMade * stackBytes;
    unused.push_back(&fibers[fibersMade++]);
  }
  Fiber &fiber = *unused.back();
  unused.pop_back();
  fiber.context = boost::context::detail::make_fcontext(
      fiber.stackBottom + stackBytes, stackBytes, main);
  resume(fiber, argument);
}

} // namespace gantry::cpu::fibers

#endif // GANTRY_CPU_EXEC_FIBERS_SCHEDULER_H
