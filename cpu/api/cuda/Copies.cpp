// Implements CUDA's copies and memsets. Those with no stream use the null
// stream, and wait for it.

#include "cpu/api/cuda/DriverApi.h"

namespace gantry::cpu::cuda {
namespace {

CUdeviceptr addressOf(const void *host) {
  return reinterpret_cast<CUdeviceptr>(host);
}

/// A call that names the device's side does not take pageable memory there. A
/// module's globals are the only device memory that is in no region.
CUdeviceptr onDevice(CUdeviceptr address, size_t bytes) {
  const char *start = static_cast<char *>(asPointer(address));
  require(bytes == 0 || driver().devices.memory.find(start, 1) ||
              driver().isInGlobal(start, bytes),
          CUDA_ERROR_INVALID_VALUE, "the ", bytes, " bytes at ",
          asPointer(address), " are not device memory");
  return address;
}

template <typename T>
CUresult fill(CUdeviceptr address, T value, size_t count, CUstream stream) {
  driver().fill(usableQueueOf(stream), asPointer(address), value, count);
  return CUDA_SUCCESS;
}

CUresult thenWait(CUresult) { return cuStreamSynchronizeBody(nullptr); }

} // namespace

CUresult cuMemcpyAsyncBody(CUdeviceptr target, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  // The driver looks the addresses up in the current context
  // (NVIDIA/cccl#9997).
  const std::shared_ptr<Queue> queue = usableQueueOf(stream);
  requireNoOtherContext(queue->device, CUDA_ERROR_INVALID_VALUE, "stream");
  driver().copy(queue, asPointer(target), asPointer(source), bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsyncBody(CUdeviceptr target, const void *source,
                               size_t bytes, CUstream stream) {
  return cuMemcpyAsyncBody(onDevice(target, bytes), addressOf(source), bytes,
                           stream);
}

CUresult cuMemcpyDtoHAsyncBody(void *target, CUdeviceptr source, size_t bytes,
                               CUstream stream) {
  return cuMemcpyAsyncBody(addressOf(target), onDevice(source, bytes), bytes,
                           stream);
}

CUresult cuMemcpyDtoDAsyncBody(CUdeviceptr target, CUdeviceptr source,
                               size_t bytes, CUstream stream) {
  return cuMemcpyAsyncBody(onDevice(target, bytes), onDevice(source, bytes),
                           bytes, stream);
}

CUresult cuMemcpyBody(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  return thenWait(cuMemcpyAsyncBody(target, source, bytes, nullptr));
}

CUresult cuMemcpyHtoDBody(CUdeviceptr target, const void *source,
                          size_t bytes) {
  return thenWait(cuMemcpyHtoDAsyncBody(target, source, bytes, nullptr));
}

CUresult cuMemcpyDtoHBody(void *target, CUdeviceptr source, size_t bytes) {
  return thenWait(cuMemcpyDtoHAsyncBody(target, source, bytes, nullptr));
}

CUresult cuMemcpyDtoDBody(CUdeviceptr target, CUdeviceptr source,
                          size_t bytes) {
  return thenWait(cuMemcpyDtoDAsyncBody(target, source, bytes, nullptr));
}

CUresult cuMemsetD8AsyncBody(CUdeviceptr address, unsigned char value,
                             size_t count, CUstream stream) {
  return fill(address, value, count, stream);
}

CUresult cuMemsetD16AsyncBody(CUdeviceptr address, unsigned short value,
                              size_t count, CUstream stream) {
  return fill(address, value, count, stream);
}

CUresult cuMemsetD32AsyncBody(CUdeviceptr address, unsigned value, size_t count,
                              CUstream stream) {
  return fill(address, value, count, stream);
}

CUresult cuMemsetD8Body(CUdeviceptr address, unsigned char value,
                        size_t count) {
  return thenWait(fill(address, value, count, nullptr));
}

CUresult cuMemsetD16Body(CUdeviceptr address, unsigned short value,
                         size_t count) {
  return thenWait(fill(address, value, count, nullptr));
}

CUresult cuMemsetD32Body(CUdeviceptr address, unsigned value, size_t count) {
  return thenWait(fill(address, value, count, nullptr));
}

} // namespace gantry::cpu::cuda
