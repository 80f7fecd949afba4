// The happens-before order of a launch, as the threads of one cluster know it.
// It follows the PTX memory model, whose scoped releases and acquires are also
// those of AMD's.
//
// A dense vector clock for each thread of a grid would be far too slow. So a
// barrier of a whole block or warp only records its time, and what a thread
// learns in any other way goes into a sparse clock, which threads share for as
// long as they know the same.

#ifndef GANTRY_CPU_EXEC_CHECK_HAPPENSBEFORE_H
#define GANTRY_CPU_EXEC_CHECK_HAPPENSBEFORE_H

#include "cpu/exec/check/VectorClock.h"

#include <array>
#include <unordered_map>
#include <vector>

namespace gantry::cpu::check {

/// An atomic or volatile access that has just been made.
struct AtomicAccess {
  const char *address;
  const Site &site;
  /// Whether the thread uses what it has read, and whether it has written.
  bool observes, writes;
  /// What has been released at the address for the whole device. It is null if
  /// only this cluster can reach the address.
  VectorClock *released;
};

/// Tells whether an earlier access happens before what a thread does now.
/// Threads are numbered as in BlockObserver. One host thread makes all calls.
class HappensBefore {
public:
  struct Shape {
    unsigned warpSize, blockThreads, blockCount;
  };

  /// Begins a cluster, which knows nothing of the others. Returns true if the
  /// clock has started afresh, so that older epochs must be cleared.
  bool beginCluster(const ModuleInfo &module, uint32_t number, Shape shape);

  /// All the threads of the block of this rank have passed its barrier, which
  /// may order only workgroup memory.
  void noteBarrier(uint32_t rank = 0, bool ordersGlobal = true);
  /// These lanes have synchronised. `isWhole` says that the warp's other lanes
  /// have all ended.
  void noteWarpSync(uint32_t warp, simt::LaneMask lanes, bool isWhole);

  /// These three are for any other barrier, which `object` identifies. A wait
  /// orders the thread after the arrivals of the phases that are complete.
  void noteArrival(uint32_t thread, const void *object);
  void notePhaseEnd(const void *object);
  void noteWait(uint32_t thread, const void *object);
  /// A relaxed arrival releases only what an earlier fence has covered. A
  /// relaxed wait acquires only at a later fence.
  void noteRelaxedArrival(uint32_t thread, const void *object);
  void noteRelaxedWait(uint32_t thread, const void *object);

  void noteAtomic(uint32_t thread, const AtomicAccess &access);
  void noteFence(uint32_t thread, const Site &site);
  /// The thread has read the value of this atomic write, which orders it after
  /// that write though after nothing else.
  void noteObserved(uint32_t thread, Stamp write);
  /// Makes the writes that the thread knows of visible to the async proxy.
  void noteProxyFence(uint32_t thread);

  /// Moves the clock on, and returns the new time.
  Time tick();

  /// Returns the epoch of an access made now. A site that does not fit becomes
  /// site 0.
  Epoch epoch(uint32_t thread, uint32_t site) const {
    return now | Epoch{thread} << kThreadShift | (site >> kSiteBits ? 0 : site);
  }

  /// Whether nothing orders an access to workgroup memory before the thread's
  /// next.
  bool isUnordered(Epoch earlier, uint32_t thread) const {
    return !isTriviallyBefore(earlier, thread) &&
           (hasOnlyBarriers() || !isSynchronized(earlier, thread, true));
  }
  /// The same, for an access to global memory.
  bool isUnordered(Stamp earlier, uint32_t thread) const {
    if (earlier.cluster != cluster)
      return earlier.epoch != 0 && !knows(viewOf(thread).known, earlier);
    if (earlier.epoch >= globalBarrier && earlier.epoch < barrier)
      return warpOf(threadOf(earlier.epoch)) != warpOf(thread);
    return !isTriviallyBefore(earlier, thread) &&
           !isSynchronized(earlier.epoch, thread, false);
  }
  /// `own` stores the same value as `old`. Returns whether `old` should replace
  /// `kept` as the other write that the cell remembers. The farther thread is
  /// the less likely to synchronise with the next writer.
  bool shouldKeepWrite(Stamp old, Stamp kept, Stamp own) const {
    const uint32_t thread = threadOf(own.epoch);
    return isUnordered(old, thread) &&
           (!isUnordered(kept, thread) ||
            ((kept.epoch & kSameValue) &&
             scopeOf(old, own) > scopeOf(kept, own)));
  }
  /// Whether `noteObserved` has ordered an atomic write before the thread.
  bool hasObserved(Stamp write, uint32_t thread) const;
  /// Whether the access would be ordered if the thread made an acquire fence.
  bool lacksOnlyAcquire(Stamp earlier, uint32_t thread) const;
  /// Whether a proxy fence lies between a write and the thread's next access.
  bool isBehindProxyFence(Epoch write, uint32_t thread) const {
    return knows(viewOf(thread).proxied, {write, cluster});
  }

