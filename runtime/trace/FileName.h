// Gives each process of an MPI job or a test suite its own name for an output
// file, and clears what an earlier run left there.

#ifndef GANTRY_RUNTIME_TRACE_FILENAME_H
#define GANTRY_RUNTIME_TRACE_FILENAME_H

#include "runtime/support/Text.h"
#include "runtime/support/os/SystemThreads.h"

#include <filesystem>
#include <optional>

namespace gantry::trace {

/// Returns the path with %p replaced by the process id and, if there is a rank,
/// with ".rank<N>" before its extension.
inline std::string fileName(std::string path, std::optional<unsigned> rank) {
  for (size_t at = 0; (at = path.find("%p", at)) != std::string::npos;)
    path.replace(at, 2, concat(currentProcessId()));
  if (!rank)
    return path;
  const size_t last = path.find_last_of("./\\");
  const bool isExtension = last != std::string::npos && path[last] == '.';
  return path.insert(isExtension ? last : path.size(), concat(".rank", *rank));
}

/// Empties the file, if it is a regular one, so that a run which writes nothing
/// there does not leave an earlier run's results to be taken for its own.
inline void discardEarlierRun(const std::string &path) {
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent))
    std::filesystem::resize_file(path, 0, absent);
}

} // namespace gantry::trace

#endif // GANTRY_RUNTIME_TRACE_FILENAME_H
