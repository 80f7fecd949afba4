// Counts the checked calls that are running, and makes a finding of a bad index
// in host code.

#include "engine/call/Checks.h"

#include "engine/call/Dispatcher.h"
#include "engine/jit/Thunks.h"
#include "gantry/process.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/trace/EngineChecks.h"
#include "runtime/trace/Finding.h"

#include <atomic>
#include <cstdarg>
#include <cstdio>

namespace gantry::engine {
namespace {

Finding findingOf(const char *format, std::va_list arguments) {
  std::va_list again;
  va_copy(again, arguments);
  std::string line(std::max(std::vsnprintf(nullptr, 0, format, again), 0), ' ');
  va_end(again);
  std::vsnprintf(line.data(), line.size() + 1, format, arguments);
  std::string_view text = trim(line).substr(kBadIndexPrefix.size());
  const std::optional<SourceLocation> location = SourceLocation::consume(text);
  return {.kind = std::string(kBadIndexKind),
          .message = std::string(text.substr(kBadIndexKind.size() + 2)),
          .location = location,
          .actor = "host code"};
}

/// If this returns, the program leaves the access out.
void reportBadIndex(const char *format, std::va_list arguments) {
  const bool goesOn = goesOnAfterFindings();
  if (const Finding finding = findingOf(format, arguments);
      finding.record() || !goesOn)
    reportError(finding.report());
  if (!goesOn)
    Dispatcher::leaveCallIfPossible();
}

} // namespace

void beginChecks() { ++std::atomic_ref(gantry_process_v1.checkedCalls); }

void endChecks() { --std::atomic_ref(gantry_process_v1.checkedCalls); }

Addresses checkHooks() {
  return {{kBadIndexHook, reinterpret_cast<void *>(reportBadIndex)},
          {kBeginChecksSymbol, reinterpret_cast<void *>(beginChecks)},
          {kEndChecksSymbol, reinterpret_cast<void *>(endChecks)}};
}

} // namespace gantry::engine
