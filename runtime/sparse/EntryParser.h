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

  /// Adds the entries, with coordinates that start at 0.
  void appendTo(Entries &entries) const;

  uint64_t count = 0;
  /// The lines before the fault, or else all.
  uint64_t lines = 0;
  /// Empty if there is none.
  std::string fault;

private:
  void readFields(uint64_t *row);
  uint64_t readValue(std::string_view field) const;

  template <typename Form>
  void readLines(Form form, std::string_view block, uint64_t room);

  const Header &header;
  const ValueTraits &type;
  /// Whether missing, surplus and malformed fields pass, as in LLVM's reader.
  bool isLenient;
  /// The greatest index allowed in each index field.
  std::vector<uint64_t> bounds;

  /// A row of words for each entry: its coordinates, then the bits of its
  /// value.
  std::vector<uint64_t> rows;
  /// What a row holds where the file is silent.
  std::vector<uint64_t> blankRow;
  Fields fields;
};

} // namespace gantry::sparse

#endif // GANTRY_RUNTIME_SPARSE_ENTRYPARSER_H
