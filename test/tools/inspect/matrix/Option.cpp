// Registers an option when it is loaded.

#include "llvm/Support/CommandLine.h"

namespace {
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
llvm::cl::opt<int> level("plugin-level", llvm::cl::desc("unused"));
} // namespace
