// Puts what a library does on the timeline of GANTRY_TRACE, in Chrome's trace
// event format, and tells a profiler that is attached.

#ifndef GANTRY_RUNTIME_TRACE_TRACE_H
#define GANTRY_RUNTIME_TRACE_TRACE_H

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

namespace gantry::trace {

/// Nanoseconds of the steady clock, which the processes of a machine share.
using Time = int64_t;
Time now();

/// A row of the timeline: a thread's number, or what newTrack returned.
using Track = int64_t;

/// What an event is called, and its arguments.
struct Label {
  /// `category` is a literal. The rest may hold any bytes.
  Label(const char *category, std::string name)
      : category(category), name(std::move(name)) {}

  Label &with(const char *key, int64_t number);
  Label &with(const char *key, std::string_view text);
  Label &withAddress(const char *key, const void *address);

  const char *category;
  std::string name;
  /// The members of a JSON object.
  std::string arguments;
  /// If not zero, an arrow joins the Span and the slice that have this number.
  uint64_t flow = 0;
};

/// Hears of each Span, on its thread.
struct Profiler {
  void (*begin)(const char *name);
  void (*end)();
};

namespace detail {
inline std::atomic<bool> isOn;
} // namespace detail

/// Joins the process's timeline if GANTRY_TRACE is set, and begins it if it is
/// the first to. Call it with no lock held, and before the library registers an
/// exit handler that traces.
void start();
void attach(const Profiler &profiler);

/// Whether this library has a timeline or a profiler.
inline bool isOn() { return detail::isOn.load(std::memory_order_relaxed); }

/// Whether it has a timeline, which the five functions below need.
bool hasTimeline();

uint64_t newId();
Track newTrack(std::string_view name);
void nameTrack(Track track, std::string_view name);
/// The slices of a track must nest, or not overlap.
void writeSlice(Track track, const Label &label, Time begin, Time end);
void writeInstant(Track track, const Label &label, Time time);

/// A slice on the calling thread's track, for as long as this lives.
class Span {
public:
  explicit Span(Label label);
  ~Span();
  Span(const Span &) = delete;

  Label label;

private:
  const Profiler *const profiler;
  const int exceptions;
  const uint64_t stackSwitches;
  const Time begin;
};

/// Says that the thread moves to another stack. The Spans that it leaves open
/// need not nest with the others, so they go on a track apart.
void noteStackSwitch();

namespace detail {
template <typename Describe, typename Body>
[[gnu::cold, gnu::noinline]] decltype(auto) inSpan(Describe describe,
                                                   Body body) {
  const Span span(describe());
  return body();
}
} // namespace detail

/// Runs `body`, in a Span with the label that `describe` returns if isOn().
template <typename Describe, typename Body>
[[gnu::always_inline]] inline decltype(auto) spanning(Describe describe,
                                                      Body body) {
  if (isOn()) [[unlikely]]
    return detail::inSpan(describe, body);
  return body();
}

} // namespace gantry::trace

#endif // GANTRY_RUNTIME_TRACE_TRACE_H
