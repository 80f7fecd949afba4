// Decides whether a loaded module can stand in for a fresh load of its image.

#ifndef GANTRY_RUNTIME_IMAGE_GLOBALS_H
#define GANTRY_RUNTIME_IMAGE_GLOBALS_H

#include <string_view>

namespace gantry::image {

/// Bitcode cannot be read without LLVM. A device that takes it defines a global
/// of this name in each module that has no mutable globals.
inline constexpr const char *kStatelessMarker = "__gantry_stateless";

/// And, as HIP has no call that lists kernels, one of this name in each AMDGPU
/// module: their names, each with a terminator, and then an empty one.
inline constexpr const char *kKernelNamesMarker = "__gantry_kernels";

/// True only if the image is known to have no device globals that a kernel or
/// the host can change. Always false for bitcode.
bool isStateless(std::string_view image);

} // namespace gantry::image

#endif // GANTRY_RUNTIME_IMAGE_GLOBALS_H
