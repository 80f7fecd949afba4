// Decides whether an access to global memory races, and records it.

#include "cpu/exec/check/GlobalShadow.h"

#include <bit>

namespace gantry::cpu::check {

void LaunchShadow::Page::set(unsigned plane, size_t cell, Stamp stamp) {
  if (planes[plane].empty())
    planes[plane].resize(kPageBytes >> shift);
  planes[plane][cell] = stamp;
}

void LaunchShadow::Page::fit(size_t offset, size_t bytes) {
  const unsigned wanted = std::countr_zero(offset | bytes);
  if (wanted >= shift)
    return;
  const unsigned finer = shift - wanted;
  for (std::vector<Stamp> &plane : planes) {
    plane.resize(plane.size() << finer);
    for (size_t cell = plane.size(); cell-- != 0;)
      plane[cell] = plane[cell >> finer];
  }
  shift = wanted;
}

LaunchShadow::Page &LaunchShadow::pageAt(uintptr_t number) {
  const std::lock_guard lock(mutex);
  return pages[number];
}

void GlobalShadow::beginLaunch(LaunchShadow &launch, const ModuleInfo &module) {
  shadow = &launch;
  moduleInfo = &module;
  recent.fill({});
}

GlobalShadow::Page &GlobalShadow::pageOf(const char *address) {
  const uintptr_t number = reinterpret_cast<uintptr_t>(address) / kPageBytes;
  Recent &entry = recent[slotOf(number)];
  if (entry.number != number)
    entry = {number, &shadow->pageAt(number)};
  return *entry.page;
}

template <typename Visit>
void GlobalShadow::forEachCell(const char *start, size_t bytes, Visit visit) {
  for (size_t done = 0, size = 0; done < bytes; done += size) {
    unlock();
    Page &page = pageOf(start + done);
    held = std::unique_lock(page.mutex);
    const size_t first = reinterpret_cast<uintptr_t>(start + done) % kPageBytes;
    size = std::min(bytes - done, kPageBytes - first);
    page.fit(first, size);
    for (size_t at = first; at < first + size; at += size_t{1} << page.shift)
      visit(page, at >> page.shift);
  }
}

/// Two atomics do not race if the scope of each includes the other's thread.
/// PTX calls such a pair morally strong.
bool GlobalShadow::racesWithUpdate(Access kind, Stamp update, Stamp own) const {
  if (update.epoch == 0)
    return false;
  if (isAtomic(kind) &&
      order.scopeOf(update, own) <=
          std::min(moduleInfo->sites[siteOf(own.epoch)].scope,
                   moduleInfo->sites[siteOf(update.epoch)].scope))
    return false;
  const uint32_t thread = threadOf(own.epoch);
  return order.isUnordered(update, thread) &&
         !order.hasObserved(update, thread);
}

Conflict GlobalShadow::findConflict(Access kind, const Page &page, size_t cell,
                                    Stamp own) const {
  const uint32_t thread = threadOf(own.epoch);
  for (const unsigned which : {0, 1}) {
    if (const Stamp update = page.get(Page::Updates + which, cell);
        racesWithUpdate(kind, update, own))
      return {update.epoch, Access::Update, +update.cluster};
    if (const Stamp read = page.get(Page::Reads + which, cell);
        writes(kind) && order.isUnordered(read, thread))
      return {read.epoch, Access::Read, +read.cluster};
  }
  const Stamp write = page.get(Page::Write, cell);
  if ((write.epoch & kPending) ||
      (order.isUnordered(write, thread) &&
       (writes(kind) || !(write.epoch & kSameValue))))
    return {write.epoch, Access::Write, +write.cluster};
  return {};
}

/// Keeps two unordered accesses whose threads are as far apart as any, since
/// near ones are the more likely to synchronise together.
void GlobalShadow::add(Page &page, unsigned pair, size_t cell,
                       Stamp own) const {
  const uint32_t thread = threadOf(own.epoch);
  const Stamp first = page.get(pair, cell), second = page.get(pair + 1, cell);
  if (!order.isUnordered(first, thread))
    page.set(pair, cell, own);
  else if (order.scopeOf(first, own) >= order.scopeOf(first, second) ||
           !order.isUnordered(second, thread))
    page.set(pair + 1, cell, own);
}

Conflict GlobalShadow::access(Access kind, const char *address, size_t bytes,
                              uint32_t thread, uint32_t site) {
  const Stamp own = {order.epoch(thread, site), order.cluster};
  Conflict conflict;
  forEachCell(address, bytes, [&](Page &page, size_t cell) {
    const Conflict found = findConflict(kind, page, cell, own);
    conflict.prefer(found);
    if (kind == Access::Write) {
      page.set(Page::Write, cell,
               {own.epoch | (found.epoch ? kSameValue : 0), own.cluster});
    } else if (writes(kind)) {
      add(page, Page::Updates, cell, own);
    } else if (kind == Access::Read && site != 0 && !found.epoch) {
      add(page, Page::Reads, cell, own);
      const Stamp second = page.get(Page::Reads + 1, cell);
      if (moduleInfo->hasAcquires || page.shift < 2 || second.epoch == 0 ||
          second.cluster == page.get(Page::Reads, cell).cluster)
        return;
      const size_t word = cell << (page.shift - 2);
      page.settled[word / 64] |= ((uint64_t{1} << (1 << (page.shift - 2))) - 1)
                                 << word % 64;
    }
  });
  if (kind == Access::Read)
    unlock();
  return conflict;
}

void GlobalShadow::finishAtomic(uint32_t thread, AtomicAccess access) {
  if (!held)
    return order.noteAtomic(thread, access);
  Page &page = pageOf(access.address);
  const size_t offset =
      reinterpret_cast<uintptr_t>(access.address) % kPageBytes;
  if (moduleInfo->hasReleases)
    access.released = &page.released[offset];
  for (const unsigned plane : {+Page::Updates, Page::Updates + 1})
    if (const Stamp update = page.get(plane, offset >> page.shift);
        access.observes && order.isUnordered(update, thread) &&
        !order.hasObserved(update, thread))
      order.noteObserved(thread, update);
  order.noteAtomic(thread, access);
}

void GlobalShadow::markPending(const char *start, size_t bytes) {
  forEachCell(start, bytes, [](Page &page, size_t cell) {
    const Stamp write = page.get(Page::Write, cell);
    page.set(Page::Write, cell, {write.epoch | kPending, write.cluster});
  });
  unlock();
}

void GlobalShadow::finishPending(const char *start, size_t bytes,
                                 uint32_t thread) {
  forEachCell(start, bytes, [&](Page &page, size_t cell) {
    const Stamp write = page.get(Page::Write, cell);
    if ((write.epoch & kPending) && write.cluster == order.cluster &&
        threadOf(write.epoch) == thread)
      page.set(Page::Write, cell,
               {order.epoch(thread, siteOf(write.epoch)), order.cluster});
  });
  unlock();
}

bool GlobalShadow::hasWrite(const char *start, size_t bytes) {
  bool found = false;
  forEachCell(start, bytes, [&](const Page &page, size_t cell) {
    found |= page.get(Page::Write, cell).epoch != 0;
  });
  unlock();
  return found;
}

void GlobalShadow::forget(const char *start, size_t bytes) {
  forEachCell(start, bytes, [](Page &page, size_t cell) {
    for (std::vector<Stamp> &plane : page.planes)
      if (!plane.empty())
        plane[cell] = {};
    page.settled[(cell << page.shift) / 4 / 64] = 0;
  });
  unlock();
}

} // namespace gantry::cpu::check
