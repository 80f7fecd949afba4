// Library, over LoadLibraryEx. Imports name their DLL, so no two LLVMs can mix.

#include "runtime/support/Library.h"

#include "runtime/support/AddressSpace.h"
#include "runtime/support/Error.h"
#include "runtime/support/windows/Api.h"

#include <iterator>

namespace gantry {
namespace {

std::string describeError(DWORD code) {
  wchar_t text[512];
  const DWORD length =
      FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                     nullptr, code, 0, text, std::size(text), nullptr);
  std::string reason = windows::toUtf8({text, length});
  reason.erase(reason.find_last_not_of(". \r\n") + 1);
  return concat(reason, " (error ", code, ')');
}

} // namespace

// A bare name is looked for beside the executable and in the system's folder,
// but not in the current one or on PATH, where anyone may have left a file.
Library::Library(const std::string &path, bool /*bringsLlvm*/) {
  const std::wstring wide = windows::toWide(path);
  handle =
      LoadLibraryExW(wide.c_str(), nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  if (!handle)
    fail(path, ": ", describeError(GetLastError()));
}

bool Library::isLoaded(const std::string &path) {
  return GetModuleHandleW(windows::toWide(path).c_str()) != nullptr;
}

void *Library::address(const char *name) const {
  return windows::findExport<void *>(static_cast<HMODULE>(handle), name);
}

std::string siblingPath(const std::string &fileName) {
  const std::string self =
      mappedFile(reinterpret_cast<const void *>(&siblingPath));
  return self.substr(0, self.rfind('\\') + 1) + fileName;
}

} // namespace gantry
