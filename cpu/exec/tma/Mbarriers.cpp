// Implements PTX's mbarriers. Their state is kept in a table, not in shared
// memory, so that the use of one that this cluster has not initialised can be
// detected.

#include "cpu/exec/tma/Tma.h"
#include "runtime/support/process/PerThread.h"

#include <cstring>
#include <list>
#include <unordered_map>
#include <utility>

namespace gantry::cpu::tma {
namespace {

/// The limit of an mbarrier's count of arrivals, and of its count of bytes.
constexpr int32_t kMostCount = (1 << 20) - 1;
/// What an mbarrier's eight bytes of shared memory hold, so that overwriting
/// them can be detected.
constexpr uint64_t kMark = 0x726569727261626d;
/// After this many waits have failed with nothing else going on, they count as
/// a deadlock.
constexpr uint64_t kMostIdleWaits = 1 << 21;

struct Mbarrier {
  struct Copy {
    Issuer issuer;
    uint32_t bytes;
    std::function<void(Issuer)> make;
  };

  /// Makes the deferred copies, if every arrival of the phase has come.
  void settle() {
    BlockObserver *observer = executor().blockObserver();
    for (; pending == 0 && !copies.empty(); copies.pop_front()) {
      const Copy &copy = copies.front();
      copy.make(copy.issuer);
      if (observer)
        observer->noteSignalled(copy.issuer.thread, address);
      // A GPU credits a copy piece by piece, so a phase that expects too few
      // bytes ends on the way. A checked run reports that as a deadlock.
      int32_t rest = copy.bytes;
      if (!observer && bytes > 0 && bytes < rest && bytes % kChunkBytes == 0) {
        rest -= std::exchange(bytes, 0);
        noteChange();
      }
      bytes -= rest;
      noteChange();
    }
  }

  void noteChange() {
    if (pending != 0)
      return executor().scheduler.noteProgress();
    if (bytes == 0) {
      if (BlockObserver *observer = executor().blockObserver())
        observer->notePhaseEnded(address);
      ++phase;
      pending = expected;
    }
    executor().scheduler.wake(address);
  }

  void expect(int64_t more) {
    require(std::abs(bytes + more) <= kMostCount, "an mbarrier is to expect ",
            bytes + more, " bytes; the limit is ", kMostCount);
    bytes += more;
  }

  std::string describe() const {
    int64_t outstanding = bytes;
    for (const Copy &copy : copies)
      outstanding -= copy.bytes;
    return concat("whose phase ", phase, " lacks ", pending, " of ", expected,
                  " arrivals and ", outstanding < 0 ? "has an excess of " : "",
                  std::abs(outstanding), " bytes",
                  pending == 0 ? "; the count of bytes that it was told to "
                                 "expect does not match its copies"
                               : "");
  }

