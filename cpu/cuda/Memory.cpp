// Allocation, host registration, copies and memsets.

#include "cpu/cuda/Front.h"
#include "runtime/support/AddressSpace.h"

#include <cstring>

namespace gantry::cpu::cuda {
namespace {

/// A copy from pageable memory up to this size is staged and returns at once.
/// A larger one waits for its turn in the stream.
constexpr size_t kMaxStagedBytes = 1 << 20;

Memory &memory() { return driver().machine.memory; }

char *asPointer(CUdeviceptr address) {
  return reinterpret_cast<char *>(address);
}

CUresult allocate(CUdeviceptr *address, size_t bytes, Memory::Kind kind) {
  const int device = currentDevice();
  require(bytes != 0, CUDA_ERROR_INVALID_VALUE, "the size is zero");
  CUdeviceptr &result = output(address);
  void *start = memory().allocate(device, bytes, kind);
  require(start, CUDA_ERROR_OUT_OF_MEMORY, "there is no room for ", bytes,
          " bytes");
  result = reinterpret_cast<CUdeviceptr>(start);
  return CUDA_SUCCESS;
}

/// Like the real driver, this first waits for the whole device.
CUresult release(char *start, bool ofHost, CUresult ifUnknown) {
  currentDevice();
  const auto region = memory().find(start, 1);
  if (!region || region->start != start || region->isHost() != ofHost)
    throw Refusal(ifUnknown, static_cast<const void *>(start),
                  " is not the start of ",
                  ofHost ? "a registered range" : "an allocation");
  synchronize(region->device);
  memory().remove(start);
  return CUDA_SUCCESS;
}

/// Whether a range is pageable. If not, it must lie in one region.
bool isPageable(const char *start, size_t bytes, bool isWritten) {
  const void *shown = start;
  require(start, CUDA_ERROR_INVALID_VALUE, "an address is null");
  const auto region = memory().find(start, bytes);
  if (!region)
    return true;
  require(region->holds(start, bytes), CUDA_ERROR_INVALID_VALUE, "the ", bytes,
          " bytes at ", shown, " are only partly inside ",
          region->isHost() ? "a registered range" : "an allocation", " of ",
          region->bytes, " bytes");
  require(!isWritten || region->kind != Memory::Kind::RegisteredReadOnly,
          CUDA_ERROR_INVALID_VALUE, shown, " is read-only");
  return false;
}

template <typename T>
CUresult fill(CUdeviceptr address, T value, size_t count, CUstream stream) {
  const std::shared_ptr<Queue> queue = currentQueueOf(stream);
  char *start = asPointer(address);
  if (count == 0)
    return CUDA_SUCCESS;
  require(address % sizeof(T) == 0, CUDA_ERROR_INVALID_VALUE,
          static_cast<const void *>(start), " is not aligned to ", sizeof(T),
          " bytes");
  require(count <= SIZE_MAX / sizeof(T) &&
              !isPageable(start, count * sizeof(T), true),
          CUDA_ERROR_INVALID_VALUE, static_cast<const void *>(start),
          " is neither device memory nor registered");
  driver().machine.transfer(
      queue, [=] { std::fill_n(reinterpret_cast<T *>(start), count, value); });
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
  return release(asPointer(address), false, CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemHostRegisterBody(void *start, size_t bytes, unsigned flags) {
  const int device = currentDevice();
  const bool readOnly = flags & CU_MEMHOSTREGISTER_READ_ONLY;
  require(bytes != 0, CUDA_ERROR_INVALID_VALUE, "the size is zero");
  const size_t usable = readOnly ? readableBytes(start) : writableBytes(start);
  require(usable >= bytes, CUDA_ERROR_INVALID_VALUE, "only ", usable,
          " of the ", bytes, " bytes are ", readOnly ? "readable" : "writable");
  require(memory().addHostRange(device, static_cast<char *>(start), bytes,
                                readOnly ? Memory::Kind::RegisteredReadOnly
                                         : Memory::Kind::Registered),
          CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
          "the range overlaps one that the device knows");
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregisterBody(void *start) {
  return release(static_cast<char *>(start), true,
                 CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

CUresult cuMemcpyAsyncBody(CUdeviceptr target, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  const std::shared_ptr<Queue> queue = currentQueueOf(stream);
  if (bytes == 0)
    return CUDA_SUCCESS;
  char *to = asPointer(target);
  const char *from = asPointer(source);
  const bool toPageable = isPageable(to, bytes, true);
  const bool fromPageable = isPageable(from, bytes, false);
  Machine &machine = driver().machine;

  // Either way the call is done with pageable memory when it returns.
  if (fromPageable && !toPageable && bytes <= kMaxStagedBytes) {
    machine.transfer(queue, [to, staged = std::vector(from, from + bytes)] {
      std::ranges::copy(staged, to);
    });
    return CUDA_SUCCESS;
  }
  const Position done =
      machine.transfer(queue, [=] { std::memmove(to, from, bytes); });
  if (toPageable || fromPageable) {
    machine.queues.waitFor(done);
    machine.flushOutput();
    requireSound(queue->device);
  }
  return CUDA_SUCCESS;
}

CUresult cuMemsetD16AsyncBody(CUdeviceptr address, unsigned short value,
                              size_t count, CUstream stream) {
  return fill(address, value, count, stream);
}

CUresult cuMemsetD32AsyncBody(CUdeviceptr address, unsigned value, size_t count,
                              CUstream stream) {
  return fill(address, value, count, stream);
}

} // namespace gantry::cpu::cuda
