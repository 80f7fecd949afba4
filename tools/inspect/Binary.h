// What the dynamic loader would see of an ELF file, read without loading it.

#ifndef GANTRY_TOOLS_INSPECT_BINARY_H
#define GANTRY_TOOLS_INSPECT_BINARY_H

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gantry::inspect {

/// An entry of the dynamic symbol table.
struct Symbol {
  std::string_view name;
  /// The version that a definition has, if any.
  std::string_view version;
  uint64_t address = 0;
  bool isImport = false;
  bool isExport = false;
  bool isFunction = false;
  /// Weak or unique: the binding of templates and inline functions.
  bool isVague = false;
};

/// The views point into `bytes`.
struct Binary {
  struct Segment {
    uint64_t address;
    std::string_view bytes;
    bool isCode;
  };

  std::string path;
  std::shared_ptr<const void> storage;
  std::string_view bytes;

  unsigned machine = 0;
  bool isX86 = false;
  bool isExecutable = false;
  /// Whether its references to its own definitions cannot go to another file.
  bool bindsLocally = false;
  std::string_view soname, rpath, runpath;
  std::vector<std::string_view> needed;

  std::vector<Segment> segments;
  /// Where its string literals are.
  std::vector<std::string_view> constants;
  std::vector<Symbol> symbols;
  /// The words that the loader fills in by name, each with its symbol's index.
  std::vector<std::pair<uint64_t, uint32_t>> slots;
  /// The functions that run when it is loaded.
  std::vector<uint64_t> constructors;

  /// From `address` to the end of its segment. Empty if it is in none.
  std::string_view from(uint64_t address, bool onlyCode = false) const;
  /// The soname, or else the last part of the path.
  std::string_view name() const;
};

/// Throws an Error, without the path, if the file is unreadable, damaged, or
/// not a 64-bit little-endian ELF library or program.
Binary readBinary(const std::string &path);

/// The functions that the unwind and symbol tables know, by address. In a
/// stripped file most have an empty name.
std::map<uint64_t, std::string_view> readFunctions(const Binary &binary);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_BINARY_H
