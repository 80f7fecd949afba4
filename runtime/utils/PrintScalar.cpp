// The entry points that vector.print lowers to, and printFlops.

#include "gantry/export.h"
#include "runtime/utils/Format.h"

#include <limits>

using namespace gantry;

GANTRY_EXPORT void printI64(int64_t value) { printValue(value); }
GANTRY_EXPORT void printU64(uint64_t value) { printValue(value); }
GANTRY_EXPORT void printF32(float value) { printValue(value); }
GANTRY_EXPORT void printF64(double value) { printValue(value); }
GANTRY_EXPORT void printString(const char *text) { writeOutput(text); }
GANTRY_EXPORT void printOpen() { writeOutput("( "); }
GANTRY_EXPORT void printClose() { writeOutput(" )"); }
GANTRY_EXPORT void printComma() { writeOutput(", "); }
GANTRY_EXPORT void printNewline() { writeOutput("\n"); }

GANTRY_EXPORT void printFlops(double flops) {
  constexpr std::string_view unit = " GFLOPS\n";
  char text[std::numeric_limits<double>::max_exponent10 + kFormatRoom];
  char *end = std::to_chars(text, std::end(text) - unit.size(), flops / 1e9,
                            std::chars_format::fixed, 6)
                  .ptr;
  writeOutput({text, std::ranges::copy(unit, end).out}, OutputStream::Err);
}
