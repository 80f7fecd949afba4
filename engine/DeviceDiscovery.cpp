// Asks the GPU wrappers what they would run on, and finds the vendor's toolkit.

#include "engine/DeviceDiscovery.h"

#include "engine/jit/Backend.h"
#include "engine/jit/Exports.h"
#include "runtime/support/Description.h"
#include "runtime/support/Error.h"
#include "runtime/support/os/Library.h"
#include "runtime/support/process/Settings.h"

#include <cstdlib>
#include <filesystem>

namespace gantry::engine {
namespace {

Description describe(const Target &target, Libraries &libraries) {
  const auto function = reinterpret_cast<const char *(*)()>(
      libraries.findInWrapper(target, target.describeFunction));
  return Description(function());
}

bool isBuilt(const Target &target) {
  return !libraryWith(target.describeFunction, &target).empty();
}

/// The first vendor that has a GPU here. Failing that, it is one whose driver
/// is there but broken, so that its error is reported, or else the first.
const Target &targetOfMachine(Libraries &libraries) {
  std::vector<const Target *> built;
  std::ranges::copy_if(allTargets(), std::back_inserter(built),
                       [](const Target *target) { return isBuilt(*target); });
  if (built.empty())
    return *allTargets().front();
  if (built.size() == 1 || settings().device == DeviceChoice::Cpu ||
      !settings().profile.empty())
    return *built.front();
  const Target *broken = nullptr;
  std::vector<std::string> errors;
  for (const Target *target : built) {
    const Description driver = describe(*target, libraries);
    if (driver["kind"] == "gpu")
      return *target;
    if (driver.contains("error")) {
      broken = target;
      errors.push_back(driver["error"]);
    }
  }
  if (errors.size() == built.size())
    fail(join(errors, "; and "));
  return broken ? *broken : *built.front();
}

/// Returns `given`, or else the first of the vendor's places that has a
/// toolkit, or else an empty string.
std::string findToolkit(const Target &target, const std::string &given) {
  const auto isToolkit = [&](const std::filesystem::path &folder) {
    std::error_code unreadable;
    return exists(folder / target.toolkitMarker, unreadable);
  };
  if (!given.empty()) {
    if (!isToolkit(given))
      fail("'", given, "' is not a ", target.name, " toolkit: it has no ",
           target.toolkitMarker);
    return given;
  }
  std::vector<std::string> folders;
  for (const char *variable : target.toolkitVariables())
    if (const char *folder = std::getenv(variable); folder && *folder)
      folders.emplace_back(folder);
  for (const std::string &folder : target.toolkitFolders())
    folders.push_back(folder.starts_with('/') ? folder : siblingPath(folder));
  const auto found = std::ranges::find_if(folders, isToolkit);
  return found == folders.end() ? "" : *found;
}

/// The target whose wrapper alone has a function that the program declares.
const Target *targetOfDeclarations(const ModuleSummary &summary) {
  for (const std::string &name : summary.declarations) {
    const auto hasIt = [&](const Target *target) {
      return !libraryWith(name, target).empty();
    };
    if (isWrapperSymbol(name) &&
        std::ranges::count_if(allTargets(), hasIt) == 1)
      return *std::ranges::find_if(allTargets(), hasIt);
  }
  return nullptr;
}

} // namespace

const Target &chooseTarget(const Options &options, const ModuleSummary &summary,
                           Libraries &libraries) {
  const Target *ofChip = targetOfChip(options.chip);
  if (!ofChip && !options.chip.empty())
    fail("'", options.chip, "' is not a chip; they have names like ",
         listTargets(&Target::exampleChip, " and "));
  if (options.target && ofChip && ofChip != options.target)
    fail("the chip ", options.chip, " is for the target ", ofChip->name,
         ", not ", options.target->name);
  const Target *asked = options.target ? options.target : ofChip;
  if (asked && summary.target && asked != summary.target)
    fail("the program has ", summary.target->dialect, " or ",
         summary.target->highDialect, " code, which is for the target ",
         summary.target->name, ", not ", asked->name);
  for (const Target *target : {asked, summary.target, libraries.listedTarget(),
                               targetOfDeclarations(summary)})
    if (target)
      return *target;
  if ((options.gpuLibgen && summary.sparseTensors) ||
      summary.operations.contains("gpu.create_dn_tensor") ||
      summary.operations.contains("gpu.create_csr"))
    for (const Target *target : allTargets())
      if (target->hasSparseLibrary)
        return *target;
  return targetOfMachine(libraries);
}

Device chooseDevice(const Target &target, const Options &options,
                    Libraries &libraries) {
  Device device = {&target, options.chip, options.features, options.format, ""};
  const bool needsDevice = device.chip.empty() || device.format.empty();
  // If it is asked only for the sake of the features, the driver may be absent.
  Description found;
  if (needsDevice || (target.featuresDependOnDriver && isBuilt(target)))
    found = describe(target, libraries);
  if (needsDevice && found.contains("error"))
    fail(found["error"]);
  device.isCpuDevice = found["kind"] == "cpu";
  if (device.chip.empty())
    device.chip = found["chip"];
  if (device.chip.empty())
    fail("the driver does not say which chip ", found["name"],
         " has; name it with --chip");
  // The back end joins and splits accesses, so a profile counts its output.
  if (device.format.empty() && options.isProfiled() &&
      found["formats"].find("isa") != std::string::npos)
    device.format = "isa";
  if (device.format.empty())
    device.format = found["formats"].substr(0, found["formats"].find(','));
  checkProcessor(target.triple, device.chip);
  if (target.needsToolkit(device.format))
    device.toolkit = findToolkit(target, options.toolkit);
  target.chooseFeatures(device, found);
  return device;
}

void requireCpuDevice(const Target &target, Libraries &libraries,
                      const char *purpose) {
  const Description found = describe(target, libraries);
  if (found.contains("error"))
    fail(found["error"]);
  if (found["kind"] != "cpu")
    fail("kernels are ", purpose,
         " only on the CPU device, and these would run on ", found["name"],
         "; set GANTRY_DEVICE=cpu");
}

} // namespace gantry::engine
