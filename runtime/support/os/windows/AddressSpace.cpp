// Implements AddressSpace.h with VirtualQuery.

#include "runtime/support/os/AddressSpace.h"

#include "runtime/support/os/windows/Api.h"

namespace gantry {
namespace {

constexpr DWORD kWritable = PAGE_READWRITE | PAGE_WRITECOPY |
                            PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
constexpr DWORD kReadable = kWritable | PAGE_READONLY | PAGE_EXECUTE_READ;

size_t bytesWithRight(const void *start, DWORD protections) {
  const auto *first = static_cast<const char *>(start);
  const char *reached = first;
  MEMORY_BASIC_INFORMATION area;
  while (VirtualQuery(reached, &area, sizeof area) &&
         area.State == MEM_COMMIT && (area.Protect & protections) &&
         !(area.Protect & PAGE_GUARD))
    reached = static_cast<const char *>(area.BaseAddress) + area.RegionSize;
  return reached - first;
}

} // namespace

size_t readableBytes(const void *start) {
  return bytesWithRight(start, kReadable);
}

size_t writableBytes(const void *start) {
  return bytesWithRight(start, kWritable);
}

bool isAccessible(const void *start, size_t bytes, bool isWrite) {
  return bytesWithRight(start, isWrite ? kWritable : kReadable) >= bytes;
}

std::string mappedFile(const void *address) {
  const HMODULE module = windows::moduleAt(address);
  if (!module)
    return {};
  std::wstring path(windows::kMaxCharacters, L'\0');
  path.resize(GetModuleFileNameW(module, path.data(), path.size()));
  return windows::toUtf8(path);
}

} // namespace gantry
