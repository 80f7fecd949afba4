// Owns the modules' profiles, and decides when each file is written.

#include "cpu/profile/Reports.h"

#include "cpu/profile/Json.h"
#include "gantry/cpu_device.h"
#include "runtime/support/os/System.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Ranks.h"
#include "runtime/support/process/Settings.h"
#include "runtime/trace/EngineChecks.h"
#include "runtime/trace/FileName.h"

#include <chrono>
#include <cstring>
#include <filesystem>
#include <mutex>

namespace gantry::cpu::profile {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kPrintedFindings = 3;
/// After a launch, a report is written only if this many times the duration of
/// its last writing has passed.
constexpr int kPausesPerWriting = 20;

// NOLINTNEXTLINE(clang-diagnostic-overlength-strings)
constexpr std::string_view kPage =
#include "Page.inc"
    ;

/// With no '<' in it, the JSON cannot end the element that holds it.
std::string pageOf(std::string_view json) {
  constexpr std::string_view slot = "PROFILE_AS_JSON";
  std::string page(kPage.substr(0, kPage.find(slot)));
  for (const char each : json)
    if (each == '<')
      page += "\\u003c";
    else
      page += each;
  return page.append(kPage.substr(kPage.find(slot) + slot.size()));
}

void writeFile(const std::string &path, std::string_view text) {
  // The file is written many times, which a pipe or a terminal would show.
  if (std::error_code absent;
      std::filesystem::is_other(path, absent) && path != "/dev/null")
    fail("cannot write the profile '", path,
         "': it must be a file, not a pipe or a terminal");
  std::FILE *file = openBinaryFile(path, FileAccess::Write);
  const bool isWhole =
      file && std::fwrite(text.data(), 1, text.size(), file) == text.size();
  if (!file || std::fclose(file) != 0 || !isWhole)
    fail("cannot write the profile '", path, "': ", std::strerror(errno));
}

/// Returns the clauses that begin a report's last line on stderr.
std::string verdictOn(std::span<const KernelSummary> kernels,
                      std::span<const Finding> findings) {
  std::set<std::string> leftOut;
  bool hasFault = false;
  for (const KernelSummary &kernel : kernels) {
    hasFault |= kernel.profile.failedLaunches != 0;
    for (const auto &[name, times] : kernel.notModelled)
      leftOut.insert(name);
  }
  return concat(kernels.empty()    ? "no kernel ran; "
                : findings.empty() ? "nothing that is modelled stands out; "
                                   : "",
                hasFault ? "a launch was cut short; " : "",
                leftOut.empty()
                    ? ""
                    : concat("not modelled: ", join(leftOut, ", "), "; "));
}

struct Report {
  void write(const std::string &path, const Sources &sources) {
    const Clock::time_point start = Clock::now();
    std::vector<KernelSummary> kernels;
    for (const std::shared_ptr<ModuleProfile> &module : modules)
      for (const KernelProfile &kernel : module->kernels)
        if (kernel.tally)
          kernels.push_back(summarize(*module, kernel, *kernel.tally));
    findings = findingsOf(kernels);
    verdict = verdictOn(kernels, findings);
    const bool isJson = equalsIgnoringCase(
        std::filesystem::path(path).extension().native(), ".json");
    const std::string json =
        jsonOf(kernels, findings, isJson ? nullptr : &sources);
    writeFile(path, isJson ? json : pageOf(json));
    isStale = false;
    nextWriting = Clock::now() + kPausesPerWriting * (Clock::now() - start);
  }

  std::vector<std::shared_ptr<ModuleProfile>> modules;
  /// These two are as of the last writing.
  std::vector<Finding> findings;
  std::string verdict = verdictOn({}, {});
  bool isStale = false;
  Clock::time_point nextWriting;
};

struct Reports {
  static Reports &get() {
    static Reports &only = *new Reports;
    return only;
  }

  void writeStale() {
    const std::lock_guard lock(mutex);
    for (auto &[path, report] : byPath)
      if (report.isStale)
        report.write(path, sources);
  }

  /// The caller holds the lock.
  void update(const std::string &path, bool isUrgent) {
    Report &report = byPath[path];
    report.isStale = true;
    try {
      if (isUrgent || Clock::now() >= report.nextWriting)
        report.write(path, sources);
    } catch (const Error &) {
      // The last writing tries again, on a thread that can report the failure.
      report.nextWriting = Clock::time_point::max();
    }
  }

