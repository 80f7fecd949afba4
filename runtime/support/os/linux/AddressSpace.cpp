// Implements AddressSpace.h by reading /proc/self/maps.

#include "runtime/support/os/AddressSpace.h"

#include "runtime/support/Error.h"
#include "runtime/support/ScopeExit.h"

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <sys/mman.h>

namespace gantry {
namespace {

struct Area {
  uintptr_t begin = 0, end = 0;
  char rights[5] = {};
  std::string_view file;
};

/// Visits the mappings in address order while `visit` returns true.
template <typename Visit>
void forEachArea(Visit visit) {
  // A C++ stream would triple the size of the utilities, which hold what they
  // use of libstdc++.
  FILE *maps = std::fopen("/proc/self/maps", "re");
  if (!maps)
    fail("cannot read /proc/self/maps; mount /proc");
  char *text = nullptr;
  const ScopeExit release([&] {
    std::free(text);
    std::fclose(maps);
  });
  size_t capacity = 0;
  for (ssize_t length = 0; (length = getline(&text, &capacity, maps)) > 0;) {
    const std::string_view line(text, length - 1); // It ends in a newline.
    Area area;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    std::sscanf(text, "%" SCNxPTR "-%" SCNxPTR " %4s", &area.begin, &area.end,
                area.rights);
    if (const size_t slash = line.find('/'); slash != std::string::npos)
      area.file = line.substr(slash);
    if (!visit(area))
      return;
  }
}

size_t bytesWithRight(const void *start, char right) {
  const auto first = reinterpret_cast<uintptr_t>(start);
  uintptr_t reached = first;
  forEachArea([&](const Area &area) {
    if (area.end <= reached)
      return true;
    if (area.begin > reached ||
        std::string_view(area.rights).find(right) == std::string_view::npos)
      return false;
    reached = area.end;
    return true;
  });
  return reached - first;
}

} // namespace

size_t readableBytes(const void *start) { return bytesWithRight(start, 'r'); }
size_t writableBytes(const void *start) { return bytesWithRight(start, 'w'); }

bool isAccessible(const void *start, size_t bytes, bool isWrite) {
  // MADV_POPULATE_READ and MADV_POPULATE_WRITE, new in Linux 5.14, fail where
  // an access would. They also make the pages resident, hence the limit.
  constexpr int populateRead = 22, populateWrite = 23;
  constexpr size_t mostPopulatedBytes = 1 << 20;
  const auto address = reinterpret_cast<uintptr_t>(start);
  const size_t skipped = address % kPageBytes;
  return (bytes <= mostPopulatedBytes &&
          madvise(reinterpret_cast<void *>(address - skipped), bytes + skipped,
                  isWrite ? populateWrite : populateRead) == 0) ||
         bytesWithRight(start, isWrite ? 'w' : 'r') >= bytes;
}

std::string mappedFile(const void *address) {
  const auto target = reinterpret_cast<uintptr_t>(address);
  std::string file;
  forEachArea([&](const Area &area) {
    if (area.begin <= target && target < area.end)
      file = area.file;
    return area.end <= target;
  });
  return file;
}

} // namespace gantry
