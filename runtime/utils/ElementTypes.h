// The element types that entry points are named after.

#ifndef GANTRY_RUNTIME_UTILS_ELEMENTTYPES_H
#define GANTRY_RUNTIME_UTILS_ELEMENTTYPES_H

#include "runtime/utils/SmallFloat.h"

#include <complex>

namespace gantry::element {
using F64 = double;
using F32 = float;
using F16 = Half;
using BF16 = Bfloat;
using I64 = int64_t;
using I32 = int32_t;
using I16 = int16_t;
using I8 = int8_t;
using C64 = std::complex<double>;
using C32 = std::complex<float>;
using Ind = uint64_t;
} // namespace gantry::element

/// Applies X to the name of each type above that a sparse tensor can hold.
#define GANTRY_VALUE_TYPES(X)                                                  \
  X(F64) X(F32) X(F16) X(BF16) X(I64) X(I32) X(I16) X(I8) X(C64) X(C32)

/// Applies X to the name of each type above.
#define GANTRY_ELEMENT_TYPES(X) GANTRY_VALUE_TYPES(X) X(Ind)

#endif // GANTRY_RUNTIME_UTILS_ELEMENTTYPES_H
