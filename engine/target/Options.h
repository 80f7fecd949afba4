// Holds the options of one program. docs/gantry-run.md describes each of them.

#ifndef GANTRY_ENGINE_TARGET_OPTIONS_H
#define GANTRY_ENGINE_TARGET_OPTIONS_H

#include "engine/target/Target.h"

#include <string>
#include <vector>

namespace gantry::engine {

/// A member that is null or empty leaves the choice to the engine.
struct Options {
  const Target *target = nullptr;
  std::string chip, features, format, toolkit;

  unsigned optLevel = 2;
  bool lineTables = false;
  /// Whether this program is checked, whatever GANTRY_CHECK says.
  bool check = false;
  /// The file for this program's profile, whatever GANTRY_PROFILE says.
  std::string profile;
  /// Whether products of sparse tensors go to the vendor's sparse library.
  bool gpuLibgen = false;
  std::string hostArch, hostCpu;
  std::vector<std::string> hostFeatures;

  /// The function that Program::run calls, and the type that it must return.
  std::string entry, entryResult;
  bool timeKernels = false;
  /// Whether the functions will be called through gantryProgramCall, by a host
  /// that goes on after an error.
  bool callable = false;

  std::vector<std::string> sharedLibs;
  /// Whether Gantry's own libraries define what `sharedLibs` do not.
  bool defaultLibs = true;

  std::vector<std::string> dialectPlugins, passPlugins;
  std::string passPipeline;
  bool implicitModule = true;
  bool linkNestedModules = false;

  /// Whether the option or the setting asks for checks.
  bool isChecked() const;
  bool isProfiled() const;

  /// Sets an option by its public name, or adds an item to one that is a list.
  /// Throws if the name or the value is not understood.
  void set(std::string_view name, std::string_view value);
};

} // namespace gantry::engine

#endif // GANTRY_ENGINE_TARGET_OPTIONS_H
