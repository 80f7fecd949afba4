// Reads the line tables of a cubin. They are DWARF 2, with an extended opcode
// of NVIDIA's for inlined calls, which LLVM's reader drops.

#ifndef GANTRY_CPU_COMPILER_PTX_SYNTAX_LINETABLE_H
#define GANTRY_CPU_COMPILER_PTX_SYNTAX_LINETABLE_H

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gantry::cpu::ptx {

struct LineTable {
  struct Row {
    /// The offset of the code from the start of its function.
    uint64_t address = 0;
    /// Files count from 1.
    unsigned file = 1, line = 1;
    /// The outermost call that the code was inlined into, or zeros.
    unsigned callFile = 0, callLine = 0;
  };

  std::vector<std::string> files;
  /// Each sequence has the rows of one function, in the order of their
  /// addresses.
  std::vector<std::vector<Row>> sequences;
};

/// Reads the section's first table. If the table is damaged, it returns the
/// part before the damage.
LineTable readLineTable(std::string_view section);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_SYNTAX_LINETABLE_H
