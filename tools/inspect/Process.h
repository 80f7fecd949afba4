// Works out which files a process would hold after it had loaded some
// libraries, without loading any.

#ifndef GANTRY_TOOLS_INSPECT_PROCESS_H
#define GANTRY_TOOLS_INSPECT_PROCESS_H

#include "tools/inspect/File.h"
#include "tools/inspect/Package.h"

#include <deque>

namespace gantry::inspect {

struct Process {
  struct Unreadable {
    std::string path, problem;
  };

  /// One step of loading: a file is opened, or a package is imported.
  struct Load {
    /// The path of the file, or the package as the command line has it.
    std::string name;
    /// This is null for a file.
    const Package *package = nullptr;
    Files roots = {};
    /// The roots that are opened with RTLD_GLOBAL. Nothing says how a file that
    /// is in no package is opened, so it is taken to be among them.
    Files globalRoots = {};
    /// Those of `globalRoots` that are certain, and not guessed from a
    /// package's sources.
    Files sureGlobalRoots = {};

    bool isProgram() const {
      return !package && roots.front()->binary.isExecutable;
    }
  };

  /// Reads the files, folders and packages and all that they need, as glibc's
  /// loader would find it if they were opened in this order. A file named twice
  /// counts once. `python` is as for expandArgument.
  Process(const std::vector<std::string> &arguments, const std::string &python);
  Process(const Process &) = delete;

  /// The named files come first, and then their dependencies. Files point to
  /// each other, which a deque keeps valid as it grows.
  std::deque<File> files;
  /// The files that a Dependency::passedOver points to, and that are not in
  /// `files`.
  std::deque<File> unloaded;
  std::deque<Package> packages;
  std::vector<Load> loads;
  /// The arguments, and the files in them, that could not be read.
  std::vector<Unreadable> unreadable;
};

/// Returns the version of the copy of LLVM that the file holds or uses. Any of
/// the files that have a part of that copy may be the one that says.
std::string_view versionOfCopy(const Process &process, const File &file);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_PROCESS_H
