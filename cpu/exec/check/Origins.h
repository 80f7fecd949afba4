// Holds back the report of a faulty access until it is known to matter.
//
// Compilers hoist and widen loads, so a read that races or meets uninitialised
// bytes is an error only if its value is used. As in MemorySanitizer's origin
// tracking, the value carries the id of where it went wrong, here the read's
// site, and the report is made from what was recorded under that id.

#ifndef GANTRY_CPU_EXEC_CHECK_ORIGINS_H
#define GANTRY_CPU_EXEC_CHECK_ORIGINS_H

#include "cpu/exec/check/BufferShadow.h"
#include "cpu/exec/check/WorkgroupShadow.h"

#include <array>
#include <set>
#include <span>
#include <unordered_map>

namespace gantry::cpu::check {

class Context;
struct Thread;

/// What the check of an access returns to compiled code: zero if all is well,
/// and otherwise what check::Call::Read describes.
using Verdict = uint64_t;
/// The verdict on a write that has no race, and whose page of shadow stays
/// locked until Call::AfterWrite.
inline constexpr Verdict kUnfinishedWrite = 1;

/// What is needed to describe one faulty access.
struct Origin {
  MemoryAccess access;
  /// The earlier access that it races with. If there is none, it has read bytes
  /// that were never written.
  Conflict conflict = {};
  /// The private array that it is in, if any.
  std::span<char> array = {};
  /// For a shuffle, which has no access, the lane that was not there.
  std::optional<uint32_t> absentLane = {};
  /// The thread that made it, and for a race, what would have ordered the two.
  /// Origins::defer fills in these.
  uint32_t thread = 0;
  const char *remedy = "";
};

/// The faulty accesses of the running cluster. All but `beginBlock` must be
/// called on a fiber. One that makes a report returns only if that is of a
/// race, and the error policy lets the run go on.
class Origins {
public:
  explicit Origins(const Context &context) : context(context) {}

  void beginBlock();

  /// Takes an access that has a conflict, or for which the caller has filled
  /// `unwritten`, and returns the Verdict for the compiled code.
  ///
  /// A read is recorded for `report`. A plain write that races with another is
  /// kept for `confirmWrite`, since threads may all store the same value. Any
  /// other access is reported at once.
  Verdict defer(const Thread &thread, uint32_t site, Origin origin);
  /// Returns the shadow of what a shuffle has read from a lane that took no
  /// part in it.
  uint32_t deferAbsentLane(const Thread &thread, uint32_t lane);
  /// A value with this shadow has gone from one thread to another.
  void pass(const Thread &from, const Thread &to, uint32_t shadow);

  /// Reports the read that a nonzero shadow came from.
  void report(const Thread &thread, uint32_t shadow);
  /// Reports it only if it was a race.
  void reportIfRace(const Thread &thread, uint32_t shadow);

  /// Drops the write that was last deferred if it races with the same
  /// instruction's in a lane whose number differs only in the bits `lanes`.
  /// Another warp may have the same terms, so it may store any of the values
  /// that those lanes have.
  void excuseWrite(const Thread &thread, uint32_t lanes);
  /// Reports the write that was last deferred, if any, unless `bytes` are the
  /// same as those that it was to replace. They are by default those in memory
  /// now.
  void confirmWrite(const Thread &thread, const char *bytes = nullptr);
  /// Likewise for the start of a copy, whose bytes are not known yet. They are
  /// taken to be the same if several threads start it with one instruction.
  void confirmCopyStart(const Thread &thread);

  /// The uninitialised bytes that the last faulty access read.
  Spans unwritten;

private:
  void fail(const Thread &thread, uint32_t site, const Origin &origin);

  const Context &context;
  /// The latest faulty read of each thread at each site.
  std::unordered_map<uint64_t, Origin> faultyReads;

  /// The write that was last deferred, and the bytes that it was to replace.
  uint32_t writeSite = 0;
  std::optional<Origin> racingWrite;
  std::string replaced;
  /// What each lane has stored in the writes that were excused, by address.
  std::unordered_map<const char *, std::array<std::string, 32>> storedSums;

  /// The two sites of each race that the run has gone on after.
  std::set<std::pair<uint32_t, uint32_t>> passedRaces;

  /// The threads that `fail` has ended for reading unwritten workgroup memory.
  std::vector<uint32_t> earlyReaders;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_ORIGINS_H
