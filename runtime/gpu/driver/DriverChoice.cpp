// Searches for a vendor's driver, and falls back to the CPU device.

#include "runtime/gpu/driver/DriverChoice.h"

#include "runtime/support/os/Platform.h"
#include "runtime/support/process/Settings.h"

#include <filesystem>
#include <optional>

namespace gantry::gpu {
namespace {

/// Opens a library, or notes the attempt in `choice` and throws `Failure`.
template <typename Failure>
Library open(const std::string &file, bool bringsLlvm, const char *prefix,
             DriverChoice &choice) {
  try {
    return Library(file, bringsLlvm);
  } catch (const Error &error) {
    const std::string_view why = error.what();
    choice.tried.push_back(why.starts_with(file + ": ")
                               ? std::string(why)
                               : concat(file, ": ", why));
    throw Failure(prefix, why);
  }
}

void start(const Vendor &vendor, const Library &library,
           const std::string &file, DriverChoice &choice) {
  try {
    vendor.start(library, file);
  } catch (const Error &error) {
    choice.tried.push_back(concat(file, ": ", error.what()));
    throw;
  }
  choice.tried.push_back(file + ": in use");
  choice.file = file;
}

/// Starts the vendor's driver. Only the first file that opens is started,
/// because two versions of one driver do not share a process well.
void startGpu(const Vendor &vendor, DriverChoice &choice) {
  std::vector<std::string> files = vendor.files;
  if (const auto loaded = std::ranges::find_if(files, Library::isLoaded);
      loaded != files.end())
    files = {std::string(*loaded)};
  std::optional<Library> library;
  std::string firstReason;
  for (const std::string &file : files) {
    try {
      library = open<NoDevice>(file, vendor.bringsLlvm, "", choice);
    } catch (const NoDevice &noDevice) {
      if (firstReason.empty())
        firstReason = noDevice.what();
      continue;
    }
    return start(vendor, *library, file, choice);
  }
  throw NoDevice(firstReason,
                 files.size() > 1 ? "; nor does another version open" : "");
}

/// A wrapper that is linked into a program may have no CPU device beside it.
std::string leaveToLoaderIfAbsent(const std::string &path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable)
             ? path
             : path.substr(path.rfind('/') + 1);
}

} // namespace

void chooseDriver(const Vendor &vendor, const std::string &cpuDevicePath,
                  DriverChoice &choice) {
  const DeviceChoice wanted = settings().device;
  const bool isProfiled = !settings().profile.empty();
  if (isProfiled && (wanted == DeviceChoice::Gpu || !GANTRY_HAS_CPU_DEVICE))
    fail("only the CPU device can write the profile that GANTRY_PROFILE or "
         "--profile asks for, and ",
         GANTRY_HAS_CPU_DEVICE ? "GANTRY_DEVICE=gpu"
                               : "this platform has none");
  if (wanted != DeviceChoice::Cpu && !isProfiled) {
    try {
      return startGpu(vendor, choice);
    } catch (const NoDevice &noDevice) {
      if (wanted == DeviceChoice::Gpu)
        fail("GANTRY_DEVICE=gpu, but there is no ", vendor.name,
             " GPU: ", noDevice.what());
      if (!GANTRY_HAS_CPU_DEVICE)
        fail("no ", vendor.name, " GPU: ", noDevice.what(),
             "; on this platform kernels need one, and its driver");
      choice.notice = concat("no ", vendor.name, " GPU (", noDevice.what(),
                             "); kernels run on the CPU device. "
                             "GANTRY_DEVICE=cpu hides this line.");
    }
  }
  if (!GANTRY_HAS_CPU_DEVICE)
    fail("GANTRY_DEVICE=cpu, but this platform has no CPU device");
  choice.isCpuDevice = true;
  const std::string file = leaveToLoaderIfAbsent(cpuDevicePath);
  const Library library =
      open<Error>(file, false, "cannot open the CPU device: ", choice);
  choice.clearFaults = library.find<void (*)()>("gantryCpuClearFaults");
  choice.finding = library.find<const char *(*)()>("gantryCpuFinding");
  start(vendor, library, file, choice);
}

} // namespace gantry::gpu
