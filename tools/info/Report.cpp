// Prints gantry-info's report. Each wrapper describes its own driver, so the
// report shows what a program would get.

#include "tools/info/Info.h"

#include "runtime/support/Description.h"
#include "runtime/support/Error.h"
#include "runtime/support/os/Library.h"
#include "runtime/support/os/System.h"
#include "runtime/support/process/Output.h"
#include "runtime/support/process/Settings.h"
#include "runtime/support/process/WorkerCount.h"
#include "tools/info/Vendors.h"

#include <cstdio>
#include <cstdlib>
#include <unistd.h>

namespace gantry::info {
namespace {

void printRow(int indent, const std::string &label, const std::string &value) {
  std::printf("%*s%-*s %s\n", indent, "", 30 - indent, label.c_str(),
              value.c_str());
}

std::string shown(const Description &description, const std::string &key) {
  return description[key].empty() ? "unknown" : description[key];
}

void printDevice(const Description &description, int ordinal) {
  const auto get = [&](const char *key) {
    return shown(description, concat("device.", ordinal, '.', key));
  };
  printRow(2, concat("Device ", ordinal), get("name"));
  printRow(4, "Chip", get("chip"));
  printRow(4, "Memory", concat(std::stoull(get("memory_bytes")) >> 20, " MiB"));
  printRow(4, "Warp size", get("warp_size"));
  printRow(4, "Threads per block", get("max_threads_per_block"));
  printRow(4, "Largest block", get("max_block"));
  printRow(4, "Largest grid", get("max_grid"));
  printRow(4, "Shared memory per block", get("max_shared_bytes") + " bytes");
}

Description describe(const std::string &path, const char *function) {
  const auto call = Library(path).find<const char *(*)()>(function);
  if (!call)
    fail(path, " is not Gantry's: it has no ", function);
  return Description(call());
}

/// Returns whether it has a device.
bool printWrapper(const Description &description) {
  for (const std::string &attempt : description.all("tried"))
    printRow(2, "Tried", attempt);
  if (!description.all("error").empty()) {
    printRow(2, "No device", shown(description, "error"));
    return false;
  }
  printRow(2, "Runs on",
           shown(description, "kind") == "cpu" ? "the CPU device" : "a GPU");
  printRow(2, "Driver version", shown(description, "driver"));
  printRow(2, "Binary formats", shown(description, "formats"));
  for (int i = 0, count = std::stoi(shown(description, "devices")); i < count;
       ++i)
    printDevice(description, i);
  return true;
}

bool printWrappers(const std::string &folder) {
  bool allLoad = true, anyHasDevice = false;
  for (const auto &[name, title, function] : kVendors) {
    const std::string library = concat("mlir_", name, "_runtime");
    if (std::string_view(GANTRY_LIBRARIES).find(library) ==
        std::string_view::npos)
      continue;
    std::printf("\n%s\n", title);
    flushOutput(); // A broken driver may hang or crash.
    try {
      anyHasDevice |= printWrapper(
          describe(concat(folder, "/lib", library, ".so"), function));
    } catch (const Error &error) {
      printRow(2, "Cannot load", error.what());
      allLoad = false;
    }
  }
  return allLoad && anyHasDevice;
}

void printSettings(const std::vector<SettingInForce> &table,
                   const std::vector<UnknownSetting> &misspelt) {
  std::printf("\nSettings\n");
  for (const SettingInForce &row : table) {
    const char *origin = row.isSet ? "set" : "default";
    printRow(2, row.name,
             row.error.empty() ? concat(row.value, " (", origin, ')')
                               : "error: " + row.error);
  }
  for (const auto &[name, remark] : misspelt)
    printRow(2, name, remark);
}

} // namespace

bool printReport(const std::string &folder) {
  // A library would exit at a value that it does not understand.
  const std::vector<SettingInForce> table = listSettings(settingInEnvironment);
  bool understood = true;
  for (const SettingInForce &row : table)
    if (!row.error.empty()) {
      unsetenv(row.name.c_str());
      understood = false;
    }

  // This process warns of them, so the probes that it starts need not.
  const std::vector<UnknownSetting> misspelt =
      misspeltSettings(environmentNames());
  settings();
  for (const UnknownSetting &each : misspelt)
    unsetenv(each.name.c_str());

  std::printf("Gantry %s\n", GANTRY_VERSION);
  printRow(2, "Libraries", folder);
  printRow(2, "Worker threads", concat(workerCount()));
  const bool usable = printWrappers(folder);
  printSettings(table, misspelt);
  return understood && usable;
}

} // namespace gantry::info
