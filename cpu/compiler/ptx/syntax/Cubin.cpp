// The PTX in a cubin has a zero byte for each line's end, and blank lines where
// its .loc and .file directives were. Two line tables give those back: one
// takes each machine instruction to its line of PTX, and the other to its line
// of source.

#include "cpu/compiler/ptx/syntax/Cubin.h"

#include "cpu/compiler/ptx/syntax/LineTable.h"
#include "runtime/image/Containers.h"
#include "runtime/image/Format.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace gantry::cpu::ptx {
namespace {

std::string_view sectionOf(std::string_view cubin, std::string_view name) {
  const auto section = image::elfSection(cubin, name);
  return section ? section->contents : std::string_view();
}

/// Returns the row of `source` for each line of PTX that has machine code.
std::map<unsigned, const LineTable::Row *> joinTables(const LineTable &ptx,
                                                      const LineTable &source) {
  std::map<unsigned, const LineTable::Row *> rows;
  if (ptx.sequences.size() != source.sequences.size())
    return rows;
  for (size_t i = 0; i < ptx.sequences.size(); ++i)
    for (const LineTable::Row &row : ptx.sequences[i]) {
      const auto &candidates = source.sequences[i];
      const auto after = std::ranges::upper_bound(candidates, row.address, {},
                                                  &LineTable::Row::address);
      if (after != candidates.begin())
        rows.emplace(row.line, &after[-1]);
    }
  return rows;
}

std::string directiveFor(const LineTable::Row &row) {
  return concat(".loc ", row.file, ' ', row.line, " 0",
                row.callLine == 0 ? ""
                                  : concat(", inlined_at ", row.callFile, ' ',
                                           row.callLine, " 0"),
                ' ');
}

/// Whether the text is an instruction, and not a part of a declaration or a
/// call's arguments.
bool beginsInstruction(std::string_view text, std::string_view before) {
  text = trim(text);
  before = trim(before.substr(0, before.find("//")));
  return !text.empty() &&
         (text[0] == '@' ||
          std::isalpha(static_cast<unsigned char>(text[0]))) &&
         (before.empty() || before.find_last_of(";:{}") == before.size() - 1);
}

} // namespace

std::optional<std::string> ptxOfCubin(std::string_view image) {
  if (!image::elfSize(image))
    fail("the cubin is cut short or corrupt");
  // A linker keeps a section for each of its inputs.
  const auto parts = image::elfSectionsUnder(image, ".nv_debug_ptx_txt");
  if (parts.empty())
    return std::nullopt;
  if (parts.size() > 1)
    fail("the cubin was linked from ", parts.size(),
         " modules, and the CPU device cannot link PTX; link them with LTO");
  std::string_view rest = parts[0].contents;
  const LineTable source = readLineTable(sectionOf(image, ".debug_line"));
  const auto rows = joinTables(
      readLineTable(sectionOf(image, ".nv_debug_line_sass")), source);

  // Each directive goes on its instruction's line, so that lines keep their
  // numbers.
  std::string text;
  std::string_view before;
  for (unsigned number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\0'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const auto row = rows.find(number);
    if (row != rows.end() && row->second->file - 1 < source.files.size() &&
        beginsInstruction(line, before))
      text += directiveFor(*row->second);
    (text += line) += '\n';
    if (const std::string_view words = trim(line);
        !words.empty() && !words.starts_with("//"))
      before = line;
  }
  for (size_t i = 0; i < source.files.size(); ++i) {
    text += concat(".file ", i + 1, " \"");
    for (const char letter : source.files[i])
      text += letter == '"' || letter == '\\' ? concat('\\', letter)
                                              : concat(letter);
    text += "\"\n";
  }
  return text;
}

/// The section .nv.info is a list of records. Each has a format, an attribute
/// and two bytes, which for one format are the size of what follows.
ResourcesByKernel resourcesOfCubin(std::string_view image) {
  struct Record {
    uint8_t format, attribute;
    uint16_t bytes;
  };
  constexpr uint8_t sized = 4, stackBytes = 0x12, registerCount = 0x2f;
  const std::string_view records = sectionOf(image, ".nv.info"),
                         symbols = sectionOf(image, ".symtab"),
                         names = sectionOf(image, ".strtab");
  ResourcesByKernel all;
  for (size_t at = 0; const auto record = image::readAt<Record>(records, at);
       at += sizeof(Record) + (record->format == sized ? record->bytes : 0)) {
    const auto pair =
        image::readAt<std::array<uint32_t, 2>>(records, at + sizeof(Record));
    if (record->format != sized || !pair ||
        (record->attribute != stackBytes && record->attribute != registerCount))
      continue;
    const auto symbol = image::readAt<image::ElfSymbol>(
        symbols, (*pair)[0] * sizeof(image::ElfSymbol));
    if (!symbol || symbol->name >= names.size())
      continue;
    const std::string_view name = names.substr(symbol->name);
    Resources &resources = all[std::string(name.substr(0, name.find('\0')))];
    (record->attribute == registerCount ? resources.registers
                                        : resources.localBytes) = (*pair)[1];
  }
  return all;
}

} // namespace gantry::cpu::ptx
