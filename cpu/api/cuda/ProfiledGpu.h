// Gives the profiler the registers and the occupancy that a kernel would have
// on an NVIDIA GPU.

#ifndef GANTRY_CPU_API_CUDA_PROFILEDGPU_H
#define GANTRY_CPU_API_CUDA_PROFILEDGPU_H

#include "cpu/abi/Program.h"
#include "cpu/compiler/ptx/syntax/Cubin.h"

namespace gantry::cpu::cuda {

/// Does nothing for a program that is not profiled. A kernel that is not in
/// `ofCubin` gets its registers from ptxas.
void describeGpuToProfile(const Program &program,
                          const ptx::ResourcesByKernel &ofCubin);

} // namespace gantry::cpu::cuda

#endif // GANTRY_CPU_API_CUDA_PROFILEDGPU_H
