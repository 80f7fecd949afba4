// Library, over dlopen.

#include "runtime/support/Library.h"

#include "runtime/support/AddressSpace.h"
#include "runtime/support/Error.h"

#include <dlfcn.h>

namespace gantry {

Library::Library(const std::string &path)
    : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle)
    fail(dlerror());
}

bool Library::isLoaded(const std::string &path) {
  return dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

void *Library::address(const char *name) const { return dlsym(handle, name); }

std::string siblingPath(const std::string &fileName) {
  // dladdr would give the path as it was opened: perhaps a link, or relative
  // to a folder that the process has left.
  const std::string self =
      mappedFile(reinterpret_cast<const void *>(&siblingPath));
  return self.substr(0, self.rfind('/') + 1) + fileName;
}

} // namespace gantry
