// Looks a finding's line up in the module's table of buffer names, and turns
// the offset in its message into indices.

#include "cpu/device/ElementNames.h"

#include "cpu/exec/common/BufferNames.h"
#include "runtime/support/Text.h"
#include "runtime/trace/EngineChecks.h"

namespace gantry::cpu {

void nameElement(Finding &finding, const Program &program) {
  const BufferNames names =
      readBufferNames(program.contentsOf(kBufferNamesGlobal));
  const auto row = names.find(finding.location ? finding.location->text() : "");
  const NamedBuffer *buffer = row == names.end() ? nullptr : &row->second;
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
