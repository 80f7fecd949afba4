// The functions that only the CUDA wrapper has.

#include "gantry/gpu.h"

#include "runtime/gpu/Describe.h"

const char *gantryCudaDescribe() { return gantry::gpu::describeDriver(); }
