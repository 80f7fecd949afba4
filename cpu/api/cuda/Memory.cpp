// Implements CUDA's calls for allocation and host registration, and its
// questions about addresses.

#include "cpu/api/cuda/DriverApi.h"

namespace gantry::cpu::cuda {
namespace {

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
  driver().free(asPointer(address));
  return CUDA_SUCCESS;
}

CUresult cuMemHostAllocBody(void **address, size_t bytes, unsigned flags) {
  require((flags & ~(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP |
                     CU_MEMHOSTALLOC_WRITECOMBINED)) == 0,
          CUDA_ERROR_INVALID_VALUE, "unknown flags ", flags);
  void *&result = output(address);
  result = driver().allocate(currentDevice(), bytes, Memory::Kind::Pinned);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocHostBody(void **address, size_t bytes) {
  return cuMemHostAllocBody(address, bytes, 0);
}

CUresult cuMemFreeHostBody(void *address) {
  driver().freePinned(address);
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfoBody(size_t *freeBytes, size_t *totalBytes) {
  Memory &memory = driver().devices.memory;
  output(freeBytes) = memory.freeBytes(currentDevice());
  output(totalBytes) = memory.capacity;
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributeBody(void *data, CUpointer_attribute attribute,
                                   CUdeviceptr address) {
  const auto region =
      driver().devices.memory.find(static_cast<char *>(asPointer(address)), 1);
  if (!region)
    throw ApiError(CUDA_ERROR_INVALID_VALUE, asPointer(address),
                   " is neither allocated nor registered");
  const auto give = [&]<typename T>(T value) {
    output(static_cast<T *>(data)) = value;
    return CUDA_SUCCESS;
  };
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT:
    return give(contextOf(region->device));
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
    return give(unsigned{region->isOnDevice() ? CU_MEMORYTYPE_DEVICE
                                              : CU_MEMORYTYPE_HOST});
  case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
    currentDevice();
    return give(address);
  case CU_POINTER_ATTRIBUTE_HOST_POINTER:
    require(region->kind != Memory::Kind::Device, CUDA_ERROR_INVALID_VALUE,
            "the host cannot reach device memory");
    return give(asPointer(address));
  case CU_POINTER_ATTRIBUTE_IS_MANAGED:
    return give(unsigned{region->kind == Memory::Kind::Managed});
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
    return give(region->device);
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
    return give(reinterpret_cast<CUdeviceptr>(region->start));
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
    return give(region->bytes);
  default:
    throw ApiError(CUDA_ERROR_NOT_SUPPORTED,
                   "the CPU device has no pointer attribute ",
                   static_cast<int>(attribute));
  }
}

CUresult cuMemHostRegisterBody(void *start, size_t bytes, unsigned flags) {
  const auto known =
      driver().devices.memory.find(static_cast<char *>(start), bytes);
  require(!known || known->isRegistered(), CUDA_ERROR_INVALID_VALUE,
          "the range overlaps memory that the driver allocated");
  driver().registerHost(currentDevice(), start, bytes,
                        (flags & CU_MEMHOSTREGISTER_READ_ONLY) != 0);
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregisterBody(void *start) {
  currentDevice();
  driver().unregisterHost(start);
  return CUDA_SUCCESS;
}

/// An address that the driver does not know is no error here, and gives zeros.
CUresult cuPointerGetAttributesBody(unsigned count,
                                    CUpointer_attribute *attributes,
                                    void **data, CUdeviceptr address) {
  require(count == 0 || (attributes && data), CUDA_ERROR_INVALID_VALUE,
          "the attributes or their places are null");
  const auto region =
      driver().devices.memory.find(static_cast<char *>(asPointer(address)), 1);
  for (unsigned i = 0; i < count; ++i) {
    const CUpointer_attribute attribute = attributes[i];
    if (region && (attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER ||
                   region->kind != Memory::Kind::Device))
      cuPointerGetAttributeBody(data[i], attribute, address);
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      output(static_cast<int *>(data[i])) = CU_DEVICE_INVALID;
    else if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ||
             attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
      output(static_cast<unsigned *>(data[i])) = 0;
    else if (attribute <= CU_POINTER_ATTRIBUTE_HOST_POINTER ||
             attribute == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR ||
             attribute == CU_POINTER_ATTRIBUTE_RANGE_SIZE)
      output(static_cast<uint64_t *>(data[i])) = 0;
    else
      throw ApiError(CUDA_ERROR_NOT_SUPPORTED,
                     "the CPU device has no pointer attribute ",
                     static_cast<int>(attribute));
  }
  return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRangeBody(CUdeviceptr *start, size_t *bytes,
                                  CUdeviceptr address) {
  currentDevice();
  const auto region =
      driver().devices.memory.find(static_cast<char *>(asPointer(address)), 1);
  if (!region)
    return CUDA_ERROR_NOT_FOUND;
  if (start)
    *start = reinterpret_cast<CUdeviceptr>(region->start);
  if (bytes)
    *bytes = region->bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointerBody(CUdeviceptr *address, void *host,
                                       unsigned flags) {
  const auto region =
      driver().devices.memory.find(static_cast<char *>(host), 1);
  require(flags == 0 && region && !region->isOnDevice(),
          CUDA_ERROR_INVALID_VALUE, host, " is neither pinned nor registered");
  output(address) = reinterpret_cast<CUdeviceptr>(host);
  return CUDA_SUCCESS;
}

/// The allocation is made at once, and the free waits for the device. Both keep
/// the stream's order.
CUresult cuMemAllocAsyncBody(CUdeviceptr *address, size_t bytes,
                             CUstream stream) {
  const int device = usableQueueOf(stream)->device;
  output(address) =
      bytes == 0 ? 0
                 : reinterpret_cast<CUdeviceptr>(
                       driver().allocate(device, bytes, Memory::Kind::Device));
  return CUDA_SUCCESS;
}

CUresult cuMemFreeAsyncBody(CUdeviceptr address, CUstream stream) {
  usableQueueOf(stream);
  return address ? cuMemFreeBody(address) : CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
