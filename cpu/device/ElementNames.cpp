// Looks a finding's line up in the module's table of buffer names, and turns
// the offset in its message into indices.

#include "cpu/device/ElementNames.h"

#include "runtime/support/Text.h"
#include "runtime/trace/EngineChecks.h"

#include <iterator>
#include <sstream>

namespace gantry::cpu {
namespace {

/// A row of the table that kBufferNamesGlobal describes.
struct NamedBuffer {
  std::string name, type;
  int64_t dynamicOffset = -1, elementBytes = 1;
  std::vector<int64_t> sizes;

  int64_t bytes() const {
    int64_t total = elementBytes;
    for (const int64_t size : sizes)
      total *= size;
    return total;
  }

  std::string elementAt(int64_t offset) const {
    std::vector<int64_t> indices(sizes.size());
    offset /= elementBytes;
    for (size_t i = sizes.size(); i-- != 0; offset /= sizes[i])
      indices[i] = offset % sizes[i];
    return concat(name, '[', join(indices, ", "), "] of ", type);
  }
};

std::optional<NamedBuffer> bufferAt(const SourceLocation &place,
                                    const Program &program) {
  const auto table = program.globals.find(kBufferNamesGlobal);
  if (table == program.globals.end())
    return std::nullopt;
  std::istringstream rows(std::string(
      static_cast<const char *>(table->second.address), table->second.bytes));
  for (std::string key, rest;
       std::getline(rows, key, '\t') && std::getline(rows, rest);) {
    if (key != place.text())
      continue;
    std::istringstream fields(rest);
    NamedBuffer buffer;
    std::getline(fields, buffer.name, '\t');
    std::getline(fields, buffer.type, '\t');
    fields >> buffer.dynamicOffset >> buffer.elementBytes;
    buffer.sizes.assign(std::istream_iterator<int64_t>(fields), {});
    return buffer;
  }
  return std::nullopt;
}

} // namespace

void nameElement(Finding &finding, const Program &program) {
  const std::optional<NamedBuffer> buffer =
      finding.location ? bufferAt(*finding.location, program) : std::nullopt;
  // The message has "at 0x1004, offset 4 of an allocation of 16 bytes".
  std::string &text = finding.message;
  constexpr std::string_view beforeOffset = ", offset ", unit = " byte";
  const size_t begin = text.find("0x"), comma = text.find(beforeOffset, begin),
               end = text.find(unit, comma);
  if (!buffer || end == std::string::npos)
    return;
  int64_t offset = -1;
  std::from_chars(&text[comma + beforeOffset.size()], &text[end], offset);
  const std::string_view extent(&text[comma], end - comma);
  if (buffer->dynamicOffset >= 0
          ? extent.find("dynamic workgroup memory") == std::string_view::npos
          : !extent.ends_with(concat(" of ", buffer->bytes())))
    return;
  offset -= std::max<int64_t>(buffer->dynamicOffset, 0);
  if (offset < 0 || offset >= buffer->bytes())
    return;
  const size_t after = end + unit.size();
  text.replace(begin, after + (text[after] == 's') - begin,
               buffer->elementAt(offset));
}

} // namespace gantry::cpu
