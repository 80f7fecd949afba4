// Turns a block of lines into entries.

#ifndef GANTRY_RUNTIME_SPARSE_ENTRYPARSER_H
#define GANTRY_RUNTIME_SPARSE_ENTRYPARSER_H

#include "runtime/sparse/Entries.h"
#include "runtime/sparse/Fields.h"
#include "runtime/sparse/Header.h"

namespace gantry::sparse {

/// An empty list for the entries of a file: a column for each index field, and
/// wide values.
Entries entriesFor(const Header &header, Domain domain);

/// Each thread that reads has its own.
class EntryParser {
public:
  EntryParser(const Header &header, const ValueTraits &type);

  /// Replaces the results below with those of a block from TextFile. It is a
  /// fault if the block has more than `room` entries.
  void parse(std::string_view block, uint64_t room);

  /// With coordinates that start at 0.
  Entries entries;
  /// The lines before the fault, or else all.
  uint64_t lines = 0;
  /// Empty if there is none.
  std::string fault;

private:
  const char *readUsualLine(const char *at, const char *end);
  const char *readUsualValue(const char *at, const char *end, size_t part);
  void readFields();
  void readValue(std::string_view field, size_t part);
  bool isForbiddenDiagonal() const;
  void pushEntry();

  const Header &header;
  const ValueTraits &type;
  bool compat;
  /// The greatest index allowed in each index field.
  std::vector<uint64_t> bounds;

  // The current line.
  Fields fields;
  std::vector<uint64_t> coordinates;
  alignas(double) char value[16] = {};
};

} // namespace gantry::sparse

#endif // GANTRY_RUNTIME_SPARSE_ENTRYPARSER_H
