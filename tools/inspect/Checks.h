// The ways in which the files of a process can clash.

#ifndef GANTRY_TOOLS_INSPECT_CHECKS_H
#define GANTRY_TOOLS_INSPECT_CHECKS_H

#include "tools/inspect/Process.h"

namespace gantry::inspect {

struct Fix {
  std::string advice = {};
  Names flags = {};
  /// The text of the exports.map that the flags name.
  std::string versionScript = {};
};

struct Finding {
  std::string_view kind;
  /// A note is worth knowing, but is no clash.
  bool isNote = false;
  std::vector<const File *> files;
  /// Its subject is `files`.
  std::string message;
  /// The most telling first.
  Names symbols = {};
  Names constructors = {};
  Names options = {};
  /// Further lines of evidence.
  std::vector<std::string> details = {};
  Fix fix = {};
};

using Findings = std::vector<Finding>;

/// Leaks, constructors, extensions and missing dependencies.
void checkFile(const File &file, Findings &findings);
/// Two copies of LLVM that can see each other.
void checkCopies(const Process &process, Findings &findings);
/// Exports that several of the named files have.
void checkDuplicates(const Process &process, Findings &findings);

/// "1 symbol", "2 symbols".
std::string counted(size_t count, std::string_view noun);
/// "LLVM 22.1", or just "LLVM" for an empty version.
std::string llvmWithVersion(std::string_view version);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_CHECKS_H
