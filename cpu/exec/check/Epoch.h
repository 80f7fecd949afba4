// Records an access as an epoch, which is a logical time and a thread in one
// word, as FastTrack does (Flanagan and Freund, PLDI 2009).

#ifndef GANTRY_CPU_EXEC_CHECK_EPOCH_H
#define GANTRY_CPU_EXEC_CHECK_EPOCH_H

#include "cpu/abi/Instrumentation.h"

#include <optional>

namespace gantry::cpu::check {

/// From the top bit down it has the time, the thread, three flags and the site.
/// One clock serves a whole cluster. It moves on at each synchronisation and
/// from cluster to cluster, so old epochs never need clearing. Zero is no
/// access.
using Epoch = uint64_t;
/// An Epoch that has only a time. It stands for the accesses before that time.
using Time = uint64_t;

inline constexpr unsigned kSiteBits = 18, kThreadShift = 21, kTimeShift = 34;
inline constexpr Time kTick = Time{1} << kTimeShift, kEndOfTime = -kTick;

/// The write has copied bytes that were never written.
inline constexpr Epoch kPoisoned = 1 << kSiteBits;
/// Among a cell's reads, that bit marks an atomic one.
inline constexpr Epoch kAtomicRead = kPoisoned;
/// An unordered write by another thread has stored the same value. Among a
/// cell's reads, this flag marks that other write, with which a later one can
/// still race.
inline constexpr Epoch kSameValue = 2 << kSiteBits;
/// The write is an asynchronous copy that nobody has waited for, so it is
/// ordered with nothing.
inline constexpr Epoch kPending = 4 << kSiteBits;

constexpr uint32_t siteOf(Epoch epoch) { return epoch % (1 << kSiteBits); }
constexpr uint32_t threadOf(Epoch epoch) {
  return (epoch >> kThreadShift) % (1 << (kTimeShift - kThreadShift));
}

/// Returns the kind of an access that a cell keeps among its reads.
constexpr Access kindAmongReads(Epoch epoch) {
  return epoch & kSameValue    ? Access::Write
         : epoch & kAtomicRead ? Access::AtomicRead
                               : Access::Read;
}

/// An epoch with its cluster, which identifies an access anywhere in a launch.
/// A cluster's number is that of its first block in the grid.
struct [[gnu::packed]] Stamp {
  Epoch epoch = 0;
  uint32_t cluster = 0;
};

/// An earlier access that a new one races with. Its epoch is zero if there is
/// none, and it has no cluster if it is in workgroup memory.
struct Conflict {
  Epoch epoch = 0;
  Access access = Access::Read;
  std::optional<uint32_t> cluster = {};

  /// Keeps the more telling of two. A race with a write may yet be excused, if
  /// both store the same value, so any other comes first.
  void prefer(const Conflict &other) {
    if (other.epoch && (!epoch || access == Access::Write))
      *this = other;
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_EPOCH_H
