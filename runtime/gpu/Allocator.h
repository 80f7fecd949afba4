// A cache of device and managed memory over the driver's plain allocation
// calls.

#ifndef GANTRY_RUNTIME_GPU_ALLOCATOR_H
#define GANTRY_RUNTIME_GPU_ALLOCATOR_H

#include "runtime/gpu/Devices.h"
#include "runtime/gpu/WorkTracker.h"

#include <map>
#include <optional>
#include <unordered_map>

namespace gantry::gpu {

/// The size that serves a request: from 4 KiB up at most an eighth more, and
/// never more than the 2 MiB by which the driver itself rounds a large one.
size_t sizeClass(size_t bytes);

/// A block is usable on every stream on return. A freed one is reused only when
/// all the work then pending, on any stream, has finished: MLIR frees on
/// streams other than the kernel's, which a stream-ordered allocator forbids.
/// Thread-safe, and it waits with no lock held.
class Allocator {
public:
  Allocator(Driver &driver, Devices &devices, WorkTracker &tracker);

  void *allocate(int device, size_t bytes, MemoryKind kind);

  /// Memory from elsewhere goes to the driver, as belonging to `device`.
  void free(int device, void *address);

  /// Fails if the range starts in a block of ours that is freed or too small;
  /// rounding and caching would hide that from the driver. Returns whether it
  /// is in one that only devices can read. `access` is for the message.
  bool checkRange(const void *start, size_t bytes, const char *access);

  /// The device and kind of the block that starts at `address`, if any does.
  std::optional<std::pair<int, MemoryKind>> find(const void *address);

  struct Usage {
    size_t blocks = 0, bytes = 0;
  };
  /// On one device, or on all.
  Usage inUse(std::optional<int> device = std::nullopt);

private:
  struct Block {
    void *address;
    int device;
    MemoryKind kind;
    size_t capacity;
    /// Zero once freed.
    size_t requested;
  };

  using Blocks = std::map<const void *, Block>;

  struct Cache {
    /// By MemoryKind, then by capacity.
    std::array<std::unordered_map<size_t, std::vector<Block *>>, 2> ready;
    /// Of the ready blocks and those that wait for an epoch.
    size_t bytes = 0;
  };

  std::vector<Block *> &readyList(int device, MemoryKind kind, size_t capacity);
  void *reuse(int device, size_t bytes, MemoryKind kind);
  void promote(Epoch passed);
  void *tryAllocate(int device, size_t capacity, size_t bytes, MemoryKind kind);
  void freeUncached(int device, void *address);
  Blocks::node_type extractReady(int device);
  void trim(int device);

  Driver &driver;
  Devices &devices;
  WorkTracker &tracker;

  std::mutex mutex;
  Blocks blocks;
  std::vector<Cache> caches;
  std::deque<std::pair<Epoch, Block *>> waiting;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_ALLOCATOR_H
