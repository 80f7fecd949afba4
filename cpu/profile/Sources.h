// Finds the text of the source lines that a profile's HTML report shows.

#ifndef GANTRY_CPU_PROFILE_SOURCES_H
#define GANTRY_CPU_PROFILE_SOURCES_H

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace gantry::cpu::profile {

/// The text of some lines, by their numbers.
using Excerpt = std::map<unsigned, std::string>;

/// Returns the wanted lines of a text, and a few on either side of each. A
/// report is often shared, so it gets no more of a file than that.
Excerpt excerptOf(std::string_view text, const std::set<unsigned> &wanted);

class Sources {
public:
  /// Registers a source text that is in no file, under the name that `read`
  /// will be given.
  void add(const std::string &name, std::string_view text) {
    texts[name] = text;
  }

  /// Returns the text, or an empty one if it cannot be read.
  std::string read(const std::string &name) const;

private:
  std::map<std::string, std::string> texts;
};

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_PROFILE_SOURCES_H
