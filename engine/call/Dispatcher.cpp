// Defines the interposed functions. They share a thread-local record of the
// call in progress, which tracks its streams and has the place to which longjmp
// returns after a failure.

#include "engine/call/Dispatcher.h"

#include "engine/call/Checks.h"
#include "engine/jit/Exports.h"
#include "engine/jit/Thunks.h"
#include "runtime/support/Error.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Output.h"

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <utility>

namespace gantry::engine {
namespace {

constexpr size_t kArgumentBytes = 16;

std::atomic<uint64_t> interrupts;

struct Call {
  /// The host's stream, which stands in for each one that the program creates.
  std::optional<void *> lent;
  /// If this is set, all the call's work goes into one chain of a graph, and
  /// none of it runs yet.
  bool isCaptured;
  void (*synchronizeStream)(void *stream);
  /// The streams that the program has created and not destroyed.
  std::vector<void *> streams = {};
  /// The streams that it has destroyed without a wait, oldest first. They may
  /// have work pending.
  std::vector<void *> abandoned = {};
  /// Whether other threads may be using its stack frames, which forbids
  /// longjmp.
  bool usesThreads = false;
  /// Whether other threads may use and destroy its streams, which are then not
  /// tracked.
  bool keepsOwnStreams = false;
  uint64_t interruptsAtStart = interrupts.load();
  std::jmp_buf escape = {};

