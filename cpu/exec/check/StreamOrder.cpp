// Follows the edges that the wrapper announces, as sets of earlier segments.

#include "cpu/exec/check/StreamOrder.h"

#include "cpu/exec/check/CheckedRun.h"
#include "cpu/exec/check/HostAccess.h"
#include "cpu/exec/check/PendingResults.h"
#include "runtime/gpu/order/Listener.h"
#include "runtime/support/Error.h"
#include "runtime/support/process/ErrorPolicy.h"

#include <condition_variable>
#include <map>
#include <utility>

namespace gantry::cpu::check {
namespace {

using Clock = std::chrono::steady_clock;
using Past = Segment::Past;

constexpr std::chrono::seconds kTurnTimeout(1);

/// What is before the current end of a stream, or before an event.
struct Timeline {
  Past past;
  std::weak_ptr<Segment> last;
};

template <typename Visit>
void forEach(const Segment::Set &segments, Visit visit) {
  for (const std::weak_ptr<Segment> &weak : segments)
    if (const std::shared_ptr<Segment> segment = weak.lock())
      visit(segment);
}

/// Drops the segments that no longer matter. One that is destroyed has left no
/// trace in any buffer, and one that the host has awaited is before all later
/// work anyway.
void prune(Past &past) {
  for (const Order order : {ByProgram, ByPolicy})
    std::erase_if(past[order], [&](const std::weak_ptr<Segment> &weak) {
      const std::shared_ptr<Segment> segment = weak.lock();
      return !segment || segment->isAwaited(order);
    });
}

void join(Segment::Set &into, const Segment::Set &from) {
  forEach(from, [&](const std::shared_ptr<Segment> &segment) {
    segment->isClosed = true;
    into.insert(segment);
  });
}

/// The order of all work in the process. The host counts as one thread, since
/// what orders its threads cannot be seen.
struct Model {
  void addEdge(const void *later, const void *earlier, Order order);
  std::shared_ptr<Segment> submit(Timeline &stream, Operation::Kind kind);

  Timeline *find(const void *handle) {
    const auto found = timelines.find(handle);
    return found == timelines.end() ? nullptr : &found->second;
  }

  /// Any work may be before a stream or event that the host made itself.
  const Past &pastOf(const void *handle) {
    const Timeline *timeline = find(handle);
    return timeline ? timeline->past : everything;
  }

  void await(const Segment::Set &segments, Order order);
  void forget();