  /// The fast test: the access is the thread's own, or is before the last
  /// barrier. If it says false, the access may still be ordered.
  bool isTriviallyBefore(Epoch earlier, uint32_t thread) const {
    return earlier < barrier || threadOf(earlier) == thread;
  }
  /// The same, for an access of this cluster's to global memory.
  bool isTriviallyBefore(Stamp earlier, uint32_t thread) const {
    return earlier.epoch < globalBarrier || threadOf(earlier.epoch) == thread;
  }
  /// Whether nothing has synchronised since the last barrier, which makes the
  /// fast test exact.
  bool hasOnlyBarriers() const { return now == barrier; }

  /// Whether the thread knows of more than the barriers of its block and warp.
  bool hasAcquired(uint32_t thread) const {
    return !viewOf(thread).known.isEmpty() || !viewOf(thread).loose.isEmpty();
  }

  uint32_t warpOf(uint32_t thread) const { return thread / warpSize; }
  bool areInOneWarp(Epoch a, Epoch b) const {
    return (threadOf(a) ^ threadOf(b)) < warpSize;
  }
  /// Returns the narrowest scope that has the threads of both accesses.
  Scope scopeOf(Stamp a, Stamp b) const;
  /// Two atomics do not race if the scope of each includes the other's thread.
  /// PTX calls such a pair morally strong.
  bool areMorallyStrong(Stamp a, Stamp b) const {
    return scopeOf(a, b) <= std::min(moduleInfo->sites[siteOf(a.epoch)].scope,
                                     moduleInfo->sites[siteOf(b.epoch)].scope);
  }

  /// The running cluster's number, and the time at which it began. No access
  /// has that time.
  uint32_t cluster = 0;
  Time start = 0;
  /// Whether the scope of some atomic leaves out a thread of the cluster.
  bool hasNarrowScopes = false;

private:
  /// What a thread knows, beyond the barriers of its own block and warp. Every
  /// barrier passes all of it on.
  struct View {
    View &operator|=(const View &other);
    bool operator==(const View &) const = default;

    /// The accesses that happen before its next.
    VectorClock known;
    /// The accesses that are ordered only in workgroup memory. A GPU keeps that
    /// memory in order, so there even volatile accesses synchronise.
    VectorClock loose;
    /// The writes that a proxy fence has made visible to the async proxy.
    VectorClock proxied;
    /// By Scope: what fences have made ready for a relaxed write to release,
    /// and what relaxed reads have made ready for a fence to acquire.
    std::array<VectorClock, kScopes> fenced, observed;
  };
  /// Null is the view that knows nothing.
  using SharedView = std::shared_ptr<const View>;

  /// A warp or a block.
  struct Group {
    /// Up to when the accesses of all its threads are known to each.
    Time synced = 0;
    /// Whether its threads' views may differ.
    bool isMixed = false;
  };
  struct Barrier {
    View arrived;
    SharedView complete;
  };

  const View &viewOf(uint32_t thread) const {
    static const View &none = *new View;
    return views[thread] ? *views[thread] : none;
  }
  void setView(uint32_t thread, SharedView view);
  void setView(uint32_t thread, View view);
  SharedView join(const SharedView &a, const SharedView &b);

  /// Returns all that the thread has done and learnt, for others to learn.
  VectorClock pastOf(uint32_t thread);
  bool knows(const VectorClock &clock, Stamp access) const;
  bool isSynchronized(Epoch earlier, uint32_t thread, bool isLoose) const;
  uint64_t keyOf(const char *address, unsigned level, uint32_t thread) const;
  template <typename Visit>
  void forEachScope(Scope widest, Visit visit) const;

  const ModuleInfo *moduleInfo = nullptr;
  /// Every access before `barrier` is ordered before every thread's next. In
  /// global memory that holds only up to `globalBarrier`, and after it within a
  /// warp.
  Time now = 0, barrier = 0, globalBarrier = 0;
  unsigned warpSize = 0, blockThreads = 0;
  bool isCluster = false, hasViews = false;
  std::vector<SharedView> views;
  std::vector<Group> warps;
  std::array<Group, simt::kMaxClusterBlocks> blocks = {};
  std::unordered_map<const void *, Barrier> barriers;
  /// What has been released within the cluster, by `keyOf`.
  std::unordered_map<uint64_t, VectorClock> released;
  /// The operands and the result of the last `join`. Threads that wait together
  /// mostly have the same ones.
  std::array<SharedView, 3> lastJoin;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_HAPPENSBEFORE_H
