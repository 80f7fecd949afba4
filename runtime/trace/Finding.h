// Describes a bug that a checked run has found, to the user and to tools.

#ifndef GANTRY_RUNTIME_TRACE_FINDING_H
#define GANTRY_RUNTIME_TRACE_FINDING_H

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gantry {

struct SourceLocation {
  std::string file;
  /// The column is zero if it is not known.
  unsigned line = 0, column = 0;
  /// Whether this is the line of a nearby operation, because the optimiser
  /// dropped the operation's own.
  bool isNear = false;

  /// Reads "file:line:column" or "file:line", which may follow "near ".
  static std::optional<SourceLocation> parse(std::string_view text);
  /// Removes a location and the ": " after it from the front of `text`.
  static std::optional<SourceLocation> consume(std::string_view &text);
  /// The inverse of parse.
  std::string text() const;
};

struct Finding {
  /// The kind of bug, such as "race" or "out of bounds".
  std::string kind;
  std::string message;
  /// Where it happened, and the other lines that the message mentions.
  std::optional<SourceLocation> location = {};
  std::vector<SourceLocation> others = {};
  /// The name of the kernel that has the bug, or empty if it is not in a
  /// kernel.
  std::string kernel = {};
  /// For a bug outside a kernel, what made the access, such as "a copy" or
  /// "host code".
  std::string actor = {};
  std::optional<std::array<uint32_t, 3>> block = {}, thread = {};
  /// The seed of the kernel's schedule.
  std::optional<unsigned> seed = {};

  /// Returns the report for the user, with those of its source lines that can
  /// be read. It has several lines, and no newline at its end.
  std::string report() const;

  /// Adds it to the file of GANTRY_FINDINGS and returns true, unless this
  /// library has recorded one of the same kind at the same lines. Any thread
  /// may call it, with no lock held, since it may report an error.
  bool record() const;
};

/// Records and reports a finding in host code, whose text is "kind: message".
/// These have no source line, so they are told apart by their actor.
void reportHostFinding(std::string_view text, std::string_view actor);

/// Whether a checked run goes on after a finding. It does so under
/// GANTRY_ON_ERROR=continue, unless an embedder's handler overrides that.
bool goesOnAfterFindings();

} // namespace gantry

#endif // GANTRY_RUNTIME_TRACE_FINDING_H
