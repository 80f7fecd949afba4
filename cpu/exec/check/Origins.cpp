// Records faulty accesses, and decides when they are reported.

#include "cpu/exec/check/Origins.h"

#include "cpu/exec/check/Context.h"
#include "cpu/exec/check/Wording.h"
#include "cpu/exec/fibers/Executor.h"

#include <utility>

namespace gantry::cpu::check {
namespace {

uint64_t keyOf(const Thread &thread, uint32_t shadow) {
  return uint64_t{thread.index} << 32 | (shadow & ~kFullyPoisoned);
}

} // namespace

void Origins::beginBlock() {
  storedSums.clear();
  faultyReads.clear();
  earlyReaders.clear();
  racingWrite.reset();
  passedRaces.clear();
}

Verdict Origins::defer(const Thread &thread, uint32_t site, Origin origin) {
  origin.thread = thread.index;
  origin.remedy = remedyFor(context, origin, site);
  const MemoryAccess &access = origin.access;
  const bool isRace = origin.conflict.epoch != 0;
  if (!writes(access.kind)) {
    faultyReads[keyOf(thread, site)] = origin;
    const bool isFull = isRace || unwritten[0].bytes == access.bytes;
    uint64_t mask = isRace ? ~0U : 0;
    for (const Span &span : unwritten)
      mask |= maskOf(span.offset, span.bytes);
    return mask << 32 | (isFull ? kFullyPoisoned : 0) | site;
  }
  if (access.kind != Access::Write || origin.conflict.access != Access::Write) {
    fail(thread, site, origin);
    return kUnfinishedWrite;
  }
  writeSite = site;
  racingWrite = origin;
  replaced.assign(access.address, access.bytes);
  return site;
}

uint32_t Origins::deferAbsentLane(const Thread &thread, uint32_t lane) {
  faultyReads[keyOf(thread, thread.waitSite)] = {
      .access = {}, .absentLane = lane, .thread = thread.index};
  return kFullyPoisoned | thread.waitSite;
}

void Origins::pass(const Thread &from, const Thread &to, uint32_t shadow) {
  if (const auto found = faultyReads.find(keyOf(from, shadow));
      found != faultyReads.end())
    faultyReads[keyOf(to, shadow)] = Origin(found->second);
}

void Origins::report(const Thread &thread, uint32_t shadow) {
  const auto found = faultyReads.find(keyOf(thread, shadow));
  // Only a value that is poison in LLVM's sense can have a shadow that no read
  // has made.
  if (found == faultyReads.end())
    context.stop(Fault::Kind::Stopped, thread, 0,
                 [] { return "use of an undefined value"; });
  fail(thread, shadow & ~kFullyPoisoned, found->second);
}

void Origins::reportIfRace(const Thread &thread, uint32_t shadow) {
  const auto found = faultyReads.find(keyOf(thread, shadow));
  if (found != faultyReads.end() && found->second.conflict.epoch)
    report(thread, shadow);
}

void Origins::excuseWrite(const Thread &thread, uint32_t lanes) {
  if (lanes == 0 || !racingWrite)
    return;
  const Conflict &other = racingWrite->conflict;
  if (other.cluster || siteOf(other.epoch) != writeSite)
    return;
  const char *address = racingWrite->access.address;
  auto &roundings = storedSums[address];
  const std::string stored(address, replaced.size());
  if (((threadOf(other.epoch) ^ thread.index) & ~lanes) == 0) {
    roundings[threadOf(other.epoch) % roundings.size()] = replaced;
    roundings[thread.index % roundings.size()] = stored;
    racingWrite.reset();
  } else if (std::ranges::count(roundings, stored) != 0) {
    racingWrite.reset();
  }
}

void Origins::confirmWrite(const Thread &thread, const char *bytes) {
  if (const std::optional<Origin> write = std::exchange(racingWrite, {});
      write &&
      replaced != std::string_view(bytes ? bytes : write->access.address,
                                   replaced.size()))
    fail(thread, writeSite, *write);
}

void Origins::confirmCopyStart(const Thread &thread) {
  if (const std::optional<Origin> write = std::exchange(racingWrite, {});
      write && (siteOf(write->conflict.epoch) != writeSite ||
                threadOf(write->conflict.epoch) == thread.index))
    fail(thread, writeSite, *write);
}

/// A read of workgroup memory that lacks a barrier often runs before the write
/// that it is meant for, and so looks like a read of unwritten bytes. That ends
/// only the reading thread. If a later access races with it, the race is the
/// real error and replaces the report.
void Origins::fail(const Thread &thread, uint32_t site, const Origin &origin) {
  fibers::Executor &executor = *fibers::currentExecutor;
  const Epoch other = origin.conflict.epoch;
  if (other && !origin.conflict.cluster &&
      std::ranges::count(earlyReaders, threadOf(other)) != 0)
    executor.dropFault();
  if (other &&
      (passedRaces.contains({site, siteOf(other)}) ||
       executor.goesOnAfter(Fault::Kind::Stopped,
                            context.withLine(site, describe(context, origin)),
                            origin.thread))) {
    passedRaces.emplace(site, siteOf(other));
    return;
  }
  context.noteFault(Fault::Kind::Stopped, context.threads[origin.thread], site,
                    describe(context, origin));
  if (other || origin.thread != thread.index ||
      !context.layout.find(origin.access.address))
    executor.scheduler.abandon();
  earlyReaders.push_back(thread.index);
  executor.exitThread();
}

} // namespace gantry::cpu::check
