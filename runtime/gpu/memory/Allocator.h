// Implements a caching allocator for device and managed memory, on top of the
// driver's plain allocation calls.

#ifndef GANTRY_RUNTIME_GPU_MEMORY_ALLOCATOR_H
#define GANTRY_RUNTIME_GPU_MEMORY_ALLOCATOR_H

#include "runtime/gpu/driver/Devices.h"
#include "runtime/gpu/order/Order.h"
#include "runtime/gpu/order/Quarantine.h"

#include <list>
#include <map>
#include <optional>
#include <unordered_map>

namespace gantry::gpu {

/// Rounds a request up to its size class. From 4 KiB up that adds at most an
/// eighth, and never more than the 2 MiB by which the driver itself rounds a
/// large request.
size_t sizeClass(size_t bytes);

/// Returns the most that a device's cache holds unless GANTRY_CACHE_MIB is set.
/// `groupBytes` is the control group's memory limit. The result is small,
/// because other libraries and processes cannot make the cache give memory
/// back.
size_t defaultCacheLimit(size_t deviceBytes, std::optional<size_t> groupBytes);

/// Any thread may use the allocator. A new block is usable on every stream at
/// once, since no pending work can reach a cached block. The driver's
/// stream-ordered allocator would not do, because MLIR frees a buffer on
/// streams other than that of the kernel which uses it.
class Allocator {
public:
  Allocator(Driver &driver, Devices &devices, Order &order);

  /// Returns null for zero bytes. Throws an Error if memory runs out even with
  /// the caches emptied.
  void *allocate(int device, size_t bytes, MemoryKind kind);

  /// Frees a block. The caller must have waited for all pending work. An
  /// address that allocate() did not return goes to the driver, as belonging to
  /// `device`.
  void free(void *address, const Order::DeviceSource &device);

  /// Gives up a block from allocate() with no wait and no driver call. The
  /// block stays in quarantine until all the work that is pending now has
  /// finished. If it `isLent` to another library, that includes work which the
  /// core has not seen.
  void release(void *address, bool isLent);

  /// Gives the driver all that is not in use, and returns how many bytes that
  /// was. It waits for the work that may use released blocks.
  size_t trim();

  /// Throws if the range starts in a block that is freed or too small, which
  /// rounding and caching would hide from the driver. Returns whether it is in
  /// a block that only devices can read. The message begins with `access`.
  bool checkRange(const void *start, size_t bytes, const char *access);

  /// Returns the device and kind of the block that starts at `address`, if any
  /// does.
  std::optional<std::pair<int, MemoryKind>> find(const void *address);

  struct Usage {
    size_t blocks = 0, bytes = 0;
  };
  /// Returns what the program holds on one device, or on all.
  Usage inUse(std::optional<int> device = std::nullopt);
  /// Returns the part of that which checked code has allocated.
  Usage checkedInUse();

  /// Tells the CPU device's checker the requested size of each block that was
  /// allocated outside a checked run, or that it is free. Rounding and caching
  /// would otherwise hide that. Call it before a checked launch.
  void announceBounds();

private:
  struct Block {
    void *address;
    int device;
    MemoryKind kind;
    size_t capacity;
    /// The size that the program asked for, or zero once it has freed the
    /// block.
    size_t requested;
    /// The value of Order::capturedOperations() when the block was handed out.
    /// If that has risen since, a graph may use the block.
    uint64_t capturedBefore;
    /// A checked run's block has the exact size, and is never used again.
    bool isChecked;
    /// The size that the checker takes the block to have.
    size_t bound = capacity;

    /// Returns its key in Cache::ready. A checked block's key is zero, which no
    /// request matches.
    size_t readyKey() const { return isChecked ? 0 : capacity; }
    void setBound(size_t bytes);
  };

  /// Blocks move between lists by splicing, which keeps their iterators.
  using Blocks = std::list<Block>;

  struct Cache {
    /// The cached blocks. The least recently freed comes first, here and in
    /// `ready`.
    Blocks idle;
    /// Indexes the same blocks by MemoryKind, and then by capacity.
    std::array<std::unordered_map<size_t, std::deque<Blocks::iterator>>, 2>
        ready;
    size_t bytes = 0;
    std::optional<size_t> limit;
  };

  // The caller of these four must hold `mutex`.
  size_t limitOf(int device);
  /// Returns the cached blocks that would serve a request, or null if there are
  /// none.
  std::deque<Blocks::iterator> *findReady(int device, size_t bytes,
                                          MemoryKind kind);
  void putInCache(Blocks::iterator block);
  Blocks::iterator markFreed(Blocks::iterator block);

  void *reuse(int device, size_t bytes, MemoryKind kind);
  void *tryAllocate(int device, size_t capacity, size_t bytes, MemoryKind kind,
                    bool isChecked);
  void *tidyAndAllocate(int device, size_t bytes, MemoryKind kind);
  void takeBack(const std::vector<void *> &addresses);
  void giveToDriver(Blocks::iterator block, std::unique_lock<std::mutex> &lock);
  size_t shrink(int device, size_t limit, std::unique_lock<std::mutex> &lock);

  Driver &driver;
  Devices &devices;
  Order &order;
  Quarantine quarantine;
  /// Whether a release may have left blocks in quarantine, or a cache above its
  /// limit.
  std::atomic<bool> hasReleased = false;
  std::atomic<unsigned> sinceRelease = 0;

  std::mutex mutex;
  /// The blocks that are in use or in quarantine.
  Blocks busy;
  std::map<const void *, Blocks::iterator> byAddress;
  std::vector<Cache> caches;
  /// Whether announceBounds has anything to tell.
  bool hasNewBounds = false;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_MEMORY_ALLOCATOR_H