  const char *address = nullptr;
  int32_t expected = 0, pending = 0, bytes = 0;
  uint32_t phase = 0;
  std::list<Copy> copies = {};
};

/// Returns the mbarriers of the running cluster, by address.
std::unordered_map<const char *, Mbarrier> &mbarriers() {
  struct Table {
    uint64_t run = 0;
    std::unordered_map<const char *, Mbarrier> all;
  };
  Table &table = PerThread<Table>::get();
  if (table.run != executor().runNumber()) {
    table.run = executor().runNumber();
    table.all.clear();
  }
  return table.all;
}

Mbarrier *find(const char *address) {
  const auto found = mbarriers().find(address);
  if (found == mbarriers().end())
    return nullptr;
  require(std::memcmp(address, &kMark, sizeof kMark) == 0, "the mbarrier at ",
          static_cast<const void *>(address),
          " has been overwritten since it was initialised");
  return &found->second;
}

/// To the checks, the two ends of an mbarrier's life are plain writes, and each
/// use is an atomic update. So a use must be ordered between them.
void writeMark(char *address) {
  // The checks allow a read of a fiber's stack, but not of a host constant.
  const uint64_t mark = kMark;
  if (BlockObserver *observer = executor().blockObserver())
    observer->copy(observer->issuer(), address,
                   reinterpret_cast<const char *>(&mark), sizeof mark);
  else
    std::memcpy(address, &mark, sizeof mark);
}

void checkUse(const char *address) {
  if (BlockObserver *observer = executor().blockObserver())
    observer->checkUpdate(address, sizeof kMark);
}

/// Programs get by with no barrier after the initialisation, since a GPU starts
/// their threads together. So the other threads get their turn before an
/// uninitialised mbarrier counts as a fault.
Mbarrier &get(const char *address) {
  Mbarrier *found = find(address);
  while (!found && executor().scheduler.pause(address))
    found = find(address);
  require(found, "the mbarrier at ", static_cast<const void *>(address),
          " is not initialised");
  checkUse(address);
  return *found;
}

} // namespace

void init(char *mbarrier, uint32_t count) {
  requireRankOf(mbarrier, "an mbarrier");
  requireAligned(mbarrier, sizeof kMark, "an mbarrier");
  require(count >= 1 && count <= kMostCount, "an mbarrier's count is ", count,
          "; it must be from 1 to ", kMostCount);
  writeMark(mbarrier);
  const auto expected = static_cast<int32_t>(count);
  mbarriers()[mbarrier] = {mbarrier, expected, expected};
  executor().scheduler.wake(mbarrier);
  // Every thread of a block may initialise it. Let them all do so before any
  // uses it, or a late one would undo that use.
  executor().warps.converge(executor().scheduler, 0);
}

void invalidate(char *mbarrier) {
  if (mbarriers().erase(mbarrier) != 0)
    writeMark(mbarrier);
}

uint64_t arrive(char *mbarrier, uint32_t count, uint32_t bytes,
                uint32_t flags) {
  Mbarrier &state = get(mbarrier);
  state.settle();
  require(count <= static_cast<uint32_t>(state.pending), "it arrives with ",
          "the count ", count, " at an mbarrier ", state.describe());
  const uint64_t before = uint64_t{state.phase} << 32 | state.pending;
  state.expect(bytes);
  state.pending -= count;
  state.expected -= flags & ptx::Drops ? count : 0;
  require(!(flags & ptx::MustNotComplete) || state.pending != 0 ||
              state.bytes != 0,
          "an arrival with .noComplete completes its mbarrier's phase");
  if (BlockObserver *observer = executor().blockObserver())
    observer->noteArrived(executor().running().thread, mbarrier);
  state.noteChange();
  return before;
}

void expect(char *mbarrier, int32_t bytes) {
  Mbarrier &state = get(mbarrier);
  state.expect(bytes);
  if (BlockObserver *observer = executor().blockObserver();
      observer && bytes < 0)
    observer->noteArrived(executor().running().thread, mbarrier);
  state.noteChange();
}

void completeLater(char *mbarrier, uint32_t bytes,
                   std::function<void(Issuer)> copy) {
  Mbarrier &state = get(mbarrier);
  BlockObserver *observer = executor().blockObserver();
  state.copies.push_back(
      {observer ? observer->issuer() : Issuer(), bytes, std::move(copy)});
  state.noteChange();
}

uint32_t wait(char *mbarrier, uint32_t parity) {
  const auto isOver = [&] {
    Mbarrier *state = find(mbarrier);
    if (state && state->phase % 2 == parity % 2)
      state->settle();
    return state && state->phase % 2 != parity % 2;
  };
  while (!isOver()) {
    if (executor().scheduler.pause(mbarrier))
      continue;
    if (executor().scheduler.idlePauseCount() < kMostIdleWaits)
      return false;
    const Mbarrier *state = find(mbarrier);
    BlockObserver *observer = executor().blockObserver();
    require(false, "deadlock: it waits for an mbarrier ",
            state ? state->describe() : "that is not initialised",
            observer ? observer->describeWaits() : "");
  }
  checkUse(mbarrier);
  if (BlockObserver *observer = executor().blockObserver())
    observer->noteWoken(executor().running().thread, mbarrier);
  return true;
}

} // namespace gantry::cpu::tma
