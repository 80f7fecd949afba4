// Implements Mapping with mmap, mremap and madvise.

#include "runtime/support/os/Mapping.h"

#include "runtime/support/os/AddressSpace.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <new>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

namespace gantry {
namespace {

/// MADV_GUARD_INSTALL, new in Linux 6.13, makes a guard page without splitting
/// the mapping.
constexpr int kInstallGuard = 102;

constexpr int kReadWrite = PROT_READ | PROT_WRITE;

void *tryMap(size_t bytes, int protection, int flags, void *hint = nullptr) {
  return mmap(hint, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1,
              0);
}

void *map(size_t bytes, int protection, int flags, void *hint = nullptr) {
  void *pages = tryMap(bytes, protection, flags, hint);
  if (pages == MAP_FAILED)
    throw std::bad_alloc();
  return pages;
}

} // namespace

Mapping::Mapping(size_t bytes, size_t guardBytes)
    : Mapping(bytes, guardBytes, nullptr) {}

Mapping::Mapping(size_t bytes, size_t guardBytes, void *hint)
    : bytes(bytes), guardBytes(guardBytes) {
  const size_t total = bytes + 2 * guardBytes;
  void *mapped = map(total, PROT_NONE, MAP_NORESERVE, hint);
  start = static_cast<char *>(mapped) + guardBytes;
  if (mprotect(start, bytes, kReadWrite) != 0) {
    munmap(mapped, total);
    throw std::bad_alloc();
  }
}

/// Linux places mappings downwards from near the stack. So the multiples of 4
/// GiB below are tried in turn, which needs no large reservation.
Mapping Mapping::withLowBitsZero(size_t bytes, size_t guardBytes,
                                 size_t zeroAt) {
  constexpr uintptr_t places = 8192;
  static std::atomic<uintptr_t> tried;
  Mapping mapping(bytes, guardBytes);
  const uintptr_t top = reinterpret_cast<uintptr_t>(mapping.start) >> 32;
  for (uintptr_t left = std::min(top, places);
       left > 1 &&
       static_cast<uint32_t>(reinterpret_cast<uintptr_t>(mapping.start) +
                             zeroAt) != 0;
       left /= 2) {
    const uintptr_t place = top - tried++ % std::min(top, places);
    mapping =
        Mapping(bytes, guardBytes,
                reinterpret_cast<void *>((place << 32) - zeroAt - guardBytes));
  }
  return mapping;
}

Mapping Mapping::resident(size_t bytes) {
  return adopt(map(bytes, kReadWrite, MAP_POPULATE), bytes);
}

Mapping Mapping::stack(size_t bytes, bool maySplit) {
  void *pages = map(bytes, kReadWrite, MAP_STACK | MAP_NORESERVE);
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  if (madvise(pages, getpagesize(), kInstallGuard) != 0 && maySplit)
    mprotect(pages, getpagesize(), PROT_NONE);
  return adopt(pages, bytes);
}

bool Mapping::tryGrow(size_t newBytes) {
  void *pages = start ? mremap(start, bytes, newBytes, MREMAP_MAYMOVE)
                      : tryMap(newBytes, kReadWrite, 0);
  if (pages == MAP_FAILED)
    return false;
  madvise(pages, newBytes, MADV_HUGEPAGE);
  start = static_cast<char *>(pages);
  bytes = newBytes;
  return true;
}

void Mapping::unmap() const {
  munmap(start - guardBytes, bytes + 2 * guardBytes);
}

void Mapping::discard() {
  if (start)
    madvise(start, bytes, MADV_DONTNEED);
}

void prefault(const void *start, size_t bytes) {
  const auto address = reinterpret_cast<uintptr_t>(start);
  const size_t skipped = address % kPageBytes;
  // This is MADV_POPULATE_WRITE. Headers from before Linux 5.14 lack it, and
  // such a kernel refuses it, which is harmless.
  constexpr int kPopulateWrite = 23;
  madvise(reinterpret_cast<void *>(address - skipped), bytes + skipped,
          kPopulateWrite);
}

size_t physicalMemoryBytes() {
  return static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

size_t memoryAndSwapBytes() {
  struct sysinfo machine;
  if (sysinfo(&machine) != 0)
    return SIZE_MAX;
  return (machine.totalram + machine.totalswap) * machine.mem_unit;
}

} // namespace gantry
