// Shows the wrapper's calls in Nsight, as NVTX ranges.

#ifndef GANTRY_CUDA_NVTX_H
#define GANTRY_CUDA_NVTX_H

namespace gantry::cuda {

/// Does nothing unless a tool has asked for ranges.
void attachNvtx();

} // namespace gantry::cuda

#endif // GANTRY_CUDA_NVTX_H
