// Sorts a file's symbols, and recognises a static LLVM by its messages, which
// neither hiding nor stripping removes.

#include "tools/inspect/File.h"

#include "tools/inspect/Names.h"

#include <algorithm>
#include <cstring>

namespace gantry::inspect {
namespace {

/// Calls `accept` with what follows each `text` in the file's constants, until
/// it returns true.
template <typename Accept>
bool findConstant(const Binary &binary, std::string_view text, Accept accept) {
  for (std::string_view rest : binary.constants)
    while (const auto *found = static_cast<const char *>(
               memmem(rest.data(), rest.size(), text.data(), text.size()))) {
      rest.remove_prefix(found - rest.data() + text.size());
      if (accept(rest))
        return true;
    }
  return false;
}

/// Whatever allocates through LLVMSupport brings in this message.
bool holdsLlvm(const Binary &binary) {
  return findConstant(binary, "LLVM ERROR: out of memory",
                      [](std::string_view) { return true; });
}

/// The names from which MLIR's C++ code makes its type identifiers.
bool holdsMlir(const Binary &binary) {
  return findConstant(binary,
                      "DesiredTypeName = mlir::", [](std::string_view rest) {
                        return !rest.starts_with("python::");
                      });
}

/// --version prints the number as a string of its own, like "14.0.6" or
/// "23.0.0git". If several strings look so, one is another library's.
std::string_view loneVersion(const Binary &binary) {
  std::set<std::string_view> versions;
  for (const std::string_view text : binary.constants)
    for (size_t dot = 3; (dot = text.find('.', dot)) != text.npos; ++dot) {
      if (text[dot - 3] != '\0')
        continue;
      const std::string_view rest = text.substr(dot - 2, 16);
      const std::string_view number = leadingVersion(rest);
      const std::string_view after = rest.substr(number.size());
      if (number.size() >= 6 && std::ranges::count(number, '.') == 2 &&
          (number.substr(2, 3) == ".0." || number.substr(2, 3) == ".1.") &&
          (after.starts_with('\0') || after.starts_with("git")))
        versions.insert(number);
    }
  return versions.size() == 1 ? *versions.begin() : "";
}

/// Prefers a string that says whose version it is, as bitcode's producer does.
std::string_view staticVersion(const Binary &binary) {
  std::string_view version;
  findConstant(binary, "LLVM", [&](std::string_view rest) {
    if (rest.starts_with(" version "))
      rest.remove_prefix(9);
    const std::string_view number = leadingVersion(rest.substr(0, 16));
    if (std::ranges::count(number, '.') == 2)
      version = number;
    return !version.empty();
  });
  return version.empty() ? loneVersion(binary) : version;
}

void sortSymbols(File &file) {
  for (const Symbol &symbol : file.binary.symbols) {
    if (isMlirBindingHelper(symbol.name))
      continue;
    const bool isApi = isLlvmCApi(symbol.name) || isMlirCApi(symbol.name);
    if (symbol.isExport && (isApi || belongsToLlvm(symbol)))
      (isApi ? file.apiExports : file.internalExports).push_back(symbol.name);
    if (symbol.isImport && (isApi || isLlvmInternal(symbol.name)))
      (isApi ? file.apiImports : file.internalImports).push_back(symbol.name);
    file.isExtension |= symbol.isExport && isPythonEntry(symbol.name);
  }
}

Copy findCopy(const File &file) {
  const std::string_view name = file.binary.name();
  if (isLlvmsOwn(name))
    return Copy::Shared;
  // Plugins borrow these prefixes, so a named file gets no credit for one.
  const bool isStatic = holdsLlvm(file.binary);
  if (!file.isNamed && isNamedLikeLlvm(name) && !isStatic)
    return Copy::Shared;
  if (!isStatic)
    return Copy::None;
  return file.internalExports.empty() &&
                 std::ranges::none_of(file.apiExports, isLlvmCApi)
             ? Copy::Private
             : Copy::Exposed;
}

} // namespace

bool belongsToLlvm(const Symbol &symbol) {
  return symbol.isVague ? mentionsLlvm(symbol.name)
                        : isLlvmInternal(symbol.name);
}

File::File(const std::string &path, bool isNamed)
    : binary(readBinary(path)), isNamed(isNamed) {
  sortSymbols(*this);
  copy = findCopy(*this);
  if (copy == Copy::Shared) {
    version = llvmVersionInName(binary.name());
    return;
  }
  if (copy != Copy::None)
    version = staticVersion(binary);
  hasSecondMlir = isExtension && std::ranges::any_of(apiImports, isMlirCApi) &&
                  holdsMlir(binary);
  if (!binary.isExecutable) // A program's options are what a registry is for.
    registryUse = traceConstructors(binary);
}

} // namespace gantry::inspect