  std::mutex mutex;
  std::map<std::string, Report> byPath;
  Sources sources;
};

std::string wholePath(std::string_view given) {
  return std::filesystem::absolute(
      trace::fileName(std::string(given), globalRank()));
}

KernelProfile &profileOf(const Program &program, const Kernel &kernel) {
  return program.profile->kernels[&kernel - program.kernels.data()];
}

} // namespace

std::shared_ptr<ModuleProfile> addModule(const Program &program,
                                         std::string_view language,
                                         std::string_view code) {
  const std::string_view own = program.contentsOf(kProfileGlobal);
  // The process may change its folder later.
  static const std::string usual =
      settings().profile.empty() ? "" : wholePath(settings().profile);
  const std::string path = own.empty() ? usual : wholePath(own);
  const bool isChecked = program.moduleInfo != nullptr;
  Reports &reports = Reports::get();
  guarded([&] {
    const std::lock_guard lock(reports.mutex);
    if (reports.byPath.try_emplace(path).second)
      Report().write(path, reports.sources);
  });
  const std::lock_guard lock(reports.mutex);
  auto &modules = reports.byPath[path].modules;
  for (const std::shared_ptr<ModuleProfile> &known : modules)
    if (known->code == code && known->isChecked == isChecked)
      return known;
  auto module = std::make_shared<ModuleProfile>(ModuleProfile{
      path, std::string(language), std::string(code), isChecked, program.probes,
      readBufferNames(program.contentsOf(kBufferNamesGlobal))});
  for (const Kernel &kernel : program.kernels)
    module->kernels.push_back({kernel});
  return modules.emplace_back(std::move(module));
}

void setGpu(const Program &program,
            const std::function<std::unique_ptr<Gpu>(std::string_view)> &make) {
  if (!program.profile)
    return;
  const std::lock_guard lock(Reports::get().mutex);
  if (!program.profile->gpu)
    program.profile->gpu = make(program.profile->code);
}

void setResources(const Program &program, const Kernel &kernel,
                  Resources resources) {
  if (!program.profile)
    return;
  const std::lock_guard lock(Reports::get().mutex);
  profileOf(program, kernel).ofCubin = std::move(resources);
}

void addCounts(const Program &program, const Kernel &kernel,
               const Tally &tally) {
  const std::lock_guard lock(Reports::get().mutex);
  std::optional<Tally> &total = profileOf(program, kernel).tally;
  if (!total)
    total.emplace(*program.probes);
  total->add(tally);
}

void beginLaunch(const Program &program, const KernelCall &call) {
  const std::lock_guard lock(Reports::get().mutex);
  KernelProfile &kernel = profileOf(program, call.kernel);
  ++kernel.launches;
  kernel.blocks[{call.blockThreads(),
                 call.kernel.staticSharedBytes + call.dynamicSharedBytes}] +=
      uint64_t{call.grid[0]} * call.grid[1] * call.grid[2];
}

void noteFault(const Program &program, const Kernel &kernel) {
  const std::lock_guard lock(Reports::get().mutex);
  ++profileOf(program, kernel).failedLaunches;
  Reports::get().update(program.profile->path, /*isUrgent=*/true);
}

void endLaunch(const Program &program) {
  const std::lock_guard lock(Reports::get().mutex);
  Reports::get().update(program.profile->path, /*isUrgent=*/false);
}

bool hasReports() {
  const std::lock_guard lock(Reports::get().mutex);
  return !Reports::get().byPath.empty();
}

void finishReports() {
  guarded([] {
    Reports &reports = Reports::get();
    reports.writeStale();
    std::vector<std::string> lines;
    std::unique_lock lock(reports.mutex);
    for (const auto &[path, report] : reports.byPath) {
      for (const Finding &finding :
           std::span(report.findings)
               .first(std::min(kPrintedFindings, report.findings.size())))
        lines.push_back(concat(finding.place, ": ", finding.message));
      lines.push_back(concat(report.verdict,
                             "the profile, of counts and not times, is in ",
                             path));
    }
    lock.unlock();
    for (const std::string &line : lines)
      notify(line);
  });
}

} // namespace gantry::cpu::profile

using gantry::cpu::profile::Reports;

void gantryCpuWriteProfiles() {
  gantry::guarded([] { Reports::get().writeStale(); });
}

void gantryCpuNameSource(const char *name, const char *text, uint64_t bytes) {
  gantry::guarded([&] {
    const std::lock_guard lock(Reports::get().mutex);
    Reports::get().sources.add(name, {text, bytes});
  });
}
