// Uses a thread pool, as LLVM's async runtime does. It also has a static
// constructor that calls LLVM but registers nothing.

#include "llvm/Support/ThreadPool.h"

namespace {
// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const unsigned threads = llvm::hardware_concurrency(1).compute_thread_count();
} // namespace

extern "C" void usePool() {
  llvm::DefaultThreadPool pool(llvm::hardware_concurrency(threads));
  pool.wait();
}
