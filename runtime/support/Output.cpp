// Sends printed text to the embedder's sink, or else to stdio, whose buffer the
// program's printf shares.

#include "runtime/support/Output.h"

#include "runtime/support/Control.h"

#include <cstdio>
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
  if (__libc_single_threaded &&
      file->_IO_write_end - file->_IO_write_ptr > std::ssize(text)) {
    file->_IO_write_ptr += text.copy(file->_IO_write_ptr, text.size());
    return true;
  }
#endif
  return false;
}

[[gnu::always_inline]] inline void writeToStdio(std::string_view text,
                                                OutputStream stream) {
  FILE *file = stream == OutputStream::Out ? stdout : stderr;
  if (appendToBuffer(file, text))
    return;
  if (text.size() == 1) // Every newline: putc costs a third of fwrite.
    std::putc(text.front(), file);
  else
    std::fwrite(text.data(), 1, text.size(), file);
}

[[gnu::noinline]] void writeToSink(std::string_view text,
                                   OutputStream stream) noexcept {
  if (!callPrintSink(
          stream == OutputStream::Out ? GANTRY_STDOUT : GANTRY_STDERR, text))
    writeToStdio(text, stream);
}

} // namespace

void writeOutput(std::string_view text, OutputStream stream) noexcept {
  if (hasPrintSink()) [[unlikely]]
    return writeToSink(text, stream);
  writeToStdio(text, stream);
}

void flushOutput() noexcept { std::fflush(stdout); }

} // namespace gantry
