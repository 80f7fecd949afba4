// Asks a Python interpreter where a package is.

#ifndef GANTRY_TOOLS_INSPECT_PYTHON_H
#define GANTRY_TOOLS_INSPECT_PYTHON_H

#include <string>
#include <vector>

namespace gantry::inspect {

/// Returns the folders of a package, or the file of a module, without importing
/// it. `name` is what one imports, or what pip installs. If `python` is empty,
/// this asks the Python that pip installed the command for, if any, and then
/// python3. Throws an Error if it finds nothing, whose message is a whole
/// clause.
std::vector<std::string> locatePackage(const std::string &name,
                                       const std::string &python);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_PYTHON_H
