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
    /// It counts from the start of the function.
    uint64_t address = 0;
    /// Files count from 1.
    unsigned file = 1, line = 1;
    /// The outermost call that the code was inlined into, or zeros.
    unsigned callFile = 0, callLine = 0;
  };

  std::vector<std::string> files;
  /// Each has the rows of one function, in the order of their addresses.
  std::vector<std::vector<Row>> sequences;
};

/// Reads the section's first table. What follows any damage is left out.
LineTable readLineTable(std::string_view section);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_SYNTAX_LINETABLE_H
