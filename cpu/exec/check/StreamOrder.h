// The happens-before order of launches, transfers and frees across streams. It
// is built only from the edges that the wrapper announces
// (runtime/gpu/order/Listener.h), so timing never changes a finding.

#ifndef GANTRY_CPU_EXEC_CHECK_STREAMORDER_H
#define GANTRY_CPU_EXEC_CHECK_STREAMORDER_H

#include <array>
#include <atomic>
#include <memory>
#include <set>
#include <string>

namespace gantry::cpu::check {

/// What puts one piece of work before another: the program's own requests, the
/// wrapper's implicit waits, or nothing.
enum Order { ByProgram, ByPolicy, Unordered };

/// A run of launches, or of transfers, that follow each other on one stream
/// with no event or wait between them. Any other work is ordered alike with all
/// of them, so the order is kept between segments. A segment is owned by its
/// unfinished operations and by the slots of the buffers that it has used.
struct Segment {
  using Set = std::set<std::weak_ptr<Segment>, std::owner_less<>>;
  /// The segments before some point, indexed by Order. It plays the part of a
  /// vector clock. The set for ByPolicy includes that for ByProgram.
  using Past = std::array<Set, 2>;

  bool isTransfers = false;
  /// The Operation::sequence of its first operation.
  uint64_t sequence = 0;
  /// What streams and events put before the segment. It never changes.
  Past past;
  /// Indexed by Order: operations from this sequence on were submitted after
  /// the host had waited for the segment.
  std::array<std::atomic<uint64_t>, 2> awaitedAt = {UINT64_MAX, UINT64_MAX};
  /// Something has been ordered after it, so no operation may join it.
  bool isClosed = false;
  /// The host may have learnt of its end in a way that is not modelled, so the
  /// host's use of its results is not checked.
  std::atomic<bool> isTrusted = false;

  /// How many of its operations have not finished.
  std::atomic<int> unfinished = 0;
  /// Whether its work has written atomically, and whether it has used the
  /// result of an atomic read. Such work may order itself with other streams.
  std::atomic<bool> hasReleased = false, hasAcquired = false;

  bool isAwaited(Order order) const { return awaitedAt[order] != UINT64_MAX; }
};

/// A launch, transfer or free, from its submission until it has finished.
class Operation {
public:
  enum class Kind { Launch, Transfer, Free };

  /// Submits an operation to the stream that this thread has last announced. It
  /// is thread-safe.
  Operation(Kind kind, std::string name, int device);
  Operation(const Operation &) = delete;
  ~Operation();

  /// Returns what, if anything, orders this operation after a segment.
  Order orderAfter(const std::shared_ptr<Segment> &earlier) const;

  /// Waits, for up to a second, until the transfers that were submitted earlier
  /// have finished, so that a report does not depend on which stream is faster.
  void awaitTurn() const;

  const Kind kind;
  /// Its name in messages, such as "kernel 'main_kernel'" or "a copy".
  const std::string name;
  const int device;
  /// Numbers the operations of all streams in the order of submission, from 1.
  uint64_t sequence = 0;
  /// It is null on a stream that the host made itself, whose order is not
  /// known.
  std::shared_ptr<Segment> segment;
};

/// Records that the call which submits the operation returns only when it has
/// finished, so that all later work is ordered after it.
void awaitOnHost(const Operation &operation);

/// Sets Segment::isTrusted for all the work so far. It is thread-safe.
void trustSubmittedWork();

/// Warns, unless it has been called with this `key` before. It is thread-safe.
void warnOnce(const std::string &key, const std::string &message);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_STREAMORDER_H
