// The error policy.

#include "runtime/support/Error.h"

#include "gantry/process.h"
#include "runtime/support/Settings.h"
#include "runtime/support/System.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace gantry {
namespace {

void writeLine(const char *prefix, std::string_view message) {
  std::fflush(stdout);
  std::fprintf(stderr, "gantry: %s%.*s\n", prefix,
               static_cast<int>(message.size()), message.data());
  std::fflush(stderr); // Windows buffers it unless it is a console.
}

/// Returns on the first failing thread of the process and blocks all others.
void becomeFailingThread() {
  if (std::atomic_ref(gantry_process_v1.failing).exchange(1) == 0)
    return;
  sleepForever();
}

/// Skips exit handlers: from a worker they would race with main and crash.
[[noreturn]] void endProcess(std::string_view message) {
  const bool aborts = settings().onError == OnError::Abort;
  becomeFailingThread();
  notify(message);
  flushBeforeEnd();
  if (aborts)
    std::abort();
  exitAtOnce(1);
}

bool callHandler(std::string_view message) {
  const GantryProcess &process = gantry_process_v1;
  if (!process.errorHandler)
    return false;
  process.errorHandler(std::string(message).c_str(), process.errorContext);
  return true;
}

} // namespace

void notify(std::string_view message) noexcept { writeLine("", message); }

void warn(std::string_view message) noexcept {
  writeLine("warning: ", message);
}

void reportError(std::string_view message) noexcept {
  if (callHandler(message))
    return;
  if (settings().onError != OnError::Continue)
    endProcess(message);
  notify(message);
}

void reportFatalError(std::string_view message) noexcept {
  callHandler(message);
  endProcess(message);
}

void reportException(const std::exception &exception) noexcept {
  const bool noMemory = dynamic_cast<const std::bad_alloc *>(&exception);
  reportError(noMemory ? "out of host memory" : exception.what());
}

} // namespace gantry
