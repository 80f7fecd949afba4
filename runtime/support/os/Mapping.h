// Anonymous memory mappings: zeroed, page-aligned memory that comes straight
// from the operating system instead of the heap.

#ifndef GANTRY_RUNTIME_SUPPORT_OS_MAPPING_H
#define GANTRY_RUNTIME_SUPPORT_OS_MAPPING_H

#include <cstddef>
#include <utility>

namespace gantry {

/// Owns one mapping, and unmaps it when destroyed. Each way to make one throws
/// std::bad_alloc if the system refuses. What is marked "Linux only" has no
/// definition on Windows, where none of its callers is built.
class Mapping {
public:
  /// Makes an empty mapping, whose data() is null.
  Mapping() = default;

  /// Maps pages that cost no memory until they are touched. An access within
  /// `guardBytes` before or after them faults. Linux only.
  explicit Mapping(size_t bytes, size_t guardBytes = 0);

  /// The same, but the low 32 bits of the address of byte `zeroAt` are zero, if
  /// the system has such a place free. `zeroAt` and `guardBytes` are whole
  /// pages. Linux only.
  static Mapping withLowBitsZero(size_t bytes, size_t guardBytes,
                                 size_t zeroAt);

  /// Maps pages that are already resident, where the system offers that. One
  /// call costs far less than a page fault for each.
  static Mapping resident(size_t bytes);

  /// Maps a fiber's stack, whose lowest page is a guard. Before Linux 6.13 a
  /// guard splits the mapping in two, and a process may have only so many, so
  /// there the stack gets its guard only if `maySplit`. Linux only.
  static Mapping stack(size_t bytes, bool maySplit);

  Mapping(Mapping &&other) noexcept { *this = std::move(other); }
  Mapping &operator=(Mapping &&other) noexcept {
    std::swap(start, other.start);
    std::swap(bytes, other.bytes);
    std::swap(guardBytes, other.guardBytes);
    return *this;
  }
  ~Mapping() {
    if (start)
      unmap();
  }

  char *data() const { return start; }
  size_t size() const { return bytes; }

  /// Enlarges a mapping that began empty, and keeps its contents but not its
  /// address. Linux copies nothing, and is asked for huge pages. Returns false,
  /// having changed nothing, if the system refuses.
  bool tryGrow(size_t newBytes);

  /// Gives the physical memory back to the system. The addresses stay valid,
  /// and read as zeros. Linux only.
  void discard();

  /// Gives up ownership, so that the pages last until the process ends.
  char *leak() && {
    bytes = 0;
    return std::exchange(start, nullptr);
  }

private:
  /// Takes ownership of pages that are already mapped.
  static Mapping adopt(void *pages, size_t bytes) {
    Mapping mapping;
    mapping.start = static_cast<char *>(pages);
    mapping.bytes = bytes;
    return mapping;
  }

  /// `hint` is where the first guard should begin, or null.
  Mapping(size_t bytes, size_t guardBytes, void *hint);

  void unmap() const;

  char *start = nullptr;
  size_t bytes = 0, guardBytes = 0;
};

/// Hints that the range is about to be written, so that the system supplies its
/// pages in one call instead of a page fault for each. Linux only.
void prefault(const void *start, size_t bytes);

/// Returns the size of the machine's memory, without swap. Linux only.
size_t physicalMemoryBytes();

/// Returns the size of the machine's memory and swap together, or SIZE_MAX if
/// the system does not report it.
size_t memoryAndSwapBytes();

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_OS_MAPPING_H
