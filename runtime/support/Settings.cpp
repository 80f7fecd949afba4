// The table of settings, and how their values are read.

#include "runtime/support/Settings.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <memory>

namespace gantry {
namespace {

/// Each parser throws the end of a sentence that begins with NAME='value'.
template <typename T>
T oneOf(std::string_view text, std::initializer_list<std::string_view> words) {
  const auto *found = std::ranges::find_if(words, [&](std::string_view word) {
    return equalsIgnoringCase(word, text);
  });
  if (found == words.end())
    fail("is not understood; use one of: ", join(words, ", "));
  return static_cast<T>(found - words.begin());
}

bool flag(std::string_view text) {
  const int position =
      oneOf<int>(text, {"0", "1", "off", "on", "false", "true", "no", "yes"});
  return position % 2 == 1;
}

unsigned number(std::string_view text, unsigned least, unsigned most) {
  unsigned value = 0;
  const char *end = std::to_address(text.end());
  const auto parsed =
      std::from_chars(std::to_address(text.begin()), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least ||
      value > most)
    fail("is not understood; use a whole number from ", least, " to ", most);
  return value;
}

struct Row {
  const char *name;
  void (*parse)(Settings &, std::string_view);
};

constexpr Row kTable[] = {
    {"GANTRY_DEVICE",
     [](Settings &s, std::string_view v) {
       s.device = oneOf<DeviceChoice>(v, {"auto", "gpu", "cpu"});
     }},
    // Before GANTRY_ON_ERROR, whose default it changes.
    {"GANTRY_COMPAT",
     [](Settings &s, std::string_view v) {
       s.compat = flag(v);
       if (s.compat)
         s.onError = OnError::Continue;
     }},
    {"GANTRY_ON_ERROR",
     [](Settings &s, std::string_view v) {
       s.onError = oneOf<OnError>(v, {"exit", "abort", "continue"});
     }},
    {"GANTRY_CHECK",
     [](Settings &s, std::string_view v) { s.check = flag(v); }},
    {"GANTRY_THREADS",
     [](Settings &s, std::string_view v) { s.threads = number(v, 1, 1024); }},
    {"GANTRY_TRACE",
     [](Settings &, std::string_view) {
       fail("asks for a timeline, which this version cannot write; unset it");
     }},
    {"MLIR_CUDA_DEBUG",
     [](Settings &s, std::string_view) { s.logLaunches = true; }},
    {"GANTRY_CPU_DEVICES",
     [](Settings &s, std::string_view v) { s.cpuDevices = number(v, 1, 16); }},
    {"GANTRY_CPU_MEMORY_MIB",
     [](Settings &s, std::string_view v) {
       s.cpuMemoryMib = number(v, 1, 1U << 30);
     }},
    {"GANTRY_CPU_AMD_CHIP",
     [](Settings &s, std::string_view v) {
       const std::initializer_list<std::string_view> chips = {
           "gfx900",  "gfx906",  "gfx908",  "gfx90a",  "gfx942",
           "gfx1010", "gfx1030", "gfx1100", "gfx1101", "gfx1102",
           "gfx1151", "gfx1200", "gfx1201"};
       s.cpuAmdChip = chips.begin()[oneOf<int>(v, chips)];
     }},
    {"GANTRY_CPU_REMAP_HOST",
     [](Settings &s, std::string_view v) { s.cpuRemapHost = flag(v); }},
    {"GANTRY_CPU_KERNEL_DELAY_MS",
     [](Settings &s, std::string_view v) {
       s.cpuKernelDelayMs = number(v, 0, 60'000);
     }},
    {"GANTRY_CPU_COPY_DELAY_MS",
     [](Settings &s, std::string_view v) {
       s.cpuCopyDelayMs = number(v, 0, 60'000);
     }},
};

std::atomic<const Settings *> current;

/// Takes no lock, and publishes before it reports: reporting reads the
/// settings, and a handler may call back into the library.
[[gnu::cold]] const Settings &readEnvironment() {
  std::vector<std::string> errors;
  auto parsed = std::make_unique<Settings>(parseSettings(std::getenv, errors));
  const Settings *earlier = nullptr;
  if (!current.compare_exchange_strong(earlier, parsed.get()))
    return *earlier;
  const Settings &published = *parsed.release();
  for (const std::string &error : errors)
    reportError(error);
  return published;
}

} // namespace

Settings parseSettings(const std::function<const char *(const char *)> &lookUp,
                       std::vector<std::string> &errors) {
  Settings result;
  for (const Row &row : kTable) {
    const char *raw = lookUp(row.name);
    const std::string_view value = trim(raw ? raw : "");
    if (value.empty())
      continue;
    try {
      row.parse(result, value);
    } catch (const Error &error) {
      errors.push_back(concat(row.name, "='", value, "' ", error.what()));
    }
  }
  return result;
}

const Settings &settings() {
  const Settings *known = current.load(std::memory_order_acquire);
  return known ? *known : readEnvironment();
}

} // namespace gantry
