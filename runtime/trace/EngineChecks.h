// Names what the engine adds to a program that is checked, profiled or
// debugged, for the CPU device to read. A kernel gets only constants and calls
// of vprintf, so its PTX still runs on a GPU.

#ifndef GANTRY_RUNTIME_TRACE_ENGINECHECKS_H
#define GANTRY_RUNTIME_TRACE_ENGINECHECKS_H

#include <string_view>

namespace gantry {

/// For an index that is out of bounds, code prints one line. It has this
/// prefix, "file:line:column: " if that is known, kBadIndexKind, ": " and the
/// message.
inline constexpr std::string_view kBadIndexPrefix = "gantry: index check: ";
inline constexpr std::string_view kBadIndexKind = "out of bounds";

/// Host code gives that line's format and its va_list to this weak symbol. It
/// prints the line and exits if nothing defines the symbol.
inline constexpr char kBadIndexHook[] = "__gantry_report_index";

/// A kernel module's global of this name says which buffer of the source each
/// access is to. It has a line of text for each, with tabs between the fields:
///
/// 1. The access's "file:line:column".
/// 2. The buffer's name, such as "%tile".
/// 3. Its type, such as "memref<32x32xf16>". The layout is row-major.
/// 4. Numbers, with spaces between them: the buffer's offset in dynamic
///    workgroup memory or else -1, the bytes of an element, and the sizes.
inline constexpr char kBufferNamesGlobal[] = "__gantry_buffer_names";

/// A kernel module with a global of this name is profiled. The global holds the
/// path of the report.
inline constexpr char kProfileGlobal[] = "__gantry_profile";

/// A global of this name gives a debugger the names and types that the kernels'
/// parameters have in the source. It has a line of text for each function: the
/// function's name, and then a tab and "NAME TYPE FORM" for each parameter.
/// TYPE is a scalar type such as f32, i8 or u64, or else "?". FORM is "scalar",
/// "pointer" or a memref's rank.
inline constexpr char kParameterNamesGlobal[] = "__gantry_parameter_names";

} // namespace gantry

#endif // GANTRY_RUNTIME_TRACE_ENGINECHECKS_H
