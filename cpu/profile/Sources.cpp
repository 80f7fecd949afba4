// Reads source files, and cuts excerpts out of them.

#include "cpu/profile/Sources.h"

#include <filesystem>
#include <fstream>
#include <sstream>

namespace gantry::cpu::profile {

Excerpt excerptOf(std::string_view text, const std::set<unsigned> &wanted) {
  constexpr unsigned context = 4;
  constexpr size_t longestLine = 400;
  Excerpt excerpt;
  for (unsigned number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const auto next =
        wanted.lower_bound(number - std::min(number - 1, context));
    if (next == wanted.end())
      break;
    line.remove_suffix(line.ends_with('\r'));
    if (*next <= number + context)
      excerpt[number] = std::string(line.substr(0, longestLine))
                            .append(line.size() > longestLine ? "..." : "");
  }
  return excerpt;
}

std::string Sources::read(const std::string &name) const {
  if (const auto known = texts.find(name); known != texts.end())
    return known->second;
  // Opening a pipe would wait for a writer.
  if (std::error_code absent; !std::filesystem::is_regular_file(name, absent))
    return "";
  std::ostringstream text;
  text << std::ifstream(name, std::ios::binary).rdbuf();
  return text.str();
}

} // namespace gantry::cpu::profile
