// The functions that instrumented code calls: one for each check::Call, and a
// kernel's malloc and free.

#include "cpu/exec/check/CheckedRun.h"
#include "cpu/exec/check/Checker.h"
#include "cpu/exec/fibers/Executor.h"

#include <bit>

namespace gantry::cpu::check {
namespace {

/// Nearly all accesses end in the fast path, with no call and no loop.
template <Access A>
Verdict checkCommonAccess(Thread &thread, const char *address, size_t bytes,
                          uint32_t site, uint32_t alignMask) {
  Checker &checker = *thread.checker;
  // Each size is passed as a constant, so that the loops over words vanish.
  if (reinterpret_cast<uintptr_t>(address) % 4 == 0 &&
      (bytes == 4
           ? checker.tryFastAccess<A>(thread, address, 4, site, alignMask)
           : bytes == 8 &&
                 checker.tryFastAccess<A>(thread, address, 8, site, alignMask)))
    return 0;
  return Checker::checkAccess<A>(thread, address, bytes, site, alignMask);
}

Origins &originsOf(const Thread &thread) {
  return thread.checker->context.origins;
}

Verdict readPoisoned(Thread &thread, const char *address, size_t bytes,
                     uint32_t site, const char *shadow, char *array,
                     size_t arrayBytes) {
  Origins &origins = originsOf(thread);
  origins.unwritten = poisonedSpans(shadow, bytes);
  return origins.defer(
      thread, site, {{Access::Read, address, bytes}, {}, {array, arrayBytes}});
}

void overrun(Thread &thread, const char *address, size_t bytes, uint32_t site,
             uint32_t kind, char *array, size_t arrayBytes) {
  Checker &checker = *thread.checker;
  const KernelAccess access = {{static_cast<Access>(kind), address, bytes},
                               thread,
                               site,
                               /*alignMask=*/0,
                               /*window=*/nullptr,
                               /*isSpeculative=*/false};
  const Extent extent = {array, arrayBytes, Extent::Kind::Private};
  checker.checks.forEach([&](auto &check) {
    check.onPrivateOverrun(checker.context, access, extent);
  });
}

/// Unless some thread looks at what an atomic reads, atomics order nothing.
void afterAtomic(Thread &thread, const char *address, uint32_t bytes,
                 uint32_t site, uint32_t kind) {
  Context &context = thread.checker->context;
  const auto access = static_cast<Access>(kind);
  if (context.moduleInfo->hasAcquires)
    for (uint32_t offset = 0; offset < bytes;
         offset += context.moduleInfo->flagBytes)
      context.globalShadow.finishAtomic(
          thread.index, {address + offset, context.moduleInfo->sites[site],
                         acquires(access), writes(access), nullptr});
  context.globalShadow.unlock();
  // The thread may have taken a lock or a ticket.
  if (context.call->seed && access == Access::Exchange &&
      !context.layout.find(address))
    fibers::currentExecutor->blockHost().yieldToAnotherBlock();
}

void pollIteration(Thread &thread, uint32_t site, uint32_t isFirst,
                   uint64_t hash) {
  Checker &checker = *thread.checker;
  thread.waitSite = site;
  checker.checks.forEach([&](auto &check) {
    check.onPollIteration(checker.context, thread, isFirst != 0, hash);
  });
}

void *deviceMalloc(size_t bytes) {
  try {
    return allocate(std::max<size_t>(bytes, 1), Extent::Kind::Heap,
                    currentChecker->context.operation->device);
  } catch (const std::bad_alloc &) {
    return nullptr;
  }
}

void deviceFree(const char *address) {
  Checker &checker = *currentChecker;
  Thread &thread = checker.runningThread();
  checker.checks.forEach(
      [&](auto &check) { check.onFree(checker.context, thread, address); });
  removeBuffer(address);
}

} // namespace

simt::HostSymbols checkCalls() {
  simt::HostSymbols symbols = {
      {"malloc", reinterpret_cast<void *>(deviceMalloc)},
      {"free", reinterpret_cast<void *>(deviceFree)}};
  const auto add = [&](Call call, auto function) {
    symbols[nameOf(call)] = reinterpret_cast<void *>(+function);
  };
  add(Call::Read, checkCommonAccess<Access::Read>);
  add(Call::Write, checkCommonAccess<Access::Write>);
  add(Call::AtomicRead, Checker::checkAccess<Access::AtomicRead>);
  add(Call::AtomicWrite, Checker::checkAccess<Access::AtomicWrite>);
  add(Call::Update, checkCommonAccess<Access::Update>);
  add(Call::Exchange, Checker::checkAccess<Access::Exchange>);
  add(Call::SpeculativeRead, Checker::checkAccess<Access::Read, true>);
  add(Call::ReadPoisoned, readPoisoned);
  add(Call::Thread, [] { return &currentChecker->runningThread(); });
  add(Call::Report,
      [](Thread &t, uint32_t shadow) { originsOf(t).report(t, shadow); });
  add(Call::ReportRace,
      [](Thread &t, uint32_t shadow) { originsOf(t).reportIfRace(t, shadow); });
  add(Call::AfterWrite, [](Thread &t, uint32_t lanes) {
    originsOf(t).excuseWrite(t, lanes);
    originsOf(t).confirmWrite(t);
    t.checker->context.globalShadow.unlock();
  });
  add(Call::AfterAtomic, afterAtomic);
  add(Call::Fence, [](Thread &t, uint32_t site) {
    if (Context &context = t.checker->context; context.moduleInfo->hasAcquires)
      context.order.noteFence(t.index, context.moduleInfo->sites[site]);
  });
  add(Call::Wgmma, [](Thread &t, uint32_t isComputed) {
    return t.checker->checks.get<AsyncOperandCheck>().issueWgmma(
        t.checker->context, t, isComputed != 0);
  });
  add(Call::UseAccumulator, [](Thread &t, uint64_t ticket, uint32_t site) {
    t.checker->checks.get<AsyncOperandCheck>().useAccumulator(
        t.checker->context, t, ticket, site);
  });
  add(Call::Poison, [](Thread &t, const char *address, uint32_t mask) {
    for (; mask != 0; mask &= mask - 1)
      t.checker->poison(address + std::countr_zero(mask), 1);
  });
  add(Call::Copy, [](Thread &t, const char *to, const char *from, size_t bytes,
                     uint32_t site, uint32_t alignMask, char *toShadow,
                     const char *fromShadow) {
    t.checker->checkCopy(t, to, from, bytes, site, alignMask, toShadow,
                         fromShadow);
  });
  add(Call::Overrun, overrun);
  add(Call::PollIteration, pollIteration);
  return symbols;
}

} // namespace gantry::cpu::check
