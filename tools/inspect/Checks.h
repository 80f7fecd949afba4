// Declares gantry-inspect's checks, which find the ways in which the files of
// one process can clash over LLVM.

#ifndef GANTRY_TOOLS_INSPECT_CHECKS_H
#define GANTRY_TOOLS_INSPECT_CHECKS_H

#include "tools/inspect/Process.h"

namespace gantry::inspect {

/// Says how to rebuild a file so that a finding goes away. `flags` are the
/// linker's.
struct Fix {
  std::string advice = {};
  Names flags = {};
  /// The text of the exports.map that the flags name.
  std::string versionScript = {};
};

/// One result of a check. Its views and pointers refer to the Process that was
/// checked.
struct Finding {
  std::string_view kind;
  /// A note is worth knowing, but is no clash.
  bool isNote = false;
  Files files;
  /// This is the rest of a sentence whose subject is `order`, or if that is
  /// empty, `files`.
  std::string message;
  /// The symbols that show the problem, the most telling first.
  Names symbols = {};
  Names constructors = {};
  Names options = {};
  /// For a clash between two arguments, their names in the load order that
  /// causes it.
  Names order = {};
  /// Further lines of evidence.
  std::vector<std::string> details = {};
  Fix fix = {};
};

using Findings = std::vector<Finding>;

/// Checks one file by itself: for LLVM symbols that it leaks, for constructors
/// that reach LLVM's option registry, for a Python extension's faults, and for
/// missing dependencies. For a file of a package these are only notes, since
/// checkOrder can tell whether they do harm.
void checkFile(const File &file, Findings &findings);
/// Finds the pairs of arguments that clash when one is loaded after the other.
/// A clash in the order that was not asked for is a note.
void checkOrder(const Process &process, Findings &findings);
/// Finds copies of LLVM that can see each other's symbols. It must follow
/// checkOrder, whose findings say whether packages really do.
void checkCopies(const Process &process, Findings &findings);
/// Finds symbols that several of the named files export, outside packages.
void checkDuplicates(const Process &process, Findings &findings);

/// Sorts the symbols that register something first, and then those with short
/// names.
Names mostTellingFirst(Names symbols);
/// Returns text such as "1 symbol" or "2 symbols".
std::string counted(size_t count, std::string_view noun);
/// Returns text such as "LLVM 22.1", or just "LLVM" for an empty version.
std::string llvmWithVersion(std::string_view version);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_CHECKS_H
