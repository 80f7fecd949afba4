// Decides whether an access to global memory races, and records it.

#include "cpu/exec/check/GlobalShadow.h"

#include "runtime/support/os/Futex.h"
#include "runtime/support/process/ErrorPolicy.h"

#include <bit>
#include <cstring>
#include <thread>

namespace gantry::cpu::check {
namespace {

/// Large arenas get huge pages, which saves most of the cost of page faults.
constexpr size_t kLeastArenaBytes = 64 << 10, kMostArenaBytes = 32 << 20;

/// It goes with kSameValue. This shadow has no other use for the bit.
constexpr Epoch kFromSeveralClusters = kPoisoned;

size_t offsetOf(const char *address) {
  return reinterpret_cast<uintptr_t>(address) % LaunchShadow::kPageBytes;
}

/// The arenas of the launch that ended last. Clearing a page costs much less
/// than a page fault, above all in a virtual machine.
class SpareArenas {
public:
  static SpareArenas &get() {
    static SpareArenas &instance = *new SpareArenas;
    return instance;
  }

  /// Returns a spare arena of this size, or else a new one.
  Mapping take(size_t bytes) {
    const std::lock_guard lock(mutex);
    Mapping arena;
    if (const auto spare = std::ranges::find(arenas, bytes, &Mapping::size);
        spare != arenas.end())
      std::swap(arena, *spare);
    else if (!arena.tryGrow(bytes))
      reportFatalError("out of host memory for the shadow of a checked launch");
    return arena;
  }

