// Runs a line number program, as section 6.2 of the DWARF standard describes.

#include "cpu/compiler/ptx/syntax/LineTable.h"

#include "runtime/support/Text.h"

#include <utility>

namespace gantry::cpu::ptx {
namespace {

/// Reads numbers and strings. Past the end, they are zero and empty.
struct DwarfBytes {
  std::string_view take(size_t count) {
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(taken.size());
    return taken;
  }

  uint64_t fixed(size_t count) {
    uint64_t value = 0;
    for (unsigned shift = 0;
         const unsigned char byte : take(std::min<size_t>(count, 8)))
      value |= uint64_t{byte} << std::exchange(shift, shift + 8);
    return value;
  }

  uint64_t leb(bool isSigned = false) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
      const uint64_t byte = fixed(1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80)
        return isSigned && (byte & 0x40) ? value | ~uint64_t{0} << (shift + 7)
                                         : value;
    }
    return value;
  }

  std::string_view string() {
    const std::string_view text = take(rest.find('\0'));
    take(1);
    return text;
  }

  std::string_view rest;
};

class LineProgram {
public:
  explicit LineProgram(std::string_view section) : in{section} {
    in = {in.take(in.fixed(4))};
    in.fixed(2); // The version.
    DwarfBytes header = {in.take(in.fixed(4))};
    step = header.fixed(1);
    header.fixed(1); // Whether rows are statements.
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): DWARF has it signed.
    lineBase = static_cast<int8_t>(header.fixed(1));
    lineRange = std::max<unsigned>(header.fixed(1), 1);
    operandCounts = header.take(header.fixed(1) - 1);
    readFiles(header);
  }

  LineTable run() && {
    while (!in.rest.empty()) {
      const unsigned opcode = in.fixed(1);
      if (opcode == 0) {
        runExtended({in.take(in.leb())});
      } else if (opcode <= operandCounts.size()) {
        runStandard(opcode);
      } else {
        const unsigned special = opcode - operandCounts.size() - 1;
        row.address += step * (special / lineRange);
        row.line += lineBase + special % lineRange;
        rows.push_back(row);
      }
    }
    return std::move(table);
  }

private:
  void readFiles(DwarfBytes &header) {
    std::vector<std::string_view> folders;
    for (std::string_view name; !(name = header.string()).empty();)
      folders.push_back(name);
    for (std::string_view name; !(name = header.string()).empty();) {
      const uint64_t folder = header.leb() - 1;
      header.leb(); // Its time and its size.
      header.leb();
      table.files.push_back(folder < folders.size()
                                ? concat(folders[folder], '/', name)
                                : std::string(name));
    }
  }

  void runStandard(unsigned opcode) {
    enum {
      Copy = 1,
      AdvancePc,
      AdvanceLine,
      SetFile,
      AddConstant = 8,
      AdvanceFixed
    };
    switch (opcode) {
    case Copy:
      return rows.push_back(row);
    case AdvancePc:
      row.address += step * in.leb();
      return;
    case AdvanceLine:
      row.line += in.leb(/*isSigned=*/true);
      return;
    case SetFile:
      row.file = in.leb();
      return;
    case AddConstant:
      row.address += step * ((254 - operandCounts.size()) / lineRange);
      return;
    case AdvanceFixed:
      row.address += in.fixed(2);
      return;
    default:
      for (char count = operandCounts[opcode - 1]; count > 0; --count)
        in.leb();
    }
  }

  void runExtended(DwarfBytes operation) {
    enum { EndSequence = 1, SetAddress, SetInlinedCall = 0x90 };
    const unsigned opcode = operation.fixed(1);
    if (opcode == EndSequence) {
      table.sequences.push_back(std::exchange(rows, {}));
      row = {};
    } else if (opcode == SetAddress) {
      row.address = operation.fixed(8);
    } else if (opcode == SetInlinedCall) {
      // It numbers the call's row from 1, and is zero for no call.
      const uint64_t index = operation.leb() - 1;
      const LineTable::Row call =
          index < rows.size() ? rows[index] : LineTable::Row{0, 0, 0};
      row.callFile = call.callLine ? call.callFile : call.file;
      row.callLine = call.callLine ? call.callLine : call.line;
    }
  }

  DwarfBytes in;
  uint64_t step;
  int lineBase;
  unsigned lineRange;
  std::string_view operandCounts;
  LineTable table;
  /// The state, and the rows so far of its sequence.
  LineTable::Row row;
  std::vector<LineTable::Row> rows;
};

} // namespace

LineTable readLineTable(std::string_view section) {
  return LineProgram(section).run();
}

} // namespace gantry::cpu::ptx
