// Writes any bytes as a JSON string.

#ifndef GANTRY_RUNTIME_TRACE_JSON_H
#define GANTRY_RUNTIME_TRACE_JSON_H

#include <string>
#include <string_view>

namespace gantry::trace {

/// Appends `text` in quotes. A byte that is no part of a UTF-8 character comes
/// out as MLIR spells it in a symbol's name, such as \FF.
void appendQuoted(std::string &json, std::string_view text);

} // namespace gantry::trace

#endif // GANTRY_RUNTIME_TRACE_JSON_H
