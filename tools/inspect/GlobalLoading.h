// Finds out which of its libraries a Python package opens with RTLD_GLOBAL, by
// reading its sources.

#ifndef GANTRY_TOOLS_INSPECT_GLOBALLOADING_H
#define GANTRY_TOOLS_INSPECT_GLOBALLOADING_H

#include <set>
#include <string>
#include <vector>

namespace gantry::inspect {

struct GlobalLoading {
  /// The paths of those libraries.
  std::set<std::string> libraries;
  /// Those of them that a Python source names explicitly. The rest are a guess.
  std::set<std::string> named;
  /// The first such use of RTLD_GLOBAL, as "path:line". It is empty if there is
  /// none.
  std::string where;
};

/// Takes the paths of a package's Python sources and of its libraries.
GlobalLoading findGlobalLoading(const std::vector<std::string> &sources,
                                const std::vector<std::string> &libraries);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_GLOBALLOADING_H
