// Allocation, host registration, copies and memsets.

#include "cpu/cuda/Front.h"

namespace gantry::cpu::cuda {
namespace {

void *asPointer(CUdeviceptr address) {
  return reinterpret_cast<void *>(address);
}

CUresult allocate(CUdeviceptr *address, size_t bytes, Memory::Kind kind) {
  CUdeviceptr &result = output(address);
  result = reinterpret_cast<CUdeviceptr>(
      driver().allocate(currentDevice(), bytes, kind));
  return CUDA_SUCCESS;
}

} // namespace

CUresult cuMemAllocBody(CUdeviceptr *address, size_t bytes) {
  return allocate(address, bytes, Memory::Kind::Device);
}

CUresult cuMemAllocManagedBody(CUdeviceptr *address, size_t bytes,
                               unsigned flags) {
  require(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST,
          CUDA_ERROR_INVALID_VALUE, "unknown attach flags ", flags);
  return allocate(address, bytes, Memory::Kind::Managed);
}

CUresult cuMemFreeBody(CUdeviceptr address) {
  currentDevice();
  driver().free(asPointer(address));
  return CUDA_SUCCESS;
}

CUresult cuMemHostRegisterBody(void *start, size_t bytes, unsigned flags) {
  driver().registerHost(currentDevice(), start, bytes,
                        flags & CU_MEMHOSTREGISTER_READ_ONLY);
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregisterBody(void *start) {
  currentDevice();
  driver().unregisterHost(start);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyAsyncBody(CUdeviceptr target, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  driver().copy(currentQueueOf(stream), asPointer(target), asPointer(source),
                bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD16AsyncBody(CUdeviceptr address, unsigned short value,
                              size_t count, CUstream stream) {
  driver().fill(currentQueueOf(stream), asPointer(address), value, count);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD32AsyncBody(CUdeviceptr address, unsigned value, size_t count,
                              CUstream stream) {
  driver().fill(currentQueueOf(stream), asPointer(address), value, count);
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
