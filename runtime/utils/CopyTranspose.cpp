// Copy kernels for a source and a target that are adjacent along different
// axes.

#include "runtime/utils/CopyKernels.h"

namespace gantry {

CopyKernel transposeKernel(const Plane &) { return nullptr; }

} // namespace gantry
