// The one way out for everything that a program prints through Gantry.

#ifndef GANTRY_RUNTIME_SUPPORT_OUTPUT_H
#define GANTRY_RUNTIME_SUPPORT_OUTPUT_H

#include <string_view>

namespace gantry {

enum class OutputStream { Out, Err };

/// Writes `text` in one piece, to the print sink, or else in order with the
/// program's own stdio calls.
void writeOutput(std::string_view text,
                 OutputStream stream = OutputStream::Out) noexcept;

/// Hands what was written to OutputStream::Out to the operating system.
void flushOutput() noexcept;

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_OUTPUT_H
