// Implements AddressSpace.h by reading /proc/self/maps.

#include "runtime/support/os/AddressSpace.h"

#include "runtime/support/Error.h"

#include <cinttypes>
#include <cstdio>
#include <fstream>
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
  std::ifstream maps("/proc/self/maps");
  if (!maps)
    fail("cannot read /proc/self/maps; mount /proc");
  for (std::string line; std::getline(maps, line);) {
    Area area;
    // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
    std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %4s", &area.begin,
                &area.end, area.rights);
    if (const size_t slash = line.find('/'); slash != std::string::npos)
      area.file = std::string_view(line).substr(slash);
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
