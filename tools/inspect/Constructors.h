// Finds out what a file's static constructors reach. Above all that is LLVM's
// registry of command-line options, which is where two copies of LLVM clash.

#ifndef GANTRY_TOOLS_INSPECT_CONSTRUCTORS_H
#define GANTRY_TOOLS_INSPECT_CONSTRUCTORS_H

#include "tools/inspect/Binary.h"

#include <set>

namespace gantry::inspect {

struct RegistryUse {
  /// The symbols of llvm::cl that constructors use, and that the loader may
  /// bind to another file. If there are none, the rest is empty too.
  std::set<std::string_view> symbols;
  /// Whether any of them is not defined in the file.
  bool isImported = false;
  /// The constructors that lead there, each by name or else by address.
  std::vector<std::string> constructors;
};

/// Describes what a file does while it is being loaded.
struct Startup {
  /// The symbols that constructors use, and that the dynamic loader binds.
  std::set<std::string_view> symbols;
  /// The options that they register, where the code shows the name.
  std::set<std::string_view> options;
  RegistryUse registry;
};

/// Whether any code in the file refers to llvm::cl's registration in a way that
/// the loader may bind to another file. This takes no disassembly.
bool mayUseOtherRegistry(const Binary &binary);

/// Assumes that any constructor reaches every symbol that the file uses.
Startup assumeStartup(const Binary &binary);

/// Follows direct calls, and calls through symbols, in x86-64 code. For another
/// processor it calls assumeStartup. Throws an Error if the file is damaged, or
/// its constructors are too long.
Startup traceConstructors(const Binary &binary);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_CONSTRUCTORS_H
