// Words a finding as text and as JSON, and tells new findings from repeats.

#include "runtime/trace/Finding.h"

#include "runtime/support/Text.h"
#include "runtime/support/os/System.h"
#include "runtime/support/process/Control.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Settings.h"
#include "runtime/trace/FindingsFile.h"
#include "runtime/trace/Json.h"

#include <filesystem>
#include <mutex>
#include <set>

namespace gantry {
namespace {

constexpr std::string_view kNear = "near ";
constexpr size_t kMostShownBytes = 240;

/// Removes ":<number>" from the end of `text`, and returns the number.
std::optional<unsigned> consumeLastNumber(std::string_view &text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos)
    return std::nullopt;
  unsigned number = 0;
  const char *end = std::to_address(text.end());
  const auto parsed = std::from_chars(&text[colon] + 1, end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end)
    return std::nullopt;
  text = text.substr(0, colon);
  return number;
}

/// Returns the text of a line, or nothing if it cannot be read.
std::string sourceLineAt(const SourceLocation &place) {
  // Opening a pipe would wait for a writer.
  std::error_code absent;
  std::FILE *file = std::filesystem::is_regular_file(place.file, absent)
                        ? openBinaryFile(place.file, FileAccess::Read)
                        : nullptr;
  if (!file)
    return "";
  std::string text;
  unsigned line = 1;
  for (int c = 0; line <= place.line && (c = std::getc(file)) != EOF;)
    if (c == '\n')
      ++line;
    else if (line == place.line)
      text += static_cast<char>(c);
  std::fclose(file);
  text = trim(text);
  if (text.size() > kMostShownBytes) {
    size_t end = kMostShownBytes;
    while (end != 0 && (text[end] & 0xc0) == 0x80) // Keeps UTF-8 whole.
      --end;
    text.replace(end, std::string::npos, "...");
  }
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::vector<SourceLocation> locationsOf(const Finding &finding) {
  std::vector<SourceLocation> all = finding.others;
  if (finding.location)
    all.insert(all.begin(), *finding.location);
  return all;
}

std::string jsonString(std::string_view text) {
  std::string json;
  trace::appendQuoted(json, text);
  return json;
}

std::string jsonIds(const std::optional<std::array<uint32_t, 3>> &ids) {
  return ids ? concat('[', join(*ids, ","), ']') : "null";
}

std::string jsonOf(const Finding &finding) {
  std::vector<std::string> places;
  for (const SourceLocation &place : locationsOf(finding))
    places.push_back(concat(R"({"file":)", jsonString(place.file),
                            R"(,"line":)", place.line, R"(,"column":)",
                            place.column, R"(,"near":)",
                            place.isNear ? "true}" : "false}"));
  return concat(R"({"kind":)", jsonString(finding.kind), R"(,"message":)",
                jsonString(finding.message), R"(,"kernel":)",
                finding.kernel.empty() ? "null" : jsonString(finding.kernel),
                R"(,"block":)", jsonIds(finding.block), R"(,"thread":)",
                jsonIds(finding.thread), R"(,"locations":[)", join(places, ","),
                R"(],"seed":)", finding.seed ? concat(*finding.seed) : "null",
                '}');
}

/// A race is the same whichever of its accesses came first, so the order of the
/// lines does not count. With no line of its own, a finding goes by its kernel.
std::string identityOf(const Finding &finding) {
  std::set<std::string> lines;
  for (const SourceLocation &place : locationsOf(finding))
    lines.insert(place.text());
  return concat(finding.kind, '\n', join(lines, "\n"), '\n',
                finding.location ? "" : finding.kernel + finding.actor);
}

} // namespace

std::optional<SourceLocation> SourceLocation::parse(std::string_view text) {
  const bool isNear = text.starts_with(kNear);
  text.remove_prefix(isNear ? kNear.size() : 0);
  const std::optional<unsigned> last = consumeLastNumber(text);
  if (!last)
    return std::nullopt;
  const std::optional<unsigned> before = consumeLastNumber(text);
  return SourceLocation{std::string(text), before.value_or(*last),
                        before ? *last : 0, isNear};
}

std::optional<SourceLocation> SourceLocation::consume(std::string_view &text) {
  for (size_t end = 0; (end = text.find(": ", end)) != std::string_view::npos;
       ++end)
    if (std::optional<SourceLocation> place = parse(text.substr(0, end))) {
      text.remove_prefix(end + 2);
      return place->line == 0 ? std::nullopt : place;
    }
  return std::nullopt;
}

std::string SourceLocation::text() const {
  return concat(isNear ? kNear : "", file, ':', line,
                column == 0 ? "" : concat(':', column));
}

std::string Finding::report() const {
  std::string text = concat(
      location ? location->text() + ": " : "", kind, ": ", message, "\n  in ",
      kernel.empty() ? actor : concat("kernel '", kernel, '\''));
  if (block && thread)
    text += concat(", block: [", join(*block, ","), "], thread: [",
                   join(*thread, ","), ']');
  if (seed)
    text += concat(", with GANTRY_CPU_SEED=", *seed);
  std::set<std::string> shown;
  for (const SourceLocation &place : locationsOf(*this)) {
    const bool isSameFile = location && location->file == place.file;
    const std::string label =
        concat(isSameFile ? "" : place.file + ':', place.line);
    if (const std::string line = sourceLineAt(place);
        !line.empty() && shown.insert(label).second)
      text += concat("\n  ", label, " | ", line);
  }
  return text;
}

bool Finding::record() const {
  struct Seen {
    std::mutex mutex;
    std::set<std::string> identities;
  };
  static Seen &seen = *new Seen;
  if (const std::lock_guard lock(seen.mutex);
      !seen.identities.insert(identityOf(*this)).second)
    return false;
  addToFindingsFile(jsonOf(*this));
  return true;
}

void reportHostFinding(std::string_view text, std::string_view actor) {
  const size_t colon = text.find(": ");
  const Finding finding = {.kind = std::string(text.substr(0, colon)),
                           .message = std::string(text.substr(colon + 2)),
                           .actor = std::string(actor)};
  if (finding.record() || !goesOnAfterFindings())
    reportError(finding.report());
}

bool goesOnAfterFindings() {
  return settings().onError == OnError::Continue && !hasErrorHandler();
}

} // namespace gantry
