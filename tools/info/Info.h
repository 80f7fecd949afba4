// What gantry-info can print. `folder` holds the libraries.

#ifndef GANTRY_TOOLS_INFO_INFO_H
#define GANTRY_TOOLS_INFO_INFO_H

#include <string>
#include <string_view>

namespace gantry::info {

/// Prints the drivers, devices and settings. Returns whether all is in order:
/// each setting is understood, each wrapper loads, and one has a device.
bool printReport(const std::string &folder);

/// The value of mlir-runner's --shared-libs for a list such as "cuda,async".
/// Throws an Error if there is none.
std::string sharedLibs(const std::string &folder, std::string_view names);

} // namespace gantry::info

#endif // GANTRY_TOOLS_INFO_INFO_H
