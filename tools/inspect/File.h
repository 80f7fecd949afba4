// Describes one ELF file by what it has to do with LLVM: the copy that it
// holds, and the symbols that it exports and imports.

#ifndef GANTRY_TOOLS_INSPECT_FILE_H
#define GANTRY_TOOLS_INSPECT_FILE_H

#include "tools/inspect/Binary.h"
#include "tools/inspect/Constructors.h"

#include <optional>

namespace gantry::inspect {

struct File;
struct Package;

using Files = std::vector<const File *>;
using Names = std::vector<std::string_view>;

/// Says what kind of copy of LLVM a file contains.
enum class Copy {
  None,
  /// LLVM is linked statically, and the loader cannot reach it.
  Private,
  /// LLVM is linked statically, and the loader can see its symbols.
  Exposed,
  /// The file is one of LLVM's own shared libraries.
  Shared
};

struct File {
  struct Dependency {
    std::string_view name;
    /// This is null if the file could not be read, and then `problem` says why.
    const File *file;
    std::string problem;
    /// What the search would have found, had `file` not been loaded under the
    /// same name already. This is null unless that is another file, and `file`
    /// holds or needs an LLVM.
    const File *passedOver = nullptr;
  };

  /// Reads the file, and throws an Error as readBinary does.
  File(const std::string &path, bool isNamed);

  /// Returns what its constructors do. The first call may trace them.
  const Startup &startup() const;

  Binary binary;
  /// Whether the command line names it, or its folder or package. Otherwise it
  /// is just needed by another file.
  bool isNamed;
  /// The Python package that contains it or needs it. This is null if a file
  /// that is in no package needs it too.
  const Package *package = nullptr;
  /// Whether it is a Python extension module.
  bool isExtension = false;
  /// Whether its package ships it but it is never loaded, because the loader
  /// has already loaded another file of the same name.
  bool isPassedOver = false;
  /// The first file that was found to need this one, or null for a named file.
  const File *neededBy = nullptr;
  std::vector<Dependency> dependencies;

  Copy copy = Copy::None;
  /// The evidence for a static copy, as findSigns describes it.
  std::vector<std::string> signs;
  /// The version of that copy, which is empty if the file does not say.
  std::string_view version;
  /// The symbols of LLVM and MLIR that it exports and imports. The "api" ones
  /// are of the C API, and the "internal" ones are all the rest.
  Names internalExports, apiExports;
  Names internalImports, apiImports;
  /// Whether isLlvmProper holds for any of its exports.
  bool exportsLlvmProper = false;
  /// Whether it exports or imports any symbol that has a supportPart.
  bool exportsSupport = false, importsSupport = false;
  /// Whether it is an extension that calls MLIR's C API, yet has MLIR's C++
  /// code in it too.
  bool hasSecondMlir = false;
  /// This is empty for a program, and for a part of a shared LLVM.
  RegistryUse registryUse;

private:
  mutable std::optional<Startup> traced;
};

/// Returns the files and all that they need, in the loader's order.
Files withDependencies(const Files &roots);

/// One copy of LLVM may be spread over several files. Returns the one that has
/// LLVMSupport, and so the option registry, for this file. That is null if the
/// file leaves LLVMSupport to its host.
const File *baseOfCopy(const File &file);

/// Whether two files share one option registry. If baseOfCopy is null for both,
/// they do if they need a missing LLVM library of the same name, or if neither
/// needs any.
bool useOneCopy(const File &a, const File &b);

/// Returns the first of the file and its dependencies that holds any LLVM, or
/// null.
const File *nearestCopy(const File &file);

/// Whether the path is that of a readable Python extension module.
bool isExtensionModule(const std::string &path);

/// Whether another copy of LLVM or MLIR may define the same name. That is not
/// so for a function of the file's own that merely takes one of their types.
bool belongsToLlvm(const Symbol &symbol);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_FILE_H
