// The services of glibc.

#include "runtime/support/System.h"

#include <cstdlib>
#include <unistd.h>

namespace gantry {

const char *environmentValue(const char *name) { return std::getenv(name); }

FILE *openBinaryFile(const std::string &path, FileAccess access) {
  return std::fopen(path.c_str(), access == FileAccess::Read ? "rbe" : "wbe");
}

void *allocateAligned(size_t alignment, size_t bytes) {
  return std::aligned_alloc(alignment, bytes);
}

void freeAligned(void *block) { std::free(block); }

void atProcessExit(void (*handler)()) { std::atexit(handler); }

void flushBeforeEnd() { fcloseall(); }

void exitAtOnce(int status) { _exit(status); }

void sleepForever() {
  for (;;)
    pause();
}

} // namespace gantry
