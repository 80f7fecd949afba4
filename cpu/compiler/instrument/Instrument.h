// Adds the checks to a module in the SIMT form.

#ifndef GANTRY_CPU_COMPILER_INSTRUMENT_INSTRUMENT_H
#define GANTRY_CPU_COMPILER_INSTRUMENT_INSTRUMENT_H

#include "cpu/abi/Program.h"
#include "cpu/compiler/simt/Form.h"

namespace gantry::cpu::check {

/// Call it straight after the front end. Gives the program its ModuleInfo.
void instrument(simt::Form &form, Program &program);

/// The offset that a checked run gives to a static workgroup buffer.
size_t relocateSharedBuffer(ModuleInfo &moduleInfo, std::string_view name,
                            size_t offset, size_t bytes);

/// Call it once the program is linked.
void finishInstrumentation(Program &program);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_COMPILER_INSTRUMENT_INSTRUMENT_H
