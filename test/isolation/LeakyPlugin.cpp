// The control: a library that links LLVM statically and hides nothing.

#include "llvm/IR/LLVMContext.h"
#include "llvm/Support/CommandLine.h"

namespace {
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
llvm::cl::opt<int> level("isolation-level");
} // namespace

extern "C" int leakyEntry() {
  const llvm::LLVMContext context;
  return level;
}