  void replace(std::vector<Mapping> others) {
    const std::lock_guard lock(mutex);
    arenas.swap(others);
  }

private:
  std::mutex mutex;
  std::vector<Mapping> arenas;
};

} // namespace

LaunchShadow::~LaunchShadow() { SpareArenas::get().replace(std::move(arenas)); }

/// Neighbouring blocks share pages, so a wait is common. It is short unless the
/// holder has lost its processor.
void LaunchShadow::Page::awaitUnlock() const {
  constexpr unsigned kSpinsBeforeYield = 64;
  for (unsigned spins = 0; isLocked.load(std::memory_order_relaxed); ++spins)
    if (spins < kSpinsBeforeYield)
      cpuRelax();
    else
      std::this_thread::yield();
}

void *LaunchShadow::allocate(size_t bytes) {
  if (arenas.empty() || used + bytes > arenas.back().size()) {
    const size_t size =
        arenas.empty() ? kLeastArenaBytes
                       : std::min(8 * arenas.back().size(), kMostArenaBytes);
    arenas.push_back(SpareArenas::get().take(size));
    used = 0;
  }
  return std::memset(arenas.back().data() + std::exchange(used, used + bytes),
                     0, bytes);
}

LaunchShadow::Page &LaunchShadow::pageAt(uintptr_t number) {
  const std::lock_guard lock(mutex);
  Page *&page = pages[number];
  if (!page)
    page = new (allocate(sizeof(Page))) Page();
  return *page;
}

Stamp *LaunchShadow::makePlane(unsigned shift) {
  const std::lock_guard lock(mutex);
  return static_cast<Stamp *>(allocate((kPageBytes >> shift) * sizeof(Stamp)));
}

void LaunchShadow::refine(Page &page, unsigned shift) {
  for (Stamp *&plane : page.planes) {
    if (!plane)
      continue;
    const Stamp *old = std::exchange(plane, makePlane(shift));
    for (size_t cell = 0; cell < kPageBytes >> shift; ++cell)
      plane[cell] = old[cell >> (page.shift() - shift)];
  }
  page.halvings += page.shift() - shift;
}

VectorClock &LaunchShadow::releasedAt(Page &page, size_t offset) {
  if (!page.released) {
    const std::lock_guard lock(mutex);
    page.released = &releases.emplace_back();
  }
  return (*page.released)[offset];
}

void GlobalShadow::beginLaunch(LaunchShadow &launch, const ModuleInfo &module) {
  shadow = &launch;
  moduleInfo = &module;
  recent.fill({});
}

inline GlobalShadow::Page &GlobalShadow::pageOf(const char *address) {
  const uintptr_t number = reinterpret_cast<uintptr_t>(address) / kPageBytes;
  Recent &entry = recent[slotOf(number)];
  if (entry.number != number)
    entry = {number, &shadow->pageAt(number)};
  return *entry.page;
}

inline GlobalShadow::Page &GlobalShadow::lock(const char *start, size_t bytes) {
  Page &page = pageOf(start);
  if (&page != held) {
    unlock();
    page.lock();
    held = &page;
  }
  if (const unsigned shift = std::countr_zero(offsetOf(start) | bytes);
      shift < page.shift()) [[unlikely]]
    shadow->refine(page, shift);
  return page;
}

template <typename Visit>
void GlobalShadow::forEachCell(const char *start, size_t bytes, Visit visit) {
  for (size_t done = 0, size = 0; done < bytes; done += size) {
    const size_t first = offsetOf(start + done);
    size = std::min(bytes - done, kPageBytes - first);
    Page &page = lock(start + done, size);
    for (size_t cell = first >> page.shift();
         cell < (first + size) >> page.shift(); ++cell)
      visit(page, cell);
  }
}

inline bool GlobalShadow::recordAlone(Access kind, const char *address,
                                      size_t bytes, Stamp own) {
  if (isAtomic(kind) || siteOf(own.epoch) == 0 ||
      offsetOf(address) + bytes > kPageBytes)
    return false;
  Page &page = lock(address, bytes);
  const size_t cell = offsetOf(address) >> page.shift();
  if (bytes >> page.shift() != 1 || page.planes[Page::Updates])
    return false;
  const auto isBefore = [&](unsigned plane) {
    const Stamp stamp = page.get(plane, cell);
    return stamp.epoch == 0 ||
           (stamp.cluster == own.cluster && !(stamp.epoch & kPending) &&
            order.isTriviallyBefore(stamp, threadOf(own.epoch)));
  };
  if (!isBefore(Page::Write) || !isBefore(Page::Reads) ||
      !isBefore(Page::Reads + 1))
    return false;
  shadow->set(page, kind == Access::Read ? Page::Reads : Page::Write, cell,
              own);
  return true;
}

bool GlobalShadow::racesWithUpdate(Access kind, Stamp update, Stamp own) const {
  if (update.epoch == 0 ||
      (isAtomic(kind) && order.areMorallyStrong(update, own)))
    return false;
  const uint32_t thread = threadOf(own.epoch);
  return order.isUnordered(update, thread) &&
         !order.hasObserved(update, thread);
}

Conflict GlobalShadow::findConflict(Access kind, const Page &page, size_t cell,
                                    Stamp own) const {
  const uint32_t thread = threadOf(own.epoch);
  for (const unsigned which : {0, 1})
    if (const Stamp update = page.get(Page::Updates + which, cell);
        racesWithUpdate(kind, update, own))
      return {update.epoch, Access::Update, +update.cluster};
  const Stamp write = page.get(Page::Write, cell);
  // Where threads have stored the same value, a reader need follow only one of
  // them. Only the last is known, so this errs towards true.
  const bool mayFollowAnother =
      !writes(kind) && (write.epoch & kSameValue) &&
      (write.cluster == own.cluster || (write.epoch & kFromSeveralClusters) ||
       order.hasAcquired(thread));
  if ((write.epoch & kPending) ||
      (order.isUnordered(write, thread) && !mayFollowAnother))
    return {write.epoch, Access::Write, +write.cluster};
  // A write that repeats an unordered one is harmless to that one's readers.
  Conflict conflict;
  for (const unsigned which : {0, 1}) {
    const Stamp read = page.get(Page::Reads + which, cell);
    const Access earlier = kindAmongReads(read.epoch);
    const bool areStrong = isAtomic(kind) && isAtomic(earlier) &&
                           order.areMorallyStrong(read, own);
    if (writes(kind) && !areStrong && order.isUnordered(read, thread))
      conflict.prefer({read.epoch, earlier, +read.cluster});
  }
  return conflict;
}

/// Keeps two unordered accesses whose threads are as far apart as any, since
/// near ones are the more likely to synchronise together.
void GlobalShadow::add(Page &page, unsigned pair, size_t cell, Stamp own) {
  const uint32_t thread = threadOf(own.epoch);
  const Stamp first = page.get(pair, cell), second = page.get(pair + 1, cell);
  if (!order.isUnordered(first, thread))
    shadow->set(page, pair, cell, own);
  else if (order.scopeOf(first, own) >= order.scopeOf(first, second) ||
           !order.isUnordered(second, thread) ||
           kindAmongReads(second.epoch) == Access::AtomicRead)
    shadow->set(page, pair + 1, cell, own);
}

/// A write that races is recorded as one that repeats the value. If it does
/// not, it is reported.
void GlobalShadow::addWrite(Page &page, size_t cell, Stamp own,
                            const Conflict &found) {
  if (found.epoch) {
    const Stamp old = page.get(Page::Write, cell);
    if (order.shouldKeepWrite(old, page.get(Page::Reads + 1, cell), own))
      shadow->set(page, Page::Reads + 1, cell,
                  {old.epoch | kSameValue, old.cluster});
    own.epoch |= kSameValue | (found.cluster != order.cluster
                                   ? kFromSeveralClusters
                                   : found.epoch & kFromSeveralClusters);
  }
  shadow->set(page, Page::Write, cell, own);
}

/// It takes the place of no plain read, and of none whose scope is narrower.
void GlobalShadow::addAtomicRead(Page &page, size_t cell, Stamp own) {
  const Stamp kept = page.get(Page::Reads + 1, cell);
  const auto scopeOf = [&](Stamp read) {
    return moduleInfo->sites[siteOf(read.epoch)].scope;
  };
  if (kept.epoch == 0 || (kindAmongReads(kept.epoch) == Access::AtomicRead &&
                          scopeOf(own) <= scopeOf(kept)))
    shadow->set(page, Page::Reads + 1, cell,
                {own.epoch | kAtomicRead, own.cluster});
}

Conflict GlobalShadow::access(Access kind, const char *address, size_t bytes,
                              uint32_t thread, uint32_t site) {
  const Stamp own = {order.epoch(thread, site), order.cluster};
  Conflict conflict;
  const auto visit = [&](Page &page, size_t cell) {
    const Conflict found = findConflict(kind, page, cell, own);
    conflict.prefer(found);
    if (kind == Access::Write) {
      addWrite(page, cell, own, found);
    } else if (writes(kind)) {
      add(page, Page::Updates, cell, own);
    } else if (kind == Access::AtomicRead) {
      addAtomicRead(page, cell, own);
    } else if (kind == Access::Read && site != 0 && !found.epoch) {
      add(page, Page::Reads, cell, own);
      const Stamp second = page.get(Page::Reads + 1, cell);
      if (moduleInfo->hasAcquires || page.shift() < 2 || second.epoch == 0 ||
          second.cluster == page.get(Page::Reads, cell).cluster)
        return;
      const size_t word = cell << (page.shift() - 2);
      page.settled[word / 64] |=
          ((uint64_t{1} << (1 << (page.shift() - 2))) - 1) << word % 64;
    }
  };
  if (!recordAlone(kind, address, bytes, own))
    forEachCell(address, bytes, visit);
  if (kind == Access::Read)
    unlock();
  return conflict;
}

void GlobalShadow::finishAtomic(uint32_t thread, AtomicAccess access) {
  if (!held)
    return order.noteAtomic(thread, access);
  Page &page = *held;
  const size_t offset = offsetOf(access.address);
  if (moduleInfo->hasReleases)
    access.released = &shadow->releasedAt(page, offset);
  for (const unsigned plane : {+Page::Updates, Page::Updates + 1})
    if (const Stamp update = page.get(plane, offset >> page.shift());
        access.observes && order.isUnordered(update, thread) &&
        !order.hasObserved(update, thread))
      order.noteObserved(thread, update);
  order.noteAtomic(thread, access);
}

void GlobalShadow::markPending(const char *start, size_t bytes) {
  forEachCell(start, bytes, [&](Page &page, size_t cell) {
    const Stamp write = page.get(Page::Write, cell);
    shadow->set(page, Page::Write, cell,
                {write.epoch | kPending, write.cluster});
  });
  unlock();
}

void GlobalShadow::finishPending(const char *start, size_t bytes,
                                 uint32_t thread) {
  forEachCell(start, bytes, [&](Page &page, size_t cell) {
    const Stamp write = page.get(Page::Write, cell);
    if ((write.epoch & kPending) && write.cluster == order.cluster &&
        threadOf(write.epoch) == thread)
      shadow->set(page, Page::Write, cell,
                  {order.epoch(thread, siteOf(write.epoch)), order.cluster});
  });
  unlock();
}

Stamp GlobalShadow::findWrite(const char *start, size_t bytes) {
  const auto rank = [&](Stamp write) {
    return std::pair(write.epoch != 0 && write.cluster == order.cluster,
                     +write.epoch);
  };
  Stamp found;
  forEachCell(start, bytes, [&](const Page &page, size_t cell) {
    for (const unsigned plane :
         {+Page::Write, +Page::Updates, Page::Updates + 1})
      if (const Stamp write = page.get(plane, cell); rank(write) > rank(found))
        found = write;
  });
  unlock();
  return found;
}

void GlobalShadow::forget(const char *start, size_t bytes) {
  forEachCell(start, bytes, [](Page &page, size_t cell) {
    for (Stamp *plane : page.planes)
      if (plane)
        plane[cell] = {};
    page.settled[(cell << page.shift()) / 4 / 64] = 0;
  });
  unlock();
}

} // namespace gantry::cpu::check
