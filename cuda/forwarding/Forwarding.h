// A library that links Trampolines.cpp exports every function of the CUDA
// driver API. Each jumps to the function of the same name in another library,
// which is opened at the first call.

#ifndef GANTRY_CUDA_FORWARDING_FORWARDING_H
#define GANTRY_CUDA_FORWARDING_FORWARDING_H

#include "runtime/support/os/Library.h"

namespace gantry::cuda {

/// Opens the library that gets the calls, or throws an Error. The library that
/// links the trampolines defines this.
Library openForwardedDriver();

} // namespace gantry::cuda

#endif // GANTRY_CUDA_FORWARDING_FORWARDING_H
