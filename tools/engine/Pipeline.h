// Chooses the passes that lower a module.

#ifndef GANTRY_TOOLS_ENGINE_PIPELINE_H
#define GANTRY_TOOLS_ENGINE_PIPELINE_H

#include "tools/engine/Device.h"

namespace gantry::engine {

/// A list of passes, with commas. `device` is read only if the module has the
/// source of a kernel. The list is empty if the module is lowered already.
std::string choosePasses(const Survey &survey, const Device &device,
                         const Options &options);

} // namespace gantry::engine

#endif // GANTRY_TOOLS_ENGINE_PIPELINE_H
