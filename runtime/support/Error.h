// Errors: thrown inside a library, reported at its C ABI.

#ifndef GANTRY_RUNTIME_SUPPORT_ERROR_H
#define GANTRY_RUNTIME_SUPPORT_ERROR_H

#include "runtime/support/Text.h"

#include <stdexcept>

namespace gantry {

/// The message is for the person who wrote the MLIR: it names the kernel or
/// file, the offending value, the limit, and what to do.
class Error : public std::runtime_error {
public:
  template <typename... Parts>
  explicit Error(const Parts &...parts) : runtime_error(concat(parts...)) {}
};

/// Throws an Error, keeping the code that builds it out of the caller.
template <typename... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts &...parts) {
  throw Error(parts...);
}

/// Writes "gantry: <message>" to stderr or the print sink, after the output
/// printed so far.
void notify(std::string_view message) noexcept;

/// Writes "gantry: warning: <message>" likewise.
void warn(std::string_view message) noexcept;

/// Gives the message to the embedder's handler, or else follows
/// GANTRY_ON_ERROR. So it may return. Call it with no lock held.
void reportError(std::string_view message) noexcept;

/// For errors after which generated code cannot go on. Ends the process even
/// if reportError returns. docs/c-api.md lists them all.
[[noreturn]] void reportFatalError(std::string_view message) noexcept;

const char *messageOf(const std::exception &exception) noexcept;

/// Reports a caught exception through reportError.
void reportException(const std::exception &exception) noexcept;

/// Runs the body of a C entry point. If it throws and the error policy lets the
/// program go on, the result is null or zero.
template <typename Body>
auto guarded(Body &&body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const std::exception &exception) {
    reportException(exception);
    return decltype(body())();
  }
}

} // namespace gantry

#endif // GANTRY_RUNTIME_SUPPORT_ERROR_H
