// Repairs how LLVM declares MLIR's dynamic shared memory in PTX.

#ifndef GANTRY_RUNTIME_IMAGE_DYNAMICSHARED_H
#define GANTRY_RUNTIME_IMAGE_DYNAMICSHARED_H

#include <string>

namespace gantry::image {

/// MLIR makes it a definition of size zero, which LLVM prints as one static
/// byte. The kernel's other shared buffers then lie on top of it. Returns the
/// text with each such variable declared as dynamic. Line numbers are kept.
std::string withDynamicSharedDeclared(std::string_view ptx);

} // namespace gantry::image

#endif // GANTRY_RUNTIME_IMAGE_DYNAMICSHARED_H