  bool isInterrupted() const { return interrupts.load() != interruptsAtStart; }
};

/// The call in progress on this thread. It is null in a global constructor, and
/// in a direct call of what gantryProgramLookUp returned.
thread_local Call *current;

void noteThreads() {
  if (current)
    current->usesThreads = true;
}

bool canEscape() { return current && !current->usesThreads; }

/// Leaves the call. Only generated code lies between here and its start, so no
/// destructor is skipped.
[[noreturn]] void escape() {
  std::longjmp(current->escape, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

void escapeIfInterrupted() {
  if (!canEscape() || !current->isInterrupted())
    return;
  reportError("the call was interrupted");
  escape();
}

/// Generated code looks its kernel up before each launch.
void *findKernel(void *(*real)(void *, const char *), void *module,
                 const char *name) {
  escapeIfInterrupted();
  return real(module, name);
}

bool isLent(void *handle) { return current && current->lent == handle; }

void keepOwnStreams() {
  if (!current || !current->synchronizeStream)
    return;
  if (current->isCaptured) {
    reportError("the call cannot be captured into a graph: the function has "
                "async tasks or OpenMP threads");
    escape();
  }
  current->keepsOwnStreams = true;
  // Its own streams can come after the caller's only by waiting for it.
  if (const auto lent = std::exchange(current->lent, std::nullopt))
    current->synchronizeStream(*lent);
}

void *createStream(void *(*real)()) {
  if (!current || current->keepsOwnStreams)
    return real();
  return current->lent ? *current->lent : current->streams.emplace_back(real());
}

void destroyStream(void (*real)(void *), void *stream) {
  if (isLent(stream))
    return;
  if (current)
    std::erase(current->streams, stream);
  real(stream);
}

/// Handles a stream that is destroyed without a wait. A call returns only when
/// its work has finished, so it keeps the stream until it has waited for it. In
/// a long loop it waits for the oldest, to bound their number.
void abandonStream(void (*real)(void *), void *stream) {
  constexpr size_t kMostAbandoned = 256;
  if (!current || std::erase(current->streams, stream) == 0)
    return destroyStream(real, stream);
  std::vector<void *> &abandoned = current->abandoned;
  abandoned.push_back(stream);
  if (abandoned.size() <= kMostAbandoned)
    return;
  current->synchronizeStream(abandoned.front());
  real(abandoned.front());
  abandoned.erase(abandoned.begin());
}

bool isCaptured() { return current && current->isCaptured; }

void synchronizeStream(void (*real)(void *), void *stream) {
  if (!isCaptured())
    real(stream);
  escapeIfInterrupted();
}

// MLIR passes streams where events belong. A wrapper knows only its own.

void waitForEvent(void (*real)(void *, void *), void *stream, void *event) {
  if (!isLent(event))
    real(stream, event);
}

void synchronizeEvent(void (*real)(void *), void *event) {
  if (!isCaptured())
    (isLent(event) ? current->synchronizeStream : real)(event);
  escapeIfInterrupted();
}

void destroyEvent(void (*real)(void *), void *event) {
  if (!isLent(event))
    real(event);
}

/// Leaves the call if the allocation fails, since generated code would use the
/// null; the wrapper has reported the failure. An empty buffer gets an address
/// too, from which a caller can tell its device.
void *allocate(void *(*real)(uint64_t, void *, uint32_t), uint64_t bytes,
               void *stream, uint32_t hostShared) {
  void *address = real(std::max<uint64_t>(bytes, 1), stream, hostShared);
  if (!address && canEscape())
    escape();
  return address;
}

[[noreturn]] void failAssertion(const char *message) {
  if (!canEscape())
    reportFatalError(concat("assertion failed: ", message));
  reportError(concat("assertion failed: ", message));
  escape();
}

void reportTaskFailure() {
  reportError("an assertion failed in a task that nothing awaited");
}

int printFormatted(const char *format, ...) {
  std::va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  const int size = std::vsnprintf(nullptr, 0, format, arguments);
  std::string text(std::max(size, 0), '\0');
  std::vsnprintf(text.data(), text.size() + 1, format, again);
  va_end(again);
  va_end(arguments);
  writeOutput(text);
  return size;
}

int printLine(const char *line) {
  writeOutput(concat(line, '\n'));
  return 1;
}

int printCharacter(int character) {
  writeOutput(concat(static_cast<char>(character)));
  return character;
}

Addresses interposers() {
  const auto row = [](std::string name, auto *function) {
    return std::pair(std::move(name), reinterpret_cast<void *>(function));
  };
  const std::string routed = kRoutedPrefix;
  return {row(routed + "mgpuStreamCreate", createStream),
          row(routed + "mgpuStreamDestroy", destroyStream),
          row(kAbandonStreamSymbol, abandonStream),
          row(routed + "mgpuStreamWaitEvent", waitForEvent),
          row(routed + "mgpuStreamSynchronize", synchronizeStream),
          row(routed + "mgpuEventSynchronize", synchronizeEvent),
          row(routed + "mgpuEventDestroy", destroyEvent),
          row(routed + "mgpuMemAlloc", allocate),
          row(routed + "mgpuModuleGetFunction", findKernel),
          row(kAssertionSymbol, failAssertion),
          row(kTaskFailureSymbol, reportTaskFailure),
          row(kThreadsSymbol, noteThreads),
          row(kOwnStreamsSymbol, keepOwnStreams),
          row("printf", printFormatted),
          row("puts", printLine),
          row("putchar", printCharacter)};
}

/// Returns false if the function was left early. This is a function of its own
/// because the locals of setjmp's caller are indeterminate after the jump.
[[gnu::noinline]] bool finishes(Call &call, GantryPackedFunction function,
                                void **slots) {
  if (setjmp(call.escape) != 0) // NOLINT(modernize-avoid-setjmp-longjmp)
    return false;
  function(slots);
  return true;
}

} // namespace

void Dispatcher::adjust(std::vector<Import> &imports) {
  routesStreams = std::ranges::count(
      imports, concat(kRoutedPrefix, "mgpuStreamCreate"), &Import::name);
  std::erase_if(imports, [own = interposers()](const Import &import) {
    return own.contains(import.name);
  });
  if (std::ranges::any_of(imports, isWrapperSymbol, &Import::name))
    imports.insert(imports.end(),
                   {{"mgpuStreamSynchronize"}, {"mgpuStreamDestroy"}});
}

void Dispatcher::bind(Addresses &addresses) {
  addresses.merge(interposers());
  if (!addresses.contains("mgpuStreamSynchronize"))
    return;
  using Function = void (*)(void *);
  synchronizeStream =
      reinterpret_cast<Function>(addresses["mgpuStreamSynchronize"]);
  destroyStream = reinterpret_cast<Function>(addresses["mgpuStreamDestroy"]);
}

void Dispatcher::interruptAll() { ++interrupts; }

void Dispatcher::leaveCallIfPossible() {
  if (canEscape())
    escape();
}

bool Dispatcher::call(GantryPackedFunction function, const void *arguments,
                      size_t count, void *result, std::optional<void *> stream,
                      bool isCaptured) const {
  const CheckedScope checks(isChecked);
  if (isCaptured && !routesStreams && synchronizeStream) {
    reportError("the call cannot be captured into a graph: the program gives "
                "no stream any work");
    return false;
  }
  // The program queues no work that could go behind the host's, so the call
  // waits for the host's stream instead.
  if (stream && !routesStreams && synchronizeStream)
    synchronizeStream(*stream);

  std::vector<void *> slots(count + 1, result);
  char *first = static_cast<char *>(const_cast<void *>(arguments));
  for (size_t i = 0; i < count; ++i)
    slots[i] = first + i * kArgumentBytes;

  Call call = {stream, isCaptured, synchronizeStream};
  Call *outer = std::exchange(current, &call);
  const bool finished = finishes(call, function, slots.data());
  current = outer;
  if (isChecked && !finished) // The packed function did not reach its own.
    endChecks();
  std::ranges::copy(call.abandoned, std::back_inserter(call.streams));
  // Otherwise the next call would hear of the kernels that were stopped.
  if (stream && synchronizeStream && !isCaptured && call.isInterrupted())
    synchronizeStream(*stream);
  for (void *left : call.streams)
    if (left) {
      synchronizeStream(left);
      destroyStream(left);
    }
  return finished;
}

} // namespace gantry::engine