  std::mutex mutex;
  uint64_t nextSequence = 1;
  std::map<const void *, Timeline> timelines;
  Past everything;
  /// Maps the sequence of each to the time until which it is worth waiting for.
  std::map<uint64_t, Clock::time_point> unfinishedTransfers;
  std::condition_variable transferFinished;
  std::set<std::string> warned;
};

Model &model() {
  static Model &instance = *new Model;
  return instance;
}

/// Whether the model has changed since it was last forgotten. Unchecked code
/// looks no further if it has not.
std::atomic<bool> isFollowing = false;
thread_local const void *announcedStream = nullptr;
/// How many of the wrapper's AccountedWait objects this thread has.
thread_local int accountedWaits = 0;

void Model::await(const Segment::Set &segments, Order order) {
  forEach(segments, [&](const std::shared_ptr<Segment> &segment) {
    segment->isClosed = true;
    if (!segment->isAwaited(order))
      segment->awaitedAt[order] = nextSequence;
  });
}

/// Unchecked code may order work in any way. So all work so far counts as
/// awaited, and each stream and event as one that the host made itself.
void Model::forget() {
  for (const Order order : {ByProgram, ByPolicy})
    await(everything[order], order);
  everything = {};
  timelines.clear();
}

/// An edge of the program's counts for both orders.
void Model::addEdge(const void *later, const void *earlier, Order order) {
  Timeline *timeline = find(later);
  if (!timeline)
    return;
  for (const Order each : {ByProgram, ByPolicy})
    if (each >= order)
      join(timeline->past[each], pastOf(earlier)[each]);
  timeline->last.reset();
  prune(timeline->past);
}

void forgetModel() {
  Model &all = model();
  std::unique_lock lock(all.mutex);
  isFollowing.store(false);
  all.forget();
  lock.unlock();
  openAwaitedResults();
}

/// Returns whether this is checked code. If not, it forgets the model.
bool shouldFollow() {
  if (isChecking())
    return true;
  if (isFollowing.load()) [[unlikely]]
    forgetModel();
  return false;
}

template <typename Change>
void changeModel(Change change) {
  if (!shouldFollow())
    return;
  Model &all = model();
  const std::lock_guard lock(all.mutex);
  isFollowing.store(true);
  change(all);
}

/// It is out of line so that unchecked code never looks the variable up.
[[gnu::noinline]] bool isWaitAccounted() { return accountedWaits != 0; }

/// Applies a change that may count work as awaited.
template <typename Change>
void changeAwaited(Change change) {
  changeModel(change);
  if (isFollowing.load())
    openAwaitedResults();
}

constexpr gpu::Listener kListener = {
    .isFollowing = &isFollowing,
    .created =
        [](const void *token) {
          changeModel([&](Model &all) { all.timelines[token] = {}; });
        },
    .submitting =
        [](const void *stream) {
          if (shouldFollow())
            announcedStream = stream;
        },
    .recorded =
        [](const void *event, const void *stream) {
          changeModel([&](Model &all) {
            if (Timeline *timeline = all.find(event))
              timeline->past = {};
            all.addEdge(event, stream, ByProgram);
          });
        },
    .ordered =
        [](const void *stream, const void *token, gpu::Cause cause) {
          changeModel([&](Model &all) {
            all.addEdge(stream, token,
                        cause == gpu::Cause::Program ? ByProgram : ByPolicy);
          });
        },
    .awaited =
        [](const void *token) {
          changeAwaited([&](Model &all) {
            for (const Order order : {ByProgram, ByPolicy})
              all.await(all.pastOf(token)[order], order);
          });
        },
    .awaitedAll =
        [] {
          changeAwaited([](Model &all) {
            all.await(all.everything[ByPolicy], ByPolicy);
          });
        },
    .waiting = [](bool hasBegun) { accountedWaits += hasBegun ? 1 : -1; },
    .bounded = boundBuffer,
    .refusesHost = refusesHost};

std::shared_ptr<Segment> Model::submit(Timeline &stream, Operation::Kind kind) {
  using enum Operation::Kind;
  std::shared_ptr<Segment> segment = stream.last.lock();
  if (kind != Free && segment && !segment->isClosed &&
      segment->isTransfers == (kind == Transfer))
    return segment;

  prune(stream.past);
  prune(everything);
  segment = std::make_shared<Segment>();
  segment->isTransfers = kind == Transfer;
  segment->sequence = nextSequence;
  segment->past = stream.past;
  if (kind == Free)
    return segment;
  stream.last = segment;
  for (Past *past : {&stream.past, &everything})
    for (Segment::Set &segments : *past)
      segments.insert(segment);
  return segment;
}

} // namespace

Operation::Operation(Kind kind, std::string name, int device)
    : kind(kind), name(std::move(name)), device(device) {
  watchHostAccesses();
  Model &all = model();
  const std::lock_guard lock(all.mutex);
  if (Timeline *stream = all.find(std::exchange(announcedStream, nullptr))) {
    segment = all.submit(*stream, kind);
    ++segment->unfinished;
  }
  sequence = all.nextSequence++;
  if (kind == Kind::Transfer)
    all.unfinishedTransfers[sequence] = Clock::now() + kTurnTimeout;
}

Operation::~Operation() {
  closeResults(*this);
  if (segment)
    --segment->unfinished;
  Model &all = model();
  const std::lock_guard lock(all.mutex);
  if (all.unfinishedTransfers.erase(sequence) != 0)
    all.transferFinished.notify_all();
}

Order Operation::orderAfter(const std::shared_ptr<Segment> &earlier) const {
  if (!segment || earlier == segment)
    return ByProgram;
  for (const Order order : {ByProgram, ByPolicy})
    if (earlier->awaitedAt[order] <= sequence ||
        segment->past[order].contains(earlier))
      return order;
  return Unordered;
}

void Operation::awaitTurn() const {
  Model &all = model();
  std::unique_lock lock(all.mutex);
  for (;;) {
    const auto later = all.unfinishedTransfers.lower_bound(sequence);
    if (later == all.unfinishedTransfers.begin())
      return;
    const Clock::time_point deadline = std::prev(later)->second;
    if (Clock::now() >= deadline)
      return;
    all.transferFinished.wait_until(lock, deadline);
  }
}

void awaitOnHost(const Operation &operation) {
  if (!operation.segment)
    return trustSubmittedWork();
  changeAwaited([&](Model &all) {
    for (const Order order : {ByProgram, ByPolicy}) {
      all.await(operation.segment->past[order], order);
      all.await({operation.segment}, order);
    }
  });
}

void trustSubmittedWork() {
  if (!isFollowing.load())
    return;
  changeAwaited([](Model &all) {
    forEach(all.everything[ByPolicy],
            [](const auto &segment) { segment->isTrusted = true; });
  });
}

void noteDriverWait() {
  if (isFollowing.load() && !isWaitAccounted())
    trustSubmittedWork();
}

void noteUncheckedLaunch() {
  assumeAllWritten();
  if (!isFollowing.load())
    return;
  announcedStream = nullptr;
  trustSubmittedWork(); // The kernel may set a flag that the host polls.
}

void listenToWrappers() { gpu::setListener(kListener); }

void warnOnce(const std::string &key, const std::string &message) {
  Model &all = model();
  std::unique_lock lock(all.mutex);
  const bool isNew = all.warned.insert(key).second;
  lock.unlock();
  if (isNew)
    warn(message);
}

} // namespace gantry::cpu::check
