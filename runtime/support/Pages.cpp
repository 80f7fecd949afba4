// Anonymous mappings.

#include "runtime/support/Pages.h"

#include <atomic>
#include <new>
#include <sys/mman.h>
#include <unistd.h>

namespace gantry {
namespace {

/// MADV_GUARD_INSTALL, from Linux 6.13: a guard that does not split a mapping.
constexpr int kInstallGuard = 102;

/// On older kernels a guarded stack takes two of a process's 65,530 mappings,
/// so stacks beyond this many go without a guard.
constexpr size_t kMostProtectedStacks = 16'384;

std::atomic<size_t> stackCount;

void *map(size_t bytes, int flags) {
  void *pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  if (pages == MAP_FAILED)
    throw std::bad_alloc();
  return pages;
}

} // namespace

void *mapResidentPages(size_t bytes) { return map(bytes, MAP_POPULATE); }

void *mapStack(size_t bytes) {
  void *stack = map(bytes, MAP_STACK | MAP_NORESERVE);
  madvise(stack, bytes, MADV_NOHUGEPAGE);
  const bool mayProtect = ++stackCount <= kMostProtectedStacks;
  if (madvise(stack, getpagesize(), kInstallGuard) != 0 && mayProtect)
    mprotect(stack, getpagesize(), PROT_NONE);
  return stack;
}

void unmapStack(void *lowest, size_t bytes) {
  munmap(lowest, bytes);
  --stackCount;
}

} // namespace gantry
