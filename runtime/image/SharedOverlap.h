// Finds the kernels whose static and dynamic shared memory overlap.

#ifndef GANTRY_RUNTIME_IMAGE_SHAREDOVERLAP_H
#define GANTRY_RUNTIME_IMAGE_SHAREDOVERLAP_H

#include "runtime/image/Containers.h"

namespace gantry::image {

/// The first kernel that uses a sizeless shared variable and any other shared
/// variable, itself or in a function that it refers to.
std::optional<std::string_view> kernelWithOverlap(std::string_view ptx);

/// Whether the kernel's memories may overlap, given that it is launched with
/// dynamic shared memory. ptxas keeps no name, size or offset of a shared
/// variable, so without that fact a faulty cubin can equal a sound one byte for
/// byte.
bool mayOverlapAtLaunch(std::string_view cubin, std::string_view kernel);

} // namespace gantry::image

#endif // GANTRY_RUNTIME_IMAGE_SHAREDOVERLAP_H
