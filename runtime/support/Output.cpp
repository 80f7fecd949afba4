// Sends printed text to stdio, whose buffer the program's printf shares.

#include "runtime/support/Output.h"

#include <cstdio>

namespace gantry {

void writeOutput(std::string_view text, OutputStream stream) noexcept {
  FILE *file = stream == OutputStream::Out ? stdout : stderr;
  if (text.size() == 1) // Every newline: putc costs a third of fwrite.
    std::putc(text.front(), file);
  else
    std::fwrite(text.data(), 1, text.size(), file);
}

void flushOutput() noexcept { std::fflush(stdout); }

} // namespace gantry
