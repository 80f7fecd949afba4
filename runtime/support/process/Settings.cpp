// Lists the settings in one table, with a parser for each.

#include "runtime/support/process/Settings.h"

#include "gantry/process.h"
#include "runtime/support/Error.h"
#include "runtime/support/os/System.h"
#include "runtime/support/process/ErrorPolicy.h"

#include <algorithm>
#include <atomic>
#include <memory>
#include <span>

namespace gantry {
namespace {

/// Each parser throws the end of a sentence that begins with NAME='value'.
template <typename T>
T oneOf(std::string_view text, std::span<const std::string_view> words) {
  const auto found = std::ranges::find_if(words, [&](std::string_view word) {
    return equalsIgnoringCase(word, text);
  });
  if (found == words.end())
    fail("is not understood; use one of: ", join(words, ", "));
  return static_cast<T>(found - words.begin());
}

bool flag(std::string_view text) {
  constexpr std::string_view words[] = {"0",     "1",    "off", "on",
                                        "false", "true", "no",  "yes"};
  return oneOf<int>(text, words) % 2 == 1;
}

unsigned number(std::string_view text, unsigned least, unsigned most,
                const char *otherwise = "") {
  unsigned value = 0;
  const char *end = std::to_address(text.end());
  const auto parsed =
      std::from_chars(std::to_address(text.begin()), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end || value < least ||
      value > most)
    fail("is not understood; use ", otherwise, "a whole number from ", least,
         " to ", most);
  return value;
}

constexpr std::string_view kDevices[] = {"auto", "gpu", "cpu"};
constexpr std::string_view kPolicies[] = {"exit", "abort", "continue"};
constexpr std::string_view kExecutors[] = {"auto", "fibers", "loops"};

std::string spell(bool on) { return on ? "on" : "off"; }
std::string spell(unsigned count) { return concat(count); }
std::string spell(const std::string &text) { return text; }

template <auto member>
std::string show(const Settings &s) {
  return spell(s.*member);
}

template <auto member, const auto &words>
std::string showWord(const Settings &s) {
  return std::string(words[static_cast<int>(s.*member)]);
}

/// Shows a number whose default depends on the machine.
template <auto member>
std::string showOrAuto(const Settings &s) {
  return s.*member ? spell(s.*member) : "auto";
}

struct Row {
  const char *name;
  void (*parse)(Settings &, std::string_view);
  /// Returns the value in force. If this is null, the setting is listed as it
  /// was typed.
  std::string (*show)(const Settings &) = nullptr;
};

constexpr Row kTable[] = {
    {"GANTRY_DEVICE",
     [](Settings &s, std::string_view v) {
       s.device = oneOf<DeviceChoice>(v, kDevices);
     },
     showWord<&Settings::device, kDevices>},
    // This row must come before GANTRY_ON_ERROR, whose default it changes.
    {"GANTRY_COMPAT",
     [](Settings &s, std::string_view v) {
       s.compat = flag(v);
       if (s.compat)
         s.onError = OnError::Continue;
     },
     show<&Settings::compat>},
    {"GANTRY_ON_ERROR",
     [](Settings &s, std::string_view v) {
       s.onError = oneOf<OnError>(v, kPolicies);
     },
     showWord<&Settings::onError, kPolicies>},
    {"GANTRY_CHECK", [](Settings &s, std::string_view v) { s.check = flag(v); },
     show<&Settings::check>},
    {"GANTRY_FINDINGS",
     [](Settings &s, std::string_view v) { s.findings = v; }},
    {"GANTRY_PROFILE", [](Settings &s, std::string_view v) { s.profile = v; }},
    {"GANTRY_DEBUG", [](Settings &s, std::string_view v) { s.debug = flag(v); },
     [](const Settings &s) { return s.debug ? spell(*s.debug) : "auto"; }},
    {"GANTRY_THREADS",
     [](Settings &s, std::string_view v) { s.threads = number(v, 1, 1024); },
     showOrAuto<&Settings::threads>},
    {"GANTRY_GPU",
     [](Settings &s, std::string_view v) {
       s.gpuByRank = equalsIgnoringCase(v, "rank");
       if (!s.gpuByRank)
         s.gpu = number(v, 0, 1023, "rank or ");
     }},
    {"GANTRY_CACHE_MIB",
     [](Settings &s, std::string_view v) {
       s.cacheMib = number(v, 0, 1U << 30);
     },
     [](const Settings &s) {
       return s.cacheMib ? spell(*s.cacheMib) : "auto";
     }},
    {"GANTRY_KERNEL_CACHE",
     [](Settings &s, std::string_view v) { s.kernelCache = v; }},
    {"GANTRY_KERNEL_CACHE_MIB",
     [](Settings &s, std::string_view v) {
       s.kernelCacheMib = number(v, 0, 1U << 30);
     },
     show<&Settings::kernelCacheMib>},
    {"GANTRY_TRACE", [](Settings &s, std::string_view v) { s.trace = v; }},
    {"NVTX_INJECTION64_PATH",
     [](Settings &s, std::string_view) { s.nvtx = true; }},
    {"MLIR_CUDA_DEBUG",
     [](Settings &s, std::string_view) { s.logLaunches = true; },
     show<&Settings::logLaunches>},
    {"GANTRY_CPU_DEVICES",
     [](Settings &s, std::string_view v) { s.cpuDevices = number(v, 1, 16); },
     show<&Settings::cpuDevices>},
    {"GANTRY_CPU_MEMORY_MIB",
     [](Settings &s, std::string_view v) {
       s.cpuMemoryMib = number(v, 1, 1U << 30);
     },
     showOrAuto<&Settings::cpuMemoryMib>},
    {"GANTRY_CPU_NVIDIA_CHIP",
     [](Settings &s, std::string_view v) {
       constexpr std::string_view chips[] = {"sm_70", "sm_72", "sm_75",
                                             "sm_80", "sm_86", "sm_87",
                                             "sm_89", "sm_90", "sm_90a"};
       s.cpuNvidiaChip =
           number(chips[oneOf<int>(v, chips)].substr(3, 2), 70, 90);
     },
     [](const Settings &s) {
       return s.cpuNvidiaChip == 0 ? "auto" : concat("sm_", s.cpuNvidiaChip);
     }},
    {"GANTRY_CPU_AMD_CHIP",
     [](Settings &s, std::string_view v) {
       constexpr std::string_view chips[] = {
           "gfx900",  "gfx906",  "gfx908",  "gfx90a",  "gfx942",
           "gfx1010", "gfx1030", "gfx1100", "gfx1101", "gfx1102",
           "gfx1151", "gfx1200", "gfx1201"};
       s.cpuAmdChip = chips[oneOf<int>(v, chips)];
     },
     show<&Settings::cpuAmdChip>},
    {"GANTRY_CPU_REMAP_HOST",
     [](Settings &s, std::string_view v) { s.cpuRemapHost = flag(v); },
     show<&Settings::cpuRemapHost>},
    {"GANTRY_CPU_EXECUTOR",
     [](Settings &s, std::string_view v) {
       s.cpuExecutor = oneOf<CpuExecutor>(v, kExecutors);
     },
     showWord<&Settings::cpuExecutor, kExecutors>},
    {"GANTRY_CPU_EXPLAIN",
     [](Settings &s, std::string_view v) { s.cpuExplain = flag(v); },
     show<&Settings::cpuExplain>},
    {"GANTRY_CPU_HOLD",
     [](Settings &s, std::string_view v) { s.cpuHold = flag(v); },
     show<&Settings::cpuHold>},
    {"GANTRY_CPU_SEED",
     [](Settings &s, std::string_view v) {
       s.cpuSeed = number(v, 0, UINT32_MAX);
     }},
    {"GANTRY_CPU_KERNEL_DELAY_MS",
     [](Settings &s, std::string_view v) {
       s.cpuKernelDelayMs = number(v, 0, 60'000);
     },
     show<&Settings::cpuKernelDelayMs>},
    {"GANTRY_CPU_COPY_DELAY_MS",
     [](Settings &s, std::string_view v) {
       s.cpuCopyDelayMs = number(v, 0, 60'000);
     },
     show<&Settings::cpuCopyDelayMs>},
};

std::atomic<const Settings *> current;

/// Parses the settings on first use. It takes no lock, and publishes them
/// before it reports an error, because reporting reads the settings and a
/// handler may call back into the library.
[[gnu::cold]] const Settings &readEnvironment() {
  std::vector<std::string> errors;
  auto parsed =
      std::make_unique<Settings>(parseSettings(settingInEnvironment, errors));
  const Settings *earlier = nullptr;
  if (!current.compare_exchange_strong(earlier, parsed.get()))
    return *earlier;
  const Settings &published = *parsed.release();
  if (std::atomic_ref(gantry_process_v1.hasCheckedSettings).exchange(1) == 0)
    for (const auto &[name, remark] : misspeltSettings(environmentNames()))
      warn(concat(name, ' ', remark));
  for (const std::string &error : errors)
    reportError(error);
  return published;
}

} // namespace

const char *settingInEnvironment(const char *name) {
  if (const char *value = environmentValue(name))
    return value;
  const char *path = environmentValue("LD_LIBRARY_PATH");
  const std::string_view folders = path ? path : "";
  const std::string prefix = concat(':', kSettingInLibraryPath, name, '=');
  const size_t at = folders.find(prefix);
  if (at == std::string_view::npos)
    return nullptr;
  // The copies stay in a list, which needs no lock and no destructor.
  struct Copy {
    std::string text;
    const Copy *earlier;
  };
  static std::atomic<const Copy *> latest;
  const std::string_view rest = folders.substr(at + prefix.size());
  auto *copy = new Copy{std::string(rest.substr(0, rest.find(':'))), nullptr};
  copy->earlier = latest.exchange(copy);
  return copy->text.c_str();
}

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

std::vector<UnknownSetting>
misspeltSettings(std::span<const std::string> variables) {
  std::vector<std::string_view> known;
  for (const Row &row : kTable)
    known.emplace_back(row.name);
  return findUnknownSettings(variables, known);
}

std::vector<SettingInForce>
listSettings(const std::function<const char *(const char *)> &lookUp) {
  std::vector<std::string> errors;
  const Settings parsed = parseSettings(lookUp, errors);
  std::vector<SettingInForce> list;
  for (const Row &row : kTable) {
    const char *raw = lookUp(row.name);
    const std::string typed(trim(raw ? raw : ""));
    SettingInForce &entry = list.emplace_back();
    entry.name = row.name;
    entry.isSet = !typed.empty();
    entry.value = entry.isSet ? typed : "unset";
    if (row.show)
      entry.value = row.show(parsed);
    for (const std::string &error : errors)
      if (error.starts_with(concat(row.name, '=')))
        entry.error = error;
  }
  return list;
}

const Settings &settings() {
  const Settings *known = current.load(std::memory_order_acquire);
  return known ? *known : readEnvironment();
}

} // namespace gantry
