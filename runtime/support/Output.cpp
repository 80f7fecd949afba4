// Sends printed text to the embedder's sink, or else to stdio, whose buffer the
// program's printf shares.

#include "runtime/support/Output.h"

#include "runtime/support/Control.h"

#include <cstdio>
#include <cstring>
#include <iterator>

#ifdef __GLIBC__
#include <sys/single_threaded.h>
#endif

namespace gantry {
namespace {

/// Does what putc_unlocked does, for many characters. A call of fwrite costs
/// more than formatting a number. There is no room in a stream that is not
/// fully buffered, so the rules for flushing stay with stdio.
bool appendToBuffer([[maybe_unused]] FILE *file,
                    [[maybe_unused]] std::string_view text) {
#ifdef __GLIBC__
  if (__libc_single_threaded && !hasPrintSink() &&
      file->_IO_write_end - file->_IO_write_ptr > std::ssize(text)) {
    char *place = file->_IO_write_ptr;
    file->_IO_write_ptr += text.size();
    std::memcpy(place, text.data(), text.size()); // Last, as a tail call.
    return true;
  }
#endif
  return false;
}

[[gnu::noinline]] void writeSlowly(std::string_view text, FILE *file) noexcept {
  if (hasPrintSink() &&
      callPrintSink(file == stdout ? GANTRY_STDOUT : GANTRY_STDERR, text))
    return;
  if (text.size() == 1) // Every newline: putc costs a third of fwrite.
    std::putc(text.front(), file);
  else
    std::fwrite(text.data(), 1, text.size(), file);
}

} // namespace

void writeOutput(std::string_view text, OutputStream stream) noexcept {
  FILE *file = stream == OutputStream::Out ? stdout : stderr;
  if (!appendToBuffer(file, text)) [[unlikely]]
    writeSlowly(text, file);
}

void flushOutput() noexcept { std::fflush(stdout); }

} // namespace gantry
