// Instruments a module in the SIMT form (see simt/Form.h) for a checked run, as
// a sanitizer's compiler pass does.

#ifndef GANTRY_CPU_COMPILER_INSTRUMENT_INSTRUMENT_H
#define GANTRY_CPU_COMPILER_INSTRUMENT_INSTRUMENT_H

#include "cpu/abi/Program.h"
#include "cpu/compiler/simt/Form.h"

namespace gantry::cpu::check {

/// Inserts the calls of the checks, and gives the program its ModuleInfo. Call
/// it straight after the front end.
void instrument(simt::Form &form, Program &program);

/// Records a static workgroup buffer, and returns its offset in a checked run,
/// which keeps the buffers far apart. `offset` is the unchecked one.
size_t relocateSharedBuffer(ModuleInfo &moduleInfo, std::string_view name,
                            size_t offset, size_t bytes);

/// Tells the checks where the program's globals are. Call it once the program
/// is linked.
void finishInstrumentation(Program &program);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_COMPILER_INSTRUMENT_INSTRUMENT_H
