// Names an element of a buffer as the source does, where the engine has said
// which buffer a kernel's access is to.

#ifndef GANTRY_CPU_DEVICE_ELEMENTNAMES_H
#define GANTRY_CPU_DEVICE_ELEMENTNAMES_H

#include "cpu/abi/Program.h"
#include "runtime/trace/Finding.h"

namespace gantry::cpu {

/// Replaces what MemoryAccess::describeIn has said of the address by, for
/// example, "%tile[8, 9] of memref<32x32xf16>". It does so only if the source's
/// buffer is known to cover the same bytes.
void nameElement(Finding &finding, const Program &program);

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_ELEMENTNAMES_H
