// The ways into the fiber executor: from the device to run a block, and from
// compiled code to perform a SIMT operation.

#include "cpu/exec/fibers/Block.h"

#include "cpu/exec/common/Faults.h"
#include "cpu/exec/common/Printf.h"
#include "cpu/exec/fibers/Executor.h"
#include "runtime/support/Text.h"
#include "runtime/support/process/PerThread.h"

namespace gantry::cpu {
namespace {

using fibers::currentExecutor;
using simt::LaneMask;
using simt::Op;

uint32_t barrier(uint32_t flag) {
  fibers::Executor &self = *currentExecutor;
  return self.barriers.waitForBlock(self.scheduler, flag);
}

uint32_t namedBarrier(uint32_t id, uint32_t threads, uint32_t flag,
                      uint32_t waits) {
  fibers::Executor &self = *currentExecutor;
  return threads == 0
             ? barrier(flag)
             : self.barriers.arriveAtNamed(self.scheduler, self.warps, id,
                                           threads, flag, waits != 0);
}

uint64_t exchange(const fibers::WarpOperation &operation) {
  fibers::Executor &self = *currentExecutor;
  return self.warps.exchange(self.scheduler, operation);
}

LaneMask converge(uint32_t site) {
  fibers::Executor &self = *currentExecutor;
  return self.warps.converge(self.scheduler, site);
}

int32_t devicePrintf(const char *format, const char *arguments) {
  // A warp prints together, so its lanes finish one call before the next.
  if (currentExecutor->fiberWidth() == 1)
    converge(0);
  if (!format)
    return -1;
  const Formatted formatted = formatDevicePrintf(format, arguments);
  currentExecutor->blockHost().print(formatted.text);
  return formatted.argumentCount;
}

/// Returns the cluster's number for a thread of the running block.
uint32_t inCluster(uint32_t thread) {
  return currentExecutor->running().rank() * simt::kMaxThreadsPerBlock + thread;
}

void noteAssertion(uint32_t thread, const char *message, const char *file,
                   uint32_t line, const char *function) {
  fibers::Executor &self = *currentExecutor;
  self.noteFault(
      Fault::Kind::Assertion,
      reportAssertion(self.location(thread), message, file, line, function),
      thread);
}

void assertFail(const char *message, const char *file, uint32_t line,
                const char *function) {
  noteAssertion(currentExecutor->running().thread, message, file, line,
                function);
  currentExecutor->exitThread();
}

void assertFailInWarp(void *, uint32_t thread, const char *message,
                      const char *file, uint32_t line, const char *function) {
  noteAssertion(inCluster(thread), message, file, line, function);
}

void trapInWarp(void *, uint32_t thread) {
  const Fault trap = describeCrash({Crash::Kind::Trap});
  currentExecutor->noteFault(trap.kind, trap.message, inCluster(thread));
  currentExecutor->scheduler.abandon();
}

void checkStack(uint64_t bytes) {
  fibers::Executor &self = *currentExecutor;
  if (self.scheduler.hasStackFor(bytes))
    return;
  self.noteFault(Fault::Kind::StackOverflow,
                 concat("recursion and variable allocas passed the limit of ",
                        fibers::Scheduler::kDynamicStackBytes, " bytes"));
  self.scheduler.abandon();
}

} // namespace

std::optional<Fault> runBlock(const KernelCall &call, Dim3 id, BlockHost &host,
                              const loops::Code *warpCode) {
  try {
    return PerThread<fibers::Executor>::get().run(call, id, host, warpCode);
  } catch (const std::bad_alloc &) {
    return Fault{Fault::Kind::Stopped,
                 concat('\'', call.kernel.name,
                        "': out of host memory for the stacks of a block")};
  }
}

simt::HostSymbols fiberOperations() {
  simt::HostSymbols symbols = {
      {loops::kAssertSymbol, reinterpret_cast<void *>(assertFailInWarp)},
      {loops::kTrapSymbol, reinterpret_cast<void *>(trapInWarp)}};
  const auto add = [&](Op op, auto function) {
    symbols[simt::infoOf(op).name] = reinterpret_cast<void *>(+function);
  };
  add(Op::Thread, [] { return &currentExecutor->running().state; });
  add(Op::Barrier, barrier);
  add(Op::NamedBarrier, namedBarrier);
  add(Op::Shuffle,
      [](LaneMask mask, uint32_t value, uint32_t lane) -> uint32_t {
        return exchange({Op::Shuffle, mask, value, lane});
      });
  add(Op::Ballot, [](LaneMask mask, uint32_t flag) {
    return exchange({Op::Ballot, mask, flag, 0});
  });
  add(Op::Reduce, [](LaneMask mask, uint32_t value, uint32_t kind) -> uint32_t {
    return exchange({Op::Reduce, mask, value, kind});
  });
  add(Op::Collective,
      [](LaneMask mask, simt::CollectiveFunction function, const void *argument,
         uint32_t *words, uint32_t inputs, uint32_t outputs) {
        exchange(
            {Op::Collective, mask, inputs, outputs, function, argument, words});
      });
  add(Op::Converge, converge);
  add(Op::Yield, [](uint32_t site) {
    currentExecutor->warps.yield(currentExecutor->scheduler, site);
  });
  add(Op::Printf, devicePrintf);
  add(Op::AssertFail, assertFail);
  add(Op::Exit, [] { currentExecutor->exitThread(); });
  add(Op::Spin, [] { currentExecutor->scheduler.spin(); });
  add(Op::CheckStack, checkStack);
  return symbols;
}

} // namespace gantry::cpu
