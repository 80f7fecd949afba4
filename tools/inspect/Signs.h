// Recognises a static LLVM, and its version, in a file that may have hidden or
// stripped its symbols.

#ifndef GANTRY_TOOLS_INSPECT_SIGNS_H
#define GANTRY_TOOLS_INSPECT_SIGNS_H

#include "tools/inspect/Binary.h"

namespace gantry::inspect {

/// How many signs show that a file has LLVM in it. A single one can be a
/// coincidence or a quotation, and any one can be missing.
constexpr size_t kEnoughSigns = 2;

/// Describes each sign that the file has LLVM's compiled code in it. The signs
/// are independent: each is either a message string from a different source
/// file of LLVM, or evidence from the symbols.
std::vector<std::string> findSigns(const Binary &binary);

/// Whether the file has the names from which MLIR's C++ code makes its type
/// identifiers.
bool holdsMlir(const Binary &binary);

/// Returns the version of the file's LLVM, or nothing if it does not say.
std::string_view staticVersion(const Binary &binary);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_SIGNS_H
