// Interns the constants that compiled code passes to host functions, such as
// the shape of a matrix product. Any thread may call these.

#ifndef GANTRY_CPU_COMPILER_SIMT_HOSTCONSTANTS_H
#define GANTRY_CPU_COMPILER_SIMT_HOSTCONSTANTS_H

#include <string_view>

namespace gantry::cpu::simt {

/// Returns a copy of the bytes, which is never freed. Equal bytes share one
/// copy.
void *keepHostConstant(std::string_view bytes);

/// Returns the bytes of such a copy, or an empty view for any other address.
std::string_view hostConstantAt(const void *address);

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_HOSTCONSTANTS_H
