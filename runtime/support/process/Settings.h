// Reads the GANTRY_* environment variables, which docs/settings.md describes.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_SETTINGS_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_SETTINGS_H

#include "runtime/support/process/UnknownSettings.h"
#include "runtime/support/process/WorkerCount.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gantry {

enum class DeviceChoice { Auto, Gpu, Cpu };
enum class CpuExecutor { Auto, Fibers, Loops };
enum class OnError { Exit, Abort, Continue };

/// Holds the parsed settings. Most members are named after their variable, as
/// cpuHold is after GANTRY_CPU_HOLD.
struct Settings {
  DeviceChoice device = DeviceChoice::Auto;
  OnError onError = OnError::Exit;
  bool compat = false;
  bool check = false;
  /// Whether MLIR_CUDA_DEBUG is set.
  bool logLaunches = false;
  /// The path of the timeline's file, or empty if there is to be no timeline.
  std::string trace;
  /// Whether a profiler has set NVTX_INJECTION64_PATH.
  bool nvtx = false;
  /// The device that each thread starts on. GANTRY_GPU gives either an ordinal,
  /// or "rank" to choose by the local MPI rank.
  std::optional<unsigned> gpu;
  bool gpuByRank = false;
  /// GANTRY_THREADS, or zero if it is unset. workerCount() supplies the
  /// default.
  unsigned threads = 0;
  /// The most memory that a GPU wrapper caches on each device.
  std::optional<unsigned> cacheMib;
  unsigned cpuDevices = 1;
  /// GANTRY_CPU_MEMORY_MIB, or zero if it is unset.
  unsigned cpuMemoryMib = 0;
  CpuExecutor cpuExecutor = CpuExecutor::Auto;
  bool cpuExplain = false;
  unsigned cpuKernelDelayMs = 0;
  unsigned cpuCopyDelayMs = 0;
  /// The number of the chip, such as 90 for sm_90, or zero if none is chosen.
  unsigned cpuNvidiaChip = 0;
  std::string cpuAmdChip = "gfx90a";
  bool cpuRemapHost = false;
  bool cpuHold = false;
  std::optional<unsigned> cpuSeed;
  /// The path of the file that gets the findings as JSON, or empty.
  std::string findings;
  /// The path of the report of the kernels' counters, or empty.
  std::string profile;
  /// Whether kernels are compiled for a debugger. If it is unset, they are when
  /// one is attached.
  std::optional<bool> debug;
  /// The folder of the disk cache of compiled kernels, or empty for the
  /// default, and the limit on its size.
  std::string kernelCache;
  unsigned kernelCacheMib = 1024;
};

/// Test runners such as lit clear the environment, but keep LD_LIBRARY_PATH. So
/// gantry-exec also puts each setting there, as a path that is this prefix
/// followed by NAME=value.
inline constexpr std::string_view kSettingInLibraryPath = "/nonexistent/";

/// Returns a setting's text from the environment, or null.
const char *settingInEnvironment(const char *name);

/// Returns the settings. Each library reads them from the environment once, at
/// its first use. Any thread may call it.
const Settings &settings();

/// Reads the settings through `lookUp`, which stands for getenv. A value that
/// is not understood keeps its default and adds a message to `errors`.
Settings parseSettings(const std::function<const char *(const char *)> &lookUp,
                       std::vector<std::string> &errors);

/// Returns those of `variables` that seem to be misspelt settings.
std::vector<UnknownSetting>
misspeltSettings(std::span<const std::string> variables);

/// Describes one setting for a listing.
struct SettingInForce {
  std::string name, value;
  bool isSet = false;
  /// Why the value is not understood, or empty if it is.
  std::string error;
};

/// Returns every setting, as parseSettings reads it.
std::vector<SettingInForce>
listSettings(const std::function<const char *(const char *)> &lookUp);

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_SETTINGS_H
