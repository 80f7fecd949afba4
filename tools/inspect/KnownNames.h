// Tells LLVM's and MLIR's own symbols from those that other projects put in
// their namespaces.

#ifndef GANTRY_TOOLS_INSPECT_KNOWNNAMES_H
#define GANTRY_TOOLS_INSPECT_KNOWNNAMES_H

#include <span>
#include <string_view>

namespace gantry::inspect {

/// The outerName of every symbol of the LLVM and MLIR that the command was
/// built with, sorted. ListNames.cpp writes the definition.
extern const std::span<const char *const> kKnownNames;

/// Whether the symbol belongs to a class, function or namespace that LLVM or
/// MLIR has. A template directly in llvm or mlir, such as SmallVector, does not
/// count, since any user of the headers has instances of those.
bool isLlvmProper(std::string_view symbol);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_KNOWNNAMES_H
