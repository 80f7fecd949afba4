// Rewrites a finding to name an element of a buffer as the MLIR source does.
// That needs the table of buffer names that the engine adds to a module.

#ifndef GANTRY_CPU_DEVICE_ELEMENTNAMES_H
#define GANTRY_CPU_DEVICE_ELEMENTNAMES_H

#include "cpu/abi/Program.h"
#include "runtime/trace/Finding.h"

namespace gantry::cpu {

/// Replaces the address and offset in the finding's message by, for example,
/// "%tile[8, 9] of memref<32x32xf16>". It does so only if the source's buffer
/// is known to cover the same bytes as the memory that the message names.
void nameElement(Finding &finding, const Program &program);

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_ELEMENTNAMES_H
