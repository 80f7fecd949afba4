// The shadow memory of a cluster's workgroup memory, which finds races and
// reads of bytes that were never written.
//
// As in FastTrack, a location keeps the epoch of its last write. Where
// FastTrack falls back to a vector clock for concurrent reads, this keeps two
// of them, and likewise two atomic updates.

#ifndef GANTRY_CPU_EXEC_CHECK_WORKGROUPSHADOW_H
#define GANTRY_CPU_EXEC_CHECK_WORKGROUPSHADOW_H

#include "cpu/exec/check/HappensBefore.h"
#include "runtime/support/os/Mapping.h"

#include <array>

namespace gantry::cpu::check {

/// Bytes are named by their index in the shadow (see Window::shadowIndexOf).
/// One host thread makes all calls.
class WorkgroupShadow {
public:
  /// In each block's part, the static buffers are at their offsets and the
  /// dynamic memory is after them.
  static constexpr size_t kBytesInBlock = simt::kMaxSharedBytes + 4;
  static constexpr size_t kBytes = simt::kMaxClusterBlocks * kBytesInBlock;

  explicit WorkgroupShadow(const HappensBefore &order) : order(order) {}

  /// Forgets all epochs. It is needed only when the clock starts afresh, since
  /// a cluster otherwise finds all old epochs to be before its start.
  void clear();

  /// Records an access, and calls `onRace(Conflict)` for each access that it
  /// races with. If it reads, it also calls `onUnwritten(offset, bytes)` for
  /// the bytes that were never written, in ascending order. A read with site 0
  /// is checked but not recorded.
  template <Access A, typename OnRace, typename OnUnwritten>
  void access(size_t first, size_t bytes, uint32_t thread, uint32_t site,
              OnRace onRace, OnUnwritten onUnwritten) {
    const Epoch epoch = site ? order.epoch(thread, site) : 0;
    forEachCell(first, bytes, [&](Cell &cell, size_t offset, size_t size) {
      if (reads(A) && !isWritten(cell))
        onUnwritten(offset, size);
      if (const Conflict conflict = update<A>(cell, thread, epoch);
          conflict.epoch)
        onRace(conflict);
    });
  }

  /// The fast path: records an access to one aligned word of four bytes, and
  /// returns true, unless the access needs a closer look. Then `access` must
  /// follow.
  template <Access A>
  [[gnu::always_inline]] bool recordWord(size_t word, uint32_t thread,
                                         uint32_t site) {
    static_assert(A == Access::Read || A == Access::Write ||
                  A == Access::Update);
    Cell &cell = wordCells[word];
    const auto isBefore = [&](Epoch epoch) {
      return order.isTriviallyBefore(epoch, thread);
    };
    const auto areBefore = [&](const Pair &pair) {
      return isBefore(pair[0]) && isBefore(pair[1]);
    };
    if (!isBefore(cell.write) ||
        (reads(A) ? !isWritten(cell) : (cell.write & kPending) != 0) ||
        (writes(A) && !areBefore(cell.reads)) ||
        ((!isAtomic(A) || order.hasNarrowScopes) && !areBefore(cell.updates)))
      return false;
    Pair &pair = A == Access::Read ? cell.reads : cell.updates;
    if (A == Access::Write)
      cell.write = order.epoch(thread, site);
    else if (isBefore(pair[0]))
      pair[0] = order.epoch(thread, site);
    else if (!order.hasOnlyBarriers())
      return false;
    else if (isBefore(pair[1]) || order.areInOneWarp(pair[0], pair[1]))
      pair[1] = order.epoch(thread, site);
    return true;
  }

  /// These set and clear flags of the last write to each byte of a range.
  void mark(size_t first, size_t bytes, Epoch flags);
  void unmark(size_t first, size_t bytes, Epoch flags);

  /// Calls `visit(epoch, offset)` for the running cluster's last plain write to
  /// each part of a range.
  template <typename Visit>
  void forEachWrite(size_t first, size_t bytes, Visit visit) {
    forEachCell(first, bytes, [&](const Cell &cell, size_t offset, size_t) {
      if (cell.write > order.start)
        visit(cell.write, offset);
    });
  }
  /// Returns a write of any kind that is no earlier than `time`, and its offset
  /// in the range. The epoch is zero if there is none.
  std::pair<Epoch, size_t> findWriteSince(size_t first, size_t bytes,
                                          Time time);

private:
  /// Two unordered accesses by different threads can stand for any number,
  /// because whichever thread comes next differs from at least one of them.
  using Pair = std::array<Epoch, 2>;

