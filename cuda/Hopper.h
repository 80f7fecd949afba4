// The driver calls for clusters, cooperative launches and tensor maps. An old
// driver lacks them, which is an error only for a program that needs them.

#ifndef GANTRY_CUDA_HOPPER_H
#define GANTRY_CUDA_HOPPER_H

#include "cuda/Contexts.h"

namespace gantry::cuda {

/// Fills in which of the three the device has.
void describeAbilities(const CudaApi &api, CUdevice device,
                       gpu::DeviceInfo &info);

void launchGrouped(const CudaApi &api, const Contexts &contexts, int ordinal,
                   CUfunction function, const gpu::Launch &launch,
                   CUstream stream);

// The rest need the device's context, and are as in gpu::Driver.

gpu::Dim3 clusterOf(const CudaApi &api, CUfunction function);
void encodeTiled(const CudaApi &api, const gpu::TensorMap &map,
                 CUtensorMap *place);

} // namespace gantry::cuda

#endif // GANTRY_CUDA_HOPPER_H
