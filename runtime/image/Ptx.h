// Reads the outline of PTX text: where it ends and what variables it declares.

#ifndef GANTRY_RUNTIME_IMAGE_PTX_H
#define GANTRY_RUNTIME_IMAGE_PTX_H

#include "runtime/image/Containers.h"

namespace gantry::image {

bool isTextByte(char byte);

/// The length of the PTX module at `text`. MLIR 19 and 20 give no terminator,
/// so it ends with the line of its last complete declaration, whatever follows.
/// Damaged text is left whole, for the driver's log to explain. The caller may
/// vouch for the first `known` bytes being a whole module. Reads no unmapped
/// memory.
size_t ptxLength(const char *text, size_t known = 0);

/// The variables in global and constant memory.
Names ptxVariables(std::string_view text);

/// The tokens of each declaration at module scope, a function's body included.
std::vector<Names> ptxDeclarations(std::string_view text);

} // namespace gantry::image

#endif // GANTRY_RUNTIME_IMAGE_PTX_H
