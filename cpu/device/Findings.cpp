// Makes a Finding of a Fault, applies the error policy to it, and leaves out
// those that only follow from an earlier one.

#include "cpu/device/Findings.h"

#include "cpu/abi/Instrumentation.h"
#include "cpu/device/ElementNames.h"
#include "cpu/exec/check/Buffers.h"
#include "cpu/exec/common/Faults.h"
#include "cpu/exec/fibers/Executor.h"
#include "runtime/support/Text.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/trace/EngineChecks.h"
#include "runtime/trace/FindingsFile.h"

#include <cstring>

namespace gantry::cpu {
namespace {

constexpr std::string_view kTrap = "trap", kUnwritten = "never written";

/// Removes a few lower-case words and the ": " after them from the front of
/// `text`, and returns them.
std::optional<std::string_view> consumeKind(std::string_view &text) {
  constexpr int kMostSpaces = 3;
  const std::string_view words = text.substr(
      0, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_. "));
  if (!text.substr(words.size()).starts_with(": ") ||
      std::ranges::count(words, ' ') > kMostSpaces)
    return std::nullopt;
  text.remove_prefix(words.size() + 2);
  return words;
}

/// Names a fault that a GPU would have too, whose message begins with no kind.
std::string_view kindOf(const Fault &fault, std::string_view message) {
  switch (fault.kind) {
  case Fault::Kind::BadAddress:
    return "invalid address";
  case Fault::Kind::Misaligned:
    return "misaligned";
  case Fault::Kind::Assertion:
    return "assertion failed";
  case Fault::Kind::StackOverflow:
    return "stack overflow";
  case Fault::Kind::Stopped:
    break;
  }
  return message == describeCrash({Crash::Kind::Trap}).message ? kTrap
                                                               : "fault";
}

/// Returns all but the lines that the message mentions.
Finding findingOf(const Fault &fault, const Fault::Parts &parts) {
  std::string_view text = parts.what;
  const std::optional<SourceLocation> location = SourceLocation::consume(text);
  // An assertion's message is the user's, whatever it begins with.
  const auto kind =
      fault.kind == Fault::Kind::Assertion ? std::nullopt : consumeKind(text);
  return {.kind = std::string(kind.value_or(kindOf(fault, text))),
          .message = std::string(text),
          .location = location,
          .kernel = parts.kernel,
          .block = parts.block,
          .thread = parts.thread};
}

/// Returns the module's lines that a message has in brackets, in its order.
std::vector<SourceLocation> linesIn(std::string_view message,
                                    const check::ModuleInfo &moduleInfo) {
  std::map<size_t, SourceLocation> byPosition;
  if (message.find('(') != std::string_view::npos)
    for (const check::Site &site : moduleInfo.sites)
      if (const size_t at = message.find(concat('(', site.line, ')'));
          at != std::string_view::npos)
        if (const auto place = SourceLocation::parse(site.line))
          byPosition.emplace(at, *place);
  std::vector<SourceLocation> lines;
  lines.reserve(byPosition.size());
  for (const auto &[at, place] : byPosition)
    lines.push_back(place);
  return lines;
}

/// Holds the buffers that a kernel with a finding may have left unwritten, and
/// those that they were copied to. It is thread-safe.
class SuspectBuffers {
public:
  static SuspectBuffers &get() {
    static SuspectBuffers &only = *new SuspectBuffers;
    return only;
  }

  void add(const void *address) {
    const auto buffer = check::findBuffer(static_cast<const char *>(address));
    const std::lock_guard lock(mutex);
    std::erase_if(buffers, [](const auto &old) { return old.expired(); });
    if (buffer)
      buffers.insert(buffer);
  }

  bool has(const void *address) {
    if (const std::lock_guard lock(mutex); buffers.empty())
      return false;
    const auto buffer = check::findBuffer(static_cast<const char *>(address));
    const std::lock_guard lock(mutex);
    return buffer && buffers.contains(buffer);
  }

private:
  std::mutex mutex;
  std::set<std::weak_ptr<const void>, std::owner_less<>> buffers;
};

/// Returns each word of a launch's arguments, since any may be a pointer.
std::vector<const void *> wordsOf(const KernelCall &call) {
  std::vector<const void *> words(call.arguments.size() / sizeof(void *));
  if (!words.empty())
    std::memcpy(static_cast<void *>(words.data()), call.arguments.data(),
                words.size() * sizeof(void *));
  return words;
}

/// Returns whether the device goes on after the finding.
bool applyPolicy(const Finding &finding, Fault &fault) {
  const bool isNew = finding.record();
  if (!goesOnAfterFindings()) {
    fault.report = finding.report();
    return false;
  }
  if (isNew)
    reportError(finding.report());
  return true;
}

} // namespace

LaunchFindings::LaunchFindings(const Program &program, const KernelCall &call)
    : program(program), call(call) {
  startFindingsFile();
}

Finding LaunchFindings::describe(const Fault &fault,
                                 const Fault::Parts &parts) const {
  Finding finding = findingOf(fault, parts);
  finding.others = linesIn(finding.message, *program.moduleInfo);
  finding.seed = call.seed;
  nameElement(finding, program);
  return finding;
}

std::string LaunchFindings::reportOf(const Fault &fault) const {
  return fault.parts ? describe(fault, *fault.parts).report() : fault.message;
}

bool LaunchFindings::take(Fault &fault) {
  if (!fault.parts)
    return false;
  const Finding finding = describe(fault, *fault.parts);
  if (goesOnAfterFindings()) {
    SuspectBuffers &suspects = SuspectBuffers::get();
    const std::vector<const void *> words = wordsOf(call);
    const std::lock_guard lock(mutex);
    const bool isFirst = !std::exchange(hasFinding, true);
    const bool readsSuspect =
        !isFirst || std::ranges::any_of(words, [&](const void *word) {
          return suspects.has(word);
        });
    if (isFirst)
      for (const void *word : words)
        suspects.add(word);
    // An index check that cannot skip its access ends with a trap.
    if ((finding.kind == kUnwritten && readsSuspect) ||
        (finding.kind == kTrap && !deferredBefore.empty()))
      return true;
  }
  return applyPolicy(finding, fault);
}

bool LaunchFindings::goesOnAfterBlock(Fault &fault) {
  const bool goesOn = take(fault);
  if (goesOn)
    lostBlock.store(true);
  return goesOn;
}

bool LaunchFindings::goesOnInBlock(const Fault &fault) {
  if (!fault.parts || !goesOnAfterFindings())
    return false;
  const Finding finding = findingOf(fault, *fault.parts);
  std::string key =
      concat(finding.kind, finding.location ? finding.location->text() : "");
  for (const SourceLocation &place :
       linesIn(finding.message, *program.moduleInfo))
    key += place.text();
  const std::lock_guard lock(mutex);
  if (deferredBefore.insert(key).second)
    deferred.push_back(fault);
  return true;
}

void LaunchFindings::reportDeferred() {
  std::unique_lock lock(mutex);
  std::vector<Fault> faults = std::exchange(deferred, {});
  lock.unlock();
  for (Fault &fault : faults)
    if (!take(fault)) // An embedder has set its handler meanwhile.
      reportError(fault.report);
}

bool takeIndexReport(std::string_view printed) {
  if (!printed.starts_with(kBadIndexPrefix))
    return false;
  const std::string_view what = trim(printed.substr(kBadIndexPrefix.size()));
  fibers::Executor &executor = *fibers::currentExecutor;
  if (!executor.goesOnAfter(Fault::Kind::BadAddress, what))
    executor.noteFault(Fault::Kind::BadAddress, what);
  return true;
}

bool goesOnAfterCall(Fault &fault) {
  // A finding's message is "actor: kind: text".
  std::string_view text = fault.message;
  const size_t colon = text.find(": ");
  if (fault.parts || colon == std::string_view::npos)
    return false;
  const std::string actor(text.substr(0, colon));
  text.remove_prefix(colon + 2);
  const std::optional<std::string_view> kind = consumeKind(text);
  return kind && applyPolicy({.kind = std::string(*kind),
                              .message = std::string(text),
                              .actor = actor},
                             fault);
}

void noteCopyOfResults(const void *to, const void *from) {
  if (SuspectBuffers &suspects = SuspectBuffers::get(); suspects.has(from))
    suspects.add(to);
}

} // namespace gantry::cpu
