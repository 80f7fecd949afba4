// Small blocks come from malloc, and large ones are mapped.

#include "runtime/support/ZeroedMemory.h"

#include "runtime/support/Error.h"

#include <cstdlib>
#include <cstring>
#include <sys/mman.h>
#include <sys/sysinfo.h>

namespace gantry {
namespace {

constexpr size_t kHugePageBytes = 2 << 20;

bool isMapped(size_t bytes) { return bytes >= kHugePageBytes; }

/// The kernel may grant more than it has, and kill the process later.
void checkMachineHolds(size_t bytes) {
  struct sysinfo machine;
  if (sysinfo(&machine) != 0)
    return;
  const size_t total =
      (machine.totalram + machine.totalswap) * machine.mem_unit;
  if (bytes > total)
    fail("an array of ", bytes >> 20, " MiB is needed; this machine has ",
         total >> 20, " MiB of memory");
}

/// Returns null on failure.
void *mapLarger(char *old, size_t oldBytes, size_t bytes) {
  void *block = isMapped(oldBytes)
                    ? mremap(old, oldBytes, bytes, MREMAP_MAYMOVE)
                    : mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED)
    return nullptr;
  madvise(block, bytes, MADV_HUGEPAGE);
  if (old && !isMapped(oldBytes)) {
    std::memcpy(block, old, oldBytes);
    std::free(old);
  }
  return block;
}

} // namespace

ZeroedMemory::~ZeroedMemory() {
  if (isMapped(bytes))
    munmap(start, bytes);
  else
    std::free(start);
}

void ZeroedMemory::grow(size_t least) {
  if (least <= bytes)
    return;
  void *block = nullptr;
  if (isMapped(least)) {
    checkMachineHolds(least);
    least = (least + kHugePageBytes - 1) & -kHugePageBytes;
    block = mapLarger(start, bytes, least);
  } else {
    block = std::realloc(start, least);
    if (block)
      std::memset(static_cast<char *>(block) + bytes, 0, least - bytes);
  }
  if (!block)
    fail("out of host memory for an array of ", least, " bytes");
  start = static_cast<char *>(block);
  bytes = least;
}

} // namespace gantry
