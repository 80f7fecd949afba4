// Implements cp.async for a checked run. A copy's destination must not be used
// until the thread waits for the copy's group.

#include "cpu/exec/tma/Tma.h"
#include "runtime/support/process/PerThread.h"

#include <deque>
#include <unordered_map>

namespace gantry::cpu::tma {
namespace {

struct Copy {
  void make() const {
    BlockObserver &observer = *executor().blockObserver();
    // The checks allow a read of a fiber's stack, but not of a host constant.
    const std::array<char, kChunkBytes> zeros = {};
    observer.copy(issuer, to, from, sourceBytes);
    observer.copy(issuer, to + sourceBytes, zeros.data(), bytes - sourceBytes);
  }

  Issuer issuer;
  char *to;
  const char *from;
  uint32_t bytes, sourceBytes;
  uint64_t group;
};

struct Pending {
  void finishBefore(uint64_t group) {
    for (; !copies.empty() && copies.front().group < group;
         copies.pop_front()) {
      const Copy &copy = copies.front();
      executor().blockObserver()->noteCopyEnd(copy.to, copy.bytes);
      copy.make();
    }
  }

  std::deque<Copy> copies;
  /// The number of the group that has yet to be committed.
  uint64_t openGroup = 0;
};

/// Returns the unfinished copies of the running GPU thread.
Pending &pending() {
  struct Table {
    uint64_t run = 0;
    std::unordered_map<uint32_t, Pending> byThread;
  };
  Table &table = PerThread<Table>::get();
  if (table.run != executor().runNumber()) {
    table.run = executor().runNumber();
    table.byThread.clear();
  }
  return table.byThread[executor().running().thread];
}

} // namespace

void startCopy(char *to, const char *from, uint32_t bytes,
               uint32_t sourceBytes) {
  requireAligned(to, bytes, "the destination of cp.async");
  if (sourceBytes != 0)
    requireAligned(from, bytes, "the source of cp.async");
  BlockObserver &observer = *executor().blockObserver();
  Pending &own = pending();
  own.copies.push_back(
      {observer.issuer(), to, from, bytes, sourceBytes, own.openGroup});
  // A GPU may make the copy at any time until the wait, so it is checked both
  // now and then.
  own.copies.back().make();
  observer.checkCopyStart(to, bytes);
}

void commitCopies() { ++pending().openGroup; }

void waitForCopies(uint32_t groupsLeft) {
  Pending &own = pending();
  own.finishBefore(own.openGroup -
                   std::min<uint64_t>(groupsLeft, own.openGroup));
}

void finishCopies() { pending().finishBefore(UINT64_MAX); }

} // namespace gantry::cpu::tma
