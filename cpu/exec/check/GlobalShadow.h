// The shadow memory that finds races on global memory within one launch.
//
// A location keeps the stamps of its last write, of two reads and of two atomic
// writes. The shadow is made a page at a time as the launch touches memory, and
// each kind of stamp only once the page has had such an access.

#ifndef GANTRY_CPU_EXEC_CHECK_GLOBALSHADOW_H
#define GANTRY_CPU_EXEC_CHECK_GLOBALSHADOW_H

#include "cpu/exec/check/HappensBefore.h"
#include "runtime/support/os/Mapping.h"

#include <atomic>
#include <list>
#include <map>
#include <mutex>
#include <utility>

namespace gantry::cpu::check {

/// The pages of one launch, which all its host threads share.
class LaunchShadow {
public:
  static constexpr size_t kPageBytes = 1024;

  /// The shadow of kPageBytes of memory, which starts as zeros. That memory is
  /// divided into cells, which are as small as its narrowest access.
  struct Page {
    /// A plane is an array with one stamp for each cell. Reads and Updates are
    /// each followed by a second plane.
    enum Plane { Write, Reads, Updates = Reads + 2, PlaneCount = Updates + 2 };

    Stamp get(unsigned plane, size_t cell) const {
      return planes[plane] ? planes[plane][cell] : Stamp();
    }
    /// A cell has 2^shift() bytes.
    unsigned shift() const { return 4 - halvings; }

    /// It is a spin lock, because a mutex would double the cost of an access.
    void lock() {
      while (isLocked.exchange(true, std::memory_order_acquire))
        awaitUnlock();
    }
    void awaitUnlock() const;
    void unlock() { isLocked.store(false, std::memory_order_release); }

    /// The lock guards all but `settled`.
    std::atomic<bool> isLocked;
    uint8_t halvings;
    std::array<Stamp *, PlaneCount> planes;
    /// What has been released for the whole device, by the location's offset.
    std::map<size_t, VectorClock> *released;
    /// A word's bit is set once two clusters that cannot synchronise have both
    /// read it. A write would race with one of those, so further reads need
    /// no record, and no lock.
    std::array<std::atomic<uint64_t>, kPageBytes / 4 / 64> settled;
  };

  /// Leaves its memory for the next launch to reuse.
  ~LaunchShadow();

  /// Returns the page of this number, which lasts as long as the shadow.
  Page &pageAt(uintptr_t number);

  // The caller of these must have locked the page.

  void set(Page &page, unsigned plane, size_t cell, Stamp stamp) {
    if (!page.planes[plane]) [[unlikely]]
      page.planes[plane] = makePlane(page.shift());
    page.planes[plane][cell] = stamp;
  }
  /// Divides the cells into those of 2^shift bytes.
  void refine(Page &page, unsigned shift);
  VectorClock &releasedAt(Page &page, size_t offset);

private:
  Stamp *makePlane(unsigned shift);
  /// Returns zeros. The caller must hold `mutex`.
  void *allocate(size_t bytes);

  std::mutex mutex;
  std::unordered_map<uintptr_t, Page *> pages;
  std::list<std::map<size_t, VectorClock>> releases;
  /// Pages and planes are cut from the last of these, up to `used`.
  std::vector<Mapping> arenas;
  size_t used = 0;
};

/// One host thread's access to the shadow of the launch that it is running.
class GlobalShadow {
public:
  explicit GlobalShadow(HappensBefore &order) : order(order) {}

  void beginLaunch(LaunchShadow &launch, const ModuleInfo &module);

  /// The fast path: whether a read of aligned words needs neither a check nor a
  /// record.
  [[gnu::always_inline]] bool isSettled(const char *address,
                                        size_t words) const {
    const auto bits = reinterpret_cast<uintptr_t>(address);
    const Recent &entry = recent[slotOf(bits / kPageBytes)];
    if (entry.number != bits / kPageBytes)
      return false;
    const size_t word = bits % kPageBytes / 4;
    const uint64_t settled =
        entry.page->settled[word / 64].load(std::memory_order_relaxed);
    return (~(settled >> word % 64) & ((1U << words) - 1)) == 0;
  }
  /// Whether the address is in a page that this host thread has lately used.
  bool isRecent(const char *address) const {
    const uintptr_t number = reinterpret_cast<uintptr_t>(address) / kPageBytes;
    return recent[slotOf(number)].number == number;
  }

  /// Records an access, and returns what it races with. A read with site 0 is
  /// checked but not recorded.
  ///
  /// Any access but a plain read keeps its page locked until `unlock`. So other
  /// host threads see the access and its record as one step.
  Conflict access(Access kind, const char *address, size_t bytes,
                  uint32_t thread, uint32_t site);
  /// Tells HappensBefore of the thread's last atomic access, once it has been
  /// made. That access need not have been to global memory.
  void finishAtomic(uint32_t thread, AtomicAccess access);
  void unlock() {
    if (Page *page = std::exchange(held, nullptr))
      page->unlock();
  }

  /// Sets kPending on the writes to a range.
  void markPending(const char *start, size_t bytes);
  /// Makes the thread's pending writes to a range count as made now.
  void finishPending(const char *start, size_t bytes, uint32_t thread);
  /// Returns a plain or atomic write that the launch has made to the range, or
  /// zeros. It is the running cluster's latest, if that has made any.
  Stamp findWrite(const char *start, size_t bytes);
  /// Forgets all accesses to a range, whose addresses may be used again.
  void forget(const char *start, size_t bytes);

private:
  using Page = LaunchShadow::Page;
  static constexpr size_t kPageBytes = LaunchShadow::kPageBytes;
  static constexpr unsigned kRecentBits = 12;

  /// It is a hash, because kernels often stride by a power of two.
  static size_t slotOf(uintptr_t number) {
    return number * 0x9e3779b97f4a7c15 >> (64 - kRecentBits);
  }

  struct Recent {
    uintptr_t number = UINTPTR_MAX;
    Page *page = nullptr;
  };

  Page &pageOf(const char *address);
  /// Locks the page of a range that lies within one, and makes its cells small
  /// enough for the range to be whole cells.
  Page &lock(const char *start, size_t bytes);
  /// The fast path, which records a plain access to one cell that no unordered
  /// thread has used. It returns false for any other access.
  bool recordAlone(Access kind, const char *address, size_t bytes, Stamp own);
  /// Calls `visit(page, cell)` with the page locked, and leaves the last so.
  template <typename Visit>
  void forEachCell(const char *start, size_t bytes, Visit visit);
  Conflict findConflict(Access kind, const Page &page, size_t cell,
                        Stamp own) const;
  bool racesWithUpdate(Access kind, Stamp update, Stamp own) const;
  void add(Page &page, unsigned pair, size_t cell, Stamp own);
  void addWrite(Page &page, size_t cell, Stamp own, const Conflict &found);
  void addAtomicRead(Page &page, size_t cell, Stamp own);

  HappensBefore &order;
  LaunchShadow *shadow = nullptr;
  const ModuleInfo *moduleInfo = nullptr;
  /// The page that this host thread has locked, or null.
  Page *held = nullptr;
  /// A direct-mapped cache of `LaunchShadow::pageAt`.
  std::array<Recent, 1 << kRecentBits> recent;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_GLOBALSHADOW_H