  struct Cell {
    Epoch write;
    Pair reads, updates;
    /// If the write has kSameValue, a bit for each warp that has stored it.
    uint32_t warps;
  };

  /// A word has one cell until the cluster uses a part of it, and from then on
  /// one for each byte. The word's own cell then has this as its write.
  Epoch splitMark() const { return order.start | kPoisoned | kPending; }
  void split(size_t word);

  template <typename Visit>
  [[gnu::always_inline]] void forEachCell(size_t first, size_t bytes,
                                          Visit visit) {
    for (size_t offset = 0; offset < bytes;) {
      const size_t at = first + offset;
      Cell &word = wordCells[at / 4];
      const bool isSplit = word.write == splitMark();
      const bool isWhole = !isSplit && at % 4 == 0 && bytes - offset >= 4;
      if (!isWhole && !isSplit)
        split(at / 4);
      visit(isWhole ? word : byteCells[at], offset, isWhole ? 4 : 1);
      offset += isWhole ? 4 : 1;
    }
  }

  bool isWritten(const Cell &cell) const {
    return cell.write >= order.start && !(cell.write & kPoisoned);
  }

  /// Keeps accesses of two different warps if there are such, since a warp can
  /// synchronise without the others.
  void add(Pair &pair, uint32_t thread, Epoch epoch) const {
    if (!order.isUnordered(pair[0], thread))
      pair[0] = epoch;
    else if (order.areInOneWarp(pair[0], pair[1]) ||
             !order.isUnordered(pair[1], thread))
      pair[1] = epoch;
  }

  uint32_t warpBitOf(uint32_t thread) const {
    return 1U << order.warpOf(thread) % 32;
  }

  /// Where threads have stored the same value, a reader need follow only one of
  /// them. The cell does not know them all, so this errs towards true.
  bool mayFollowAnyWriter(const Cell &cell, uint32_t thread) const {
    return (cell.write & kSameValue) &&
           ((cell.warps & warpBitOf(thread)) || order.hasAcquired(thread));
  }

  template <Access A>
  Conflict findConflict(const Cell &cell, uint32_t thread, Epoch epoch) const {
    if (!isAtomic(A) || order.hasNarrowScopes)
      for (const Epoch update : cell.updates)
        if (order.isUnordered(update, thread) &&
            !(isAtomic(A) && order.areMorallyStrong({update, order.cluster},
                                                    {epoch, order.cluster})))
          return {update, Access::Update};
    if (order.isUnordered(cell.write, thread) &&
        (writes(A) || !mayFollowAnyWriter(cell, thread)))
      return {cell.write, Access::Write};
    Conflict conflict;
    for (const Epoch read : cell.reads)
      if (writes(A) && order.isUnordered(read, thread))
        conflict.prefer({read, kindAmongReads(read)});
    return conflict;
  }

  /// Records an access in one cell, and returns what it races with.
  template <Access A>
  Conflict update(Cell &cell, uint32_t thread, Epoch epoch) const {
    if ((cell.write & kPending) && cell.write >= order.start)
      return {cell.write, Access::Write};
    const Conflict conflict = findConflict<A>(cell, thread, epoch);
    if (A == Access::Write) {
      if (conflict.epoch && order.isUnordered(cell.write, thread) &&
          (!order.isUnordered(cell.reads[1], thread) ||
           ((cell.reads[1] & kSameValue) &&
            order.areInOneWarp(cell.reads[1], epoch))))
        cell.reads[1] = cell.write | kSameValue;
      cell.warps = warpBitOf(thread) |
                   (cell.write & kSameValue ? cell.warps
                                            : warpBitOf(threadOf(cell.write)));
      cell.write = epoch | (conflict.epoch ? kSameValue : 0);
    } else if (writes(A)) {
      add(cell.updates, thread, epoch);
      if (!reads(A) && !isWritten(cell))
        cell.write = order.start;
    } else if (A == Access::Read && epoch) {
      add(cell.reads, thread, epoch);
    }
    return conflict;
  }

  const HappensBefore &order;
  Mapping cells;
  Cell *wordCells = nullptr, *byteCells = nullptr;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_WORKGROUPSHADOW_H
