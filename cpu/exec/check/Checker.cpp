// Keeps the Context in step with the executor, and calls the checks' hooks.

#include "cpu/exec/check/Checker.h"

#include "cpu/exec/check/CheckedRun.h"
#include "cpu/exec/common/Faults.h"
#include "cpu/exec/fibers/Executor.h"
#include "runtime/support/Text.h"
#include "runtime/support/process/PerThread.h"

#include <bit>
#include <cstring>

namespace gantry::cpu::check {
namespace {

class CheckedLaunch final : public LaunchObserver {
public:
  CheckedLaunch(const ModuleInfo &moduleInfo, const Kernel &kernel, int device)
      : moduleInfo(moduleInfo),
        operation(Operation::Kind::Launch,
                  concat("kernel '", kernel.name, '\''), device) {
    CheckList::onLaunchSubmitted();
  }

  BlockObserver &beginBlock(const KernelCall &call, Dim3 first) override {
    currentChecker = &PerThread<Checker>::get();
    currentChecker->beginBlock(call, moduleInfo, operation,
                               numberOf(first, call.grid), shadow);
    return *currentChecker;
  }

private:
  const ModuleInfo &moduleInfo;
  const Operation operation;
  LaunchShadow shadow;
};

} // namespace

std::shared_ptr<LaunchObserver>
observeLaunch(const Program &program, const Kernel &kernel, int device) {
  return std::make_shared<CheckedLaunch>(*program.moduleInfo, kernel, device);
}

void Checker::beginLaunch(LaunchShadow &shadow) {
  const KernelCall &call = *context.call;
  context.operation->awaitTurn();
  context.threads.resize((call.clusterBlocks() - 1) *
                             simt::kMaxThreadsPerBlock +
                         call.blockThreads());
  context.layout.place(call, *context.moduleInfo);
  context.globalShadow.beginLaunch(shadow, *context.moduleInfo);
  checks.forEach([&](auto &check) { check.onLaunchBegin(context); });
  launchSequence = context.operation->sequence;
}

void Checker::beginBlock(const KernelCall &call, const ModuleInfo &moduleInfo,
                         const Operation &launch, uint32_t cluster,
                         LaunchShadow &shadow) {
  context.call = &call;
  context.moduleInfo = &moduleInfo;
  context.operation = &launch;
  if (launchSequence != launch.sequence)
    beginLaunch(shadow);
  else if (call.clusterBlocks() > 1) // The last cluster closed its windows.
    context.layout.place(call, moduleInfo);
  const uint32_t blockThreads = call.blockThreads();
  uint32_t index = 0;
  for (Thread &thread : context.threads) {
    const bool isAbsent = index % simt::kMaxThreadsPerBlock >= blockThreads;
    thread = {{}, index++, this, isAbsent};
  }
  if (context.order.beginCluster(
          moduleInfo, cluster,
          {call.kernel.warpSize, blockThreads, call.clusterBlocks()}))
    context.workgroupShadow.clear();
  context.origins.beginBlock();
  checks.forEach([&](auto &check) { check.onBlockBegin(context); });
}

Thread &Checker::runningThread() {
  return context.threads[fibers::currentExecutor->running().thread];
}

size_t Checker::sharedOffset(size_t offset) {
  return WorkgroupLayout::relocate(context.call->kernel, *context.moduleInfo,
                                   offset);
}

void Checker::noteBlockEnded() {
  checks.forEach([&](auto &check) { check.onBlockEnd(context); });
}

void Checker::noteBlockExited(uint32_t rank) {
  context.layout.closeBlock(rank);
}

void Checker::noteThreadEnded(uint32_t thread) {
  Thread &ended = context.threads[thread];
  ended.hasEnded = true;
  checks.forEach([&](auto &check) { check.onThreadEnd(context, ended); });
}

void Checker::noteAtBarrier(uint32_t thread) {
  lastAtBarrier = thread;
  checks.forEach([&](auto &check) {
    check.onBarrierArrive(context, context.threads[thread]);
  });
}

void Checker::noteBarrierOpened(uint32_t rank) {
  // A fence elsewhere may make up for a barrier that leaves out global memory.
  context.order.noteBarrier(rank, !isAtRelaxed(lastAtBarrier) ||
                                      context.moduleInfo->hasReleases);
  checks.forEach([&](auto &check) { check.onBarrierOpen(context, rank); });
}

bool Checker::isAtRelaxed(uint32_t thread) const {
  return context.moduleInfo->sites[context.threads[thread].waitSite].isRelaxed;
}

void Checker::noteArrived(uint32_t thread, const void *barrier) {
  if (isAtRelaxed(thread))
    context.order.noteRelaxedArrival(thread, barrier);
  else
    context.order.noteArrival(thread, barrier);
}

void Checker::noteSignalled(uint32_t thread, const void *mbarrier) {
  context.order.noteArrival(thread, mbarrier);
}

void Checker::notePhaseEnded(const void *barrier) {
  context.order.notePhaseEnd(barrier);
  if (barrier == &fibers::currentExecutor->cluster)
    checks.forEach([&](auto &check) { check.onClusterBarrier(context); });
}

void Checker::noteWoken(uint32_t thread, const void *barrier) {
  if (isAtRelaxed(thread))
    context.order.noteRelaxedWait(thread, barrier);
  else
    context.order.noteWait(thread, barrier);
  checks.forEach(
      [&](auto &check) { check.onAcquire(context, context.threads[thread]); });
}

void Checker::noteWarpSync(uint32_t warp, simt::LaneMask lanes, bool isWhole) {
  const Kernel &kernel = context.call->kernel;
  if (kernel.isLockstep ||
      !isAtRelaxed(warp * kernel.warpSize + std::countr_zero(lanes)))
    context.order.noteWarpSync(warp, lanes, isWhole);
  checks.forEach([&](auto &check) { check.onWarpSync(context, warp, lanes); });
}

void Checker::noteOutsideMask(uint32_t thread) {
  checks.forEach([&](auto &check) {
    check.onOutsideMask(context, context.threads[thread]);
  });
}

void Checker::noteSpinning(std::span<const uint32_t> spinning) {
  checks.forEach([&](auto &check) { check.onAllSpinning(context, spinning); });
}

Issuer Checker::issuer() {
  const Thread &thread = runningThread();
  return {thread.index, thread.waitSite, context.order.tick()};
}

void Checker::noteDeviceAccess(Thread &thread, uint32_t site,
                               MemoryAccess made) {
  const KernelAccess access = {made,
                               thread,
                               site,
                               /*alignMask=*/0,
                               context.layout.find(made.address),
                               /*isSpeculative=*/false};
  checks.forEach([&](auto &check) { check.onDeviceAccess(context, access); });
}

void Checker::checkRead(const char *start, size_t bytes) {
  Thread &thread = runningThread();
  if (checkAccess<Access::Read>(thread, start, bytes, thread.waitSite, 0) != 0)
    context.origins.report(thread, thread.waitSite);
  noteDeviceAccess(thread, thread.waitSite, {Access::Read, start, bytes});
}

void Checker::checkUpdate(const char *start, size_t bytes) {
  Thread &thread = runningThread();
  checkAccess<Access::AtomicWrite>(thread, start, bytes, thread.waitSite, 0);
  context.globalShadow.unlock();
}

void Checker::checkCopyStart(const char *start, size_t bytes) {
  Thread &thread = runningThread();
  checkAccess<Access::Write>(thread, start, bytes, thread.waitSite, 0);
  context.globalShadow.unlock();
  context.origins.confirmCopyStart(thread);
  checks.forEach(
      [&](auto &check) { check.onCopyStart(context, thread, start); });
  if (const Window *window = context.layout.find(start))
    context.workgroupShadow.mark(window->shadowIndexOf(start), bytes,
                                 kPending | kPoisoned);
}

void Checker::noteCopyEnd(const char *start, size_t bytes) {
  checks.forEach([&](auto &check) { check.onCopyEnd(context, start); });
  if (const Window *window = context.layout.find(start))
    context.workgroupShadow.unmark(window->shadowIndexOf(start), bytes,
                                   kPending);
}

void Checker::copy(Issuer issuer, char *to, const char *from, size_t bytes) {
  if (bytes == 0)
    return;
  Thread &thread = context.threads[issuer.thread];
  checkCopy(thread, to, from, bytes, issuer.site, 0, nullptr, nullptr);
  std::memmove(to, from, bytes);
  context.globalShadow.unlock();
  checks.forEach(
      [&](auto &check) { check.onCopy(context, issuer, from, bytes); });
  noteDeviceAccess(thread, issuer.site, {Access::Read, from, bytes});
  noteDeviceAccess(thread, issuer.site, {Access::Write, to, bytes});
}

/// Padding that the store overwrites stays padding.
void Checker::copyOverhang(char *to, const char *from, size_t bytes) {
  Thread &thread = runningThread();
  const KernelAccess access = {{Access::Write, to, bytes},
                               thread,
                               thread.waitSite,
                               /*alignMask=*/0,
                               /*window=*/nullptr,
                               /*isSpeculative=*/false};
  Spans padding;
  // A range that leaves its buffer is reported by the copy.
  if (const std::shared_ptr<Buffer> buffer = findBuffer(to);
      buffer && buffer == findBuffer(to + bytes - 1)) {
    ShadowAccessor(buffer, *context.operation)
        .checkAndRecord({Access::Read, to, bytes}, padding);
    checks.forEach(
        [&](auto &check) { check.onOverhang(context, access, from, padding); });
  }
  copy(issuer(), to, from, bytes);
  for (const Span &span : padding)
    poison(to + span.offset, span.bytes);
}

void Checker::checkTensorMap(const char *map, bool isStale) {
  Thread &thread = runningThread();
  checks.forEach(
      [&](auto &check) { check.onTensorMap(context, thread, map, isStale); });
}

void Checker::note(Note note, uint64_t operand) {
  Thread &thread = runningThread();
  checks.forEach(
      [&](auto &check) { check.onNote(context, thread, note, operand); });
}

std::string Checker::withLine(const std::string &what) {
  return context.withLine(runningThread().waitSite, what);
}

void Checker::checkCopy(Thread &thread, const char *to, const char *from,
                        size_t bytes, uint32_t site, uint32_t alignMask,
                        char *toShadow, const char *fromShadow) {
  Origins &origins = context.origins;
  origins.unwritten.clear();
  Spans carried = poisonedSpans(fromShadow, fromShadow ? bytes : 0);
  if (checkAccess<Access::Read>(thread, from, bytes, site, alignMask) != 0) {
    origins.reportIfRace(thread, site);
    carried.swap(origins.unwritten);
  }
  if (checkAccess<Access::Write>(thread, to, bytes, site, alignMask) != 0)
    origins.confirmWrite(thread, from);
  if (toShadow)
    std::memset(toShadow, 0, bytes);
  for (const Span &span : carried) {
    if (toShadow)
      std::memset(toShadow + span.offset, 0xff, span.bytes);
    else
      poison(to + span.offset, span.bytes);
  }
}

void Checker::poison(const char *start, size_t bytes) {
  checks.forEach([&](auto &check) { check.onPoison(context, start, bytes); });
}

Spans poisonedSpans(const char *shadow, size_t bytes) {
  Spans spans;
  for (size_t i = 0; i < bytes; ++i)
    if (shadow[i] != 0)
      extend(spans, i, 1);
  return spans;
}

} // namespace gantry::cpu::check
