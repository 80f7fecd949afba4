// The files that a process would hold after loading some libraries.

#ifndef GANTRY_TOOLS_INSPECT_PROCESS_H
#define GANTRY_TOOLS_INSPECT_PROCESS_H

#include "tools/inspect/File.h"

#include <deque>

namespace gantry::inspect {

struct Process {
  struct Unreadable {
    std::string path, problem;
  };

  /// Reads the files and all that they need, as glibc's loader would find it
  /// if they were opened in this order. A file named twice counts once.
  explicit Process(const std::vector<std::string> &paths);
  Process(const Process &) = delete;

  /// The named files, then their dependencies.
  std::deque<File> files;
  /// Of the named files.
  std::vector<Unreadable> unreadable;
};

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_PROCESS_H
