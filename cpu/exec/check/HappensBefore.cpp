// Passes knowledge from thread to thread as they synchronise.

#include "cpu/exec/check/HappensBefore.h"

#include <algorithm>
#include <bit>
#include <span>
#include <utility>

namespace gantry::cpu::check {
namespace {

/// A cluster that would begin later than this starts the clock afresh.
constexpr Time kLatestStart = kEndOfTime / 16;
/// Beside the scopes, the level at which View::loose is released.
constexpr unsigned kLooseLevel = kScopes;

/// What an agent stands for. The last is only a thread's atomic writes.
enum Role : Agent { OneThread, WholeWarp, WholeBlock, AtomicWrites };
/// The agents of a block, but for AtomicWrites, differ only in these low bits.
constexpr unsigned kBitsInBlock = 12;

uint32_t rankOf(uint32_t thread) { return thread / simt::kMaxThreadsPerBlock; }

Agent agentOf(uint32_t cluster, uint32_t thread, Role role) {
  return Agent{cluster} << 16 | Agent{role == AtomicWrites} << 15 |
         rankOf(thread) << kBitsInBlock | role << 10 |
         (role == WholeBlock ? 0 : thread % simt::kMaxThreadsPerBlock);
}

} // namespace

HappensBefore::View &HappensBefore::View::operator|=(const View &other) {
  known |= other.known;
  loose |= other.loose;
  proxied |= other.proxied;
  for (unsigned level = 0; level < kScopes; ++level) {
    fenced[level] |= other.fenced[level];
    observed[level] |= other.observed[level];
  }
  return *this;
}

/// In a cluster that uses up all time, after some 10^9 ticks, no more races
/// among its own threads are found.
Time HappensBefore::tick() {
  if (now + kTick == kEndOfTime)
    return globalBarrier = barrier = kEndOfTime;
  return now += kTick;
}

bool HappensBefore::beginCluster(const ModuleInfo &module, uint32_t number,
                                 Shape shape) {
  moduleInfo = &module;
  cluster = number;
  warpSize = shape.warpSize;
  blockThreads = shape.blockThreads;
  isCluster = shape.blockCount > 1;
  hasNarrowScopes =
      module.scopes[static_cast<int>(Scope::Warp)] ||
      (isCluster && module.scopes[static_cast<int>(Scope::Block)]);
  if (std::exchange(hasViews, false))
    views.clear();
  views.resize(shape.blockCount * simt::kMaxThreadsPerBlock);
  warps.assign(views.size() / simt::kMinWarpSize, {});
  blocks = {};
  barriers.clear();
  released.clear();
  lastJoin = {};
  const bool startsAfresh = now == 0 || now > kLatestStart;
  if (startsAfresh)
    now = 0;
  start = tick();
  globalBarrier = barrier = tick();
  return startsAfresh;
}

void HappensBefore::setView(uint32_t thread, SharedView view) {
  if (view == views[thread])
    return;
  views[thread] = std::move(view);
  hasViews = warps[thread / warpSize].isMixed = blocks[rankOf(thread)].isMixed =
      true;
}

void HappensBefore::setView(uint32_t thread, View view) {
  if (view != viewOf(thread))
    setView(thread, std::make_shared<const View>(std::move(view)));
}

HappensBefore::SharedView HappensBefore::join(const SharedView &a,
                                              const SharedView &b) {
  if (!a || !b || a == b)
    return a ? a : b;
  if (a != lastJoin[0] || b != lastJoin[1]) {
    View both = *a;
    both |= *b;
    const SharedView &same = both == *b ? b : a;
    lastJoin = {a, b,
                both == *same ? same
                              : std::make_shared<const View>(std::move(both))};
  }
  return lastJoin[2];
}

void HappensBefore::noteBarrier(uint32_t rank, bool ordersGlobal) {
  Group &block = blocks[rank];
  block.synced = tick();
  if (!isCluster)
    barrier = block.synced;
  if (ordersGlobal)
    globalBarrier = barrier;
  if (!std::exchange(block.isMixed, false))
    return;
  const uint32_t first = rank * simt::kMaxThreadsPerBlock;
  const std::span own = std::span(views).subspan(first, blockThreads);
  View all;
  const View *last = nullptr;
  for (const SharedView &view : own)
    if (view && std::exchange(last, view.get()) != view.get())
      all |= *view;
  // The barrier's time now stands for all that they knew of each other.
  for (VectorClock *clock : {&all.known, &all.loose})
    clock->forget(agentOf(cluster, first, WholeBlock), kBitsInBlock);
  SharedView shared;
  if (all != View())
    shared = std::make_shared<const View>(std::move(all));
  std::ranges::fill(own, shared);
}

void HappensBefore::noteWarpSync(uint32_t number, simt::LaneMask lanes,
                                 bool isWhole) {
  Group &warp = warps[number];
  const uint32_t first = number * warpSize;
  const Time time = tick();
  if (isWhole) {
    warp.synced = time;
    if (!warp.isMixed)
      return;
  }
  SharedView all;
  simt::forEachLane(lanes,
                    [&](int lane) { all = join(all, views[first + lane]); });
  if (!isWhole) {
    View more = all ? *all : View();
    VectorClock members;
    simt::forEachLane(lanes, [&](int lane) {
      members |= {agentOf(cluster, first + lane, OneThread), time};
    });
    more.known |= members;
    all = std::make_shared<const View>(std::move(more));
  }
  simt::forEachLane(lanes, [&](int lane) { setView(first + lane, all); });
  warp.isMixed = !isWhole;
}

VectorClock HappensBefore::pastOf(uint32_t thread) {
  const Time ofBlock = blocks[rankOf(thread)].synced;
  const Time ofWarp = warps[thread / warpSize].synced;
  VectorClock past(agentOf(cluster, thread, OneThread), tick());
  if (ofWarp > ofBlock)
    past |= {agentOf(cluster, thread & -warpSize, WholeWarp), ofWarp};
  if (ofBlock != 0)
    past |= {agentOf(cluster, thread, WholeBlock), ofBlock};
  return past |= viewOf(thread).known;
}

void HappensBefore::noteArrival(uint32_t thread, const void *object) {
  View &arrived = barriers[object].arrived;
  arrived |= viewOf(thread);
  arrived.known |= pastOf(thread);
}

void HappensBefore::notePhaseEnd(const void *object) {
  Barrier &ended = barriers[object];
  ended.complete = std::make_shared<const View>(ended.arrived);
}

void HappensBefore::noteWait(uint32_t thread, const void *object) {
  tick();
  setView(thread, join(views[thread], barriers[object].complete));
}

void HappensBefore::noteRelaxedArrival(uint32_t thread, const void *object) {
  View &arrived = barriers[object].arrived;
  arrived.proxied |= viewOf(thread).proxied;
  for (const VectorClock &fenced : viewOf(thread).fenced)
    arrived.known |= fenced;
}

void HappensBefore::noteRelaxedWait(uint32_t thread, const void *object) {
  const SharedView &complete = barriers[object].complete;
  if (!complete)
    return;
  View view = viewOf(thread);
  view.proxied |= complete->proxied;
  for (VectorClock &observed : view.observed)
    (observed |= complete->known) |= complete->loose;
  setView(thread, std::move(view));
}

/// Visits those of the module's scopes that are within `widest`. A release and
/// an acquire meet at the narrower of their two scopes, which is one of these.
template <typename Visit>
void HappensBefore::forEachScope(Scope widest, Visit visit) const {
  for (unsigned level = 0; level <= static_cast<unsigned>(widest); ++level)
    if (moduleInfo->hasReleases && moduleInfo->scopes[level])
      visit(level);
}

/// Identifies a location as the threads of one warp, block or cluster see it.
uint64_t HappensBefore::keyOf(const char *address, unsigned level,
                              uint32_t thread) const {
  const uint32_t group = Scope(level) == Scope::Warp    ? thread / warpSize
                         : Scope(level) == Scope::Block ? rankOf(thread)
                                                        : 0;
  return reinterpret_cast<uintptr_t>(address) << 11 | level << 8 | group;
}

void HappensBefore::noteAtomic(uint32_t thread, const AtomicAccess &access) {
  const Site &site = access.site;
  const bool isLoose = moduleInfo->hasSharedMemory && !site.isRelaxed;
  const auto clockAt = [&](unsigned level) -> VectorClock & {
    return access.released && Scope(level) == Scope::Device
               ? *access.released
               : released[keyOf(access.address, level, thread)];
  };
  if (access.observes || site.acquires) {
    View view = viewOf(thread);
    forEachScope(site.scope, [&](unsigned level) {
      (site.acquires ? view.known : view.observed[level]) |= clockAt(level);
    });
    if (access.observes && isLoose)
      view.loose |= clockAt(kLooseLevel);
    setView(thread, std::move(view));
  }
  if (!access.writes)
    return;
  const VectorClock past =
      site.releases || isLoose ? pastOf(thread) : VectorClock();
  const View &view = viewOf(thread);
  forEachScope(site.scope, [&](unsigned level) {
    VectorClock &clock = clockAt(level);
    // A thread's store still passes on its own earlier release.
    if (site.isStore && clock.timeOf(agentOf(cluster, thread, OneThread)) == 0)
      clock = {};
    clock |= site.releases ? past : view.fenced[level];
  });
  if (isLoose)
    (clockAt(kLooseLevel) |= past) |= view.loose;
}

void HappensBefore::noteFence(uint32_t thread, const Site &site) {
  View view = viewOf(thread);
  if (site.acquires)
    forEachScope(site.scope,
                 [&](unsigned level) { view.known |= view.observed[level]; });
  if (site.releases) {
    VectorClock past = pastOf(thread);
    past |= view.known;
    forEachScope(site.scope,
                 [&](unsigned level) { view.fenced[level] |= past; });
  }
  setView(thread, std::move(view));
}

void HappensBefore::noteObserved(uint32_t thread, Stamp write) {
  View view = viewOf(thread);
  view.known |= {agentOf(write.cluster, threadOf(write.epoch), AtomicWrites),
                 (write.epoch & -kTick) + kTick};
  setView(thread, std::move(view));
}

void HappensBefore::noteProxyFence(uint32_t thread) {
  View view = viewOf(thread);
  (view.proxied |= pastOf(thread)) |= view.loose;
  setView(thread, std::move(view));
}

bool HappensBefore::knows(const VectorClock &clock, Stamp access) const {
  const uint32_t thread = threadOf(access.epoch);
  const auto isBefore = [&](uint32_t member, Role role) {
    return access.epoch < clock.timeOf(agentOf(access.cluster, member, role));
  };
  return !clock.isEmpty() &&
         (isBefore(thread, OneThread) || isBefore(thread, WholeBlock) ||
          isBefore(thread & -warpSize, WholeWarp));
}

bool HappensBefore::isSynchronized(Epoch earlier, uint32_t thread,
                                   bool isLoose) const {
  const uint32_t other = threadOf(earlier);
  if ((other ^ thread) < warpSize &&
      earlier < warps[thread >> std::countr_zero(warpSize)].synced)
    return true;
  if (rankOf(other) == rankOf(thread) && earlier < blocks[rankOf(other)].synced)
    return true;
  const View *view = views[thread].get();
  return view && (knows(view->known, {earlier, cluster}) ||
                  (isLoose && knows(view->loose, {earlier, cluster})));
}

bool HappensBefore::hasObserved(Stamp write, uint32_t thread) const {
  return write.epoch < viewOf(thread).known.timeOf(agentOf(
                           write.cluster, threadOf(write.epoch), AtomicWrites));
}

bool HappensBefore::lacksOnlyAcquire(Stamp earlier, uint32_t thread) const {
  return std::ranges::any_of(
      viewOf(thread).observed,
      [&](const VectorClock &clock) { return knows(clock, earlier); });
}

Scope HappensBefore::scopeOf(Stamp a, Stamp b) const {
  if (a.cluster != b.cluster)
    return Scope::Device;
  if (rankOf(threadOf(a.epoch)) != rankOf(threadOf(b.epoch)))
    return Scope::Cluster;
  return areInOneWarp(a.epoch, b.epoch) ? Scope::Warp : Scope::Block;
}

} // namespace gantry::cpu::check
