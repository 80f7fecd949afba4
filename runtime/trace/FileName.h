// Gives each process of a job or a test suite its own name for a file.

#ifndef GANTRY_RUNTIME_TRACE_FILENAME_H
#define GANTRY_RUNTIME_TRACE_FILENAME_H

#include "runtime/support/Text.h"
#include "runtime/support/os/SystemThreads.h"

#include <optional>

namespace gantry::trace {

/// Returns the path with %p replaced by the process's number, and with
/// ".rank<N>" before its extension.
inline std::string fileName(std::string path, std::optional<unsigned> rank) {
  for (size_t at = 0; (at = path.find("%p", at)) != std::string::npos;)
    path.replace(at, 2, concat(currentProcessId()));
  if (!rank)
    return path;
  const size_t last = path.find_last_of("./\\");
  const bool isExtension = last != std::string::npos && path[last] == '.';
  return path.insert(isExtension ? last : path.size(), concat(".rank", *rank));
}

} // namespace gantry::trace

#endif // GANTRY_RUNTIME_TRACE_FILENAME_H
