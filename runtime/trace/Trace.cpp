// Starts the timeline, and formats its events as JSON.

#include "runtime/trace/Trace.h"

#include "runtime/support/Text.h"
#include "runtime/support/os/SystemThreads.h"
#include "runtime/support/process/Ranks.h"
#include "runtime/support/process/Settings.h"
#include "runtime/support/process/TraceSink.h"
#include "runtime/trace/File.h"
#include "runtime/trace/FileName.h"
#include "runtime/trace/Json.h"

#include <chrono>
#include <exception>

namespace gantry::trace {
namespace {

/// newTrack numbers its tracks from here, which is above any thread's number.
constexpr Track kFirstMadeTrack = 1 << 30;

/// The process's number, or zero while this library has no timeline.
std::atomic<int> processId;
std::atomic<const Profiler *> attached;

thread_local ThreadId threadId;
thread_local uint64_t switchesSoFar;

/// Builds the JSON object of one event.
class Event {
public:
  Event(char phase, Track track, const Label &label) : label(label) {
    json.reserve(192 + label.arguments.size());
    json += R"({"ph":")";
    json += phase;
    json += R"(","cat":")";
    json += label.category;
    json += R"(","name":)";
    appendQuoted(json, label.name);
    number("pid", processId.load()).number("tid", track);
  }

  Event &number(const char *key, int64_t value) {
    char digits[20];
    return member(
        key,
        {digits, std::to_chars(digits, digits + sizeof digits, value).ptr});
  }

  /// Adds a time in microseconds, with three decimals.
  Event &time(const char *key, Time nanoseconds) {
    number(key, nanoseconds / 1000);
    json += '.';
    for (const int unit : {100, 10, 1})
      json += static_cast<char>('0' + nanoseconds / unit % 10);
    return *this;
  }

  Event &member(const char *key, std::string_view value) {
    json.append(",\"").append(key).append("\":").append(value);
    return *this;
  }

  /// Attaches the label's flow arrow, if it has one. `end` says which end of
  /// the arrow this event is.
  Event &flow(const char *end) {
    return label.flow ? number("bind_id", label.flow).member(end, "true")
                      : *this;
  }

  void write() {
    member("args", "{").json.append(label.arguments).append("}}");
    sink()->write(json.data(), json.size());
  }

private:
  const Label &label;
  std::string json;
};

std::string &addKey(std::string &arguments, const char *key) {
  return arguments.append(arguments.empty() ? "\"" : ",\"")
      .append(key)
      .append("\":");
}

void writeName(const char *kind, Track track, std::string_view name) {
  Event('M', track, Label("__metadata", kind).with("name", name)).write();
}

} // namespace

Time now() {
  return std::chrono::nanoseconds(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

Label &Label::with(const char *key, int64_t number) {
  addKey(arguments, key) += std::to_string(number);
  return *this;
}

Label &Label::with(const char *key, std::string_view text) {
  appendQuoted(addKey(arguments, key), text);
  return *this;
}

Label &Label::withAddress(const char *key, const void *address) {
  return with(key, concat(address));
}

void start() {
  const std::string &path = settings().trace;
  if (path.empty() || hasTimeline())
    return;
  const std::optional<unsigned> rank = globalRank();
  offerSink().open(fileName(path, rank).c_str());
  detail::isOn.store(true);
  processId.store(currentProcessId());
  if (rank)
    writeName("process_name", currentThreadId(), concat("rank ", *rank));
}

void attach(const Profiler &profiler) {
  attached.store(&profiler);
  detail::isOn.store(true);
}

bool hasTimeline() { return processId.load() != 0; }

uint64_t newId() { return sink()->newId(); }

Track newTrack(std::string_view name) {
  const Track track = kFirstMadeTrack + newId() % kFirstMadeTrack;
  nameTrack(track, name);
  return track;
}

void nameTrack(Track track, std::string_view name) {
  writeName("thread_name", track, name);
}

void writeSlice(Track track, const Label &label, Time begin, Time end) {
  Event('X', track, label)
      .time("ts", begin)
      .time("dur", end - begin)
      .flow("flow_in")
      .write();
}

void writeInstant(Track track, const Label &label, Time time) {
  Event('i', track, label).time("ts", time).member("s", R"("t")").write();
}

Span::Span(Label described)
    : label(std::move(described)), profiler(attached.load()),
      exceptions(std::uncaught_exceptions()), stackSwitches(switchesSoFar),
      begin(now()) {
  if (profiler)
    profiler->begin(label.name.c_str());
}

Span::~Span() {
  if (profiler)
    profiler->end();
  if (!hasTimeline())
    return;
  const Time end = now();
  if (std::uncaught_exceptions() > exceptions)
    label.with("failed", 1).flow = 0;
  if (threadId == 0)
    threadId = currentThreadId();
  if (stackSwitches == switchesSoFar) {
    Event('X', threadId, label)
        .time("ts", begin)
        .time("dur", end - begin)
        .flow("flow_out")
        .write();
    return;
  }
  const std::string id = concat(R"({"local":")", newId(), "\"}");
  Event('b', threadId, label).time("ts", begin).member("id2", id).write();
  Event('e', threadId, label).time("ts", end).member("id2", id).write();
}

void noteStackSwitch() { ++switchesSoFar; }

} // namespace gantry::trace
