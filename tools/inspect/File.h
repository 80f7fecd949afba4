// One file, and what it has to do with LLVM.

#ifndef GANTRY_TOOLS_INSPECT_FILE_H
#define GANTRY_TOOLS_INSPECT_FILE_H

#include "tools/inspect/Binary.h"
#include "tools/inspect/Constructors.h"

namespace gantry::inspect {

using Names = std::vector<std::string_view>;

/// The LLVM that a file contains.
enum class Copy {
  None,
  /// Linked statically, with nothing of it exported.
  Private,
  /// Linked statically, and the loader can see it.
  Exposed,
  /// The file is one of LLVM's own shared libraries.
  Shared
};

struct File {
  struct Dependency {
    std::string_view name;
    /// Null if it could not be read, and then `problem` says why.
    const File *file;
    std::string problem;
  };

  /// Throws an Error as readBinary does.
  File(const std::string &path, bool isNamed);

  Binary binary;
  /// On the command line, rather than needed by another file.
  bool isNamed;
  bool isExtension = false;
  /// The file that it was first found for. Null for a named file.
  const File *neededBy = nullptr;
  std::vector<Dependency> dependencies;

  Copy copy = Copy::None;
  /// Of that copy. Empty if the file does not say.
  std::string_view version;
  /// Of LLVM and MLIR: all but the C API, and the C API.
  Names internalExports, apiExports;
  Names internalImports, apiImports;
  /// An extension that calls MLIR's C API, yet has MLIR's C++ code in it.
  bool hasSecondMlir = false;
  RegistryUse registryUse;
};

/// Whether another copy of LLVM or MLIR may define the same name. A function of
/// the file's own that merely takes one of their types is not such a one.
bool belongsToLlvm(const Symbol &symbol);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_FILE_H
