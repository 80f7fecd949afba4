// Makes each thread of a profiled module write the trace that cpu/abi/Probes.h
// describes.

#ifndef GANTRY_CPU_COMPILER_INSTRUMENT_TRACING_H
#define GANTRY_CPU_COMPILER_INSTRUMENT_TRACING_H

#include "cpu/abi/Probes.h"
#include "cpu/compiler/simt/Form.h"

namespace gantry::cpu::profile {

/// Replaces the front end's probes by code that writes the trace, and returns
/// the table that describes them. In a checked run it must come before the
/// checks are added.
ProbeTable addTracing(simt::Form &form);

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_COMPILER_INSTRUMENT_TRACING_H
