// Implements DriverCore's allocation, host registration, copies and memsets.

#include "cpu/api/common/DriverCore.h"
#include "cpu/exec/check/Buffers.h"
#include "runtime/support/os/AddressSpace.h"
#include "runtime/support/process/Checking.h"

#include <cstring>

namespace gantry::cpu {
namespace {

/// A copy from pageable memory up to this size is staged and returns at once.
/// A larger one waits for its turn in the stream.
constexpr size_t kMaxStagedBytes = 1 << 20;

/// Frees or unregisters the region at `start`. `isOfKind` says which regions
/// this call may release, and `noun` names such a region in the message.
template <typename IsOfKind>
void release(DriverCore &driver, void *start, IsOfKind isOfKind,
             const char *noun, Status ifUnknown) {
  driver.captures.checkUnsafeCall("freeing or unregistering memory");
  char *first = static_cast<char *>(start);
  const auto region = driver.devices.memory.find(first, 1);
  if (!region || region->start != first || !std::invoke(isOfKind, *region))
    throw ApiError(ifUnknown, start, " is not the start of ", noun);
  driver.synchronize(region->device);
  driver.devices.memory.remove(first);
}

/// Captures a copy or, with no `from`, a memset.
void captureTransfer(DriverCore &driver, const Queue &queue, const void *to,
                     const void *from, size_t bytes,
                     const std::function<void()> &work) {
  DeviceSet &devices = driver.devices;
  Command command = {from ? "a copy" : "a memset",
                     [=, &devices](const std::shared_ptr<Queue> &on) {
                       devices.transfer(on, to, from, bytes, work);
                     }};
  command.uses(devices.memory, to);
  command.uses(devices.memory, from);
  driver.captures.add(queue, std::move(command));
}

/// Throws if a transfer that no region holds is of freed memory or a redzone.
void refuseStray(const check::MemoryAccess &access) {
  const auto near = check::findAllocation(access.address, access.bytes);
  if (near && (near->isFreed || near->extent.kind != check::Extent::Kind::Heap))
    throw ApiError(Status::InvalidValue,
                   near->isFreed ? "use after free: " : "out of bounds: ",
                   access.describeIn(near->extent));
}

/// Whether a range is pageable host memory, which the device does not know. Any
/// other range must lie within one region.
bool isPageable(Memory &memory, const void *start, size_t bytes,
                bool isWritten) {
  const char *first = static_cast<const char *>(start);
  require(start, Status::InvalidValue, "an address is null");
  const auto region = memory.find(first, bytes);
  if (!region) {
    if (isChecking())
      refuseStray({isWritten ? check::Access::Write : check::Access::Read,
                   first, bytes});
    return true;
  }
  require(region->holds(first, bytes), Status::InvalidValue, "the ", bytes,
          " bytes at ", start, " are only partly inside ",
          region->isRegistered() ? "a registered range" : "an allocation",
          " of ", region->bytes, " bytes");
  require(!isWritten || region->kind != Memory::Kind::RegisteredReadOnly,
          Status::InvalidValue, start, " is read-only");
  return false;
}

template <typename T>
void fillWith(DriverCore &driver, const std::shared_ptr<Queue> &queue, void *to,
              T value, size_t count) {
  if (count == 0)
    return;
  require(reinterpret_cast<uintptr_t>(to) % sizeof(T) == 0,
          Status::InvalidValue, to, " is not aligned to ", sizeof(T), " bytes");
  require(
      count <= SIZE_MAX / sizeof(T) &&
          (!isPageable(driver.devices.memory, to, count * sizeof(T), true) ||
           driver.isInGlobal(static_cast<char *>(to), count * sizeof(T))),
      Status::InvalidValue, to, " is neither device memory nor registered");
  const auto work = [=] { std::fill_n(static_cast<T *>(to), count, value); };
  if (driver.captures.intercepts(*queue))
    captureTransfer(driver, *queue, to, nullptr, count * sizeof(T), work);
  else
    driver.devices.transfer(queue, to, nullptr, count * sizeof(T), work);
}

} // namespace

void *DriverCore::allocate(int device, size_t bytes, Memory::Kind kind) {
  captures.checkUnsafeCall("allocating memory");
  require(bytes != 0, Status::InvalidValue, "the size is zero");
  void *start = devices.memory.allocate(device, bytes, kind);
  require(start, Status::OutOfMemory, "there is no room for ", bytes, " bytes");
  return start;
}

void DriverCore::free(void *start) {
  release(*this, start, &Memory::Region::isOnDevice, "an allocation",
          Status::InvalidValue);
}

void DriverCore::freePinned(void *start) {
  release(
      *this, start,
      [](const Memory::Region &each) {
        return each.kind == Memory::Kind::Pinned;
      },
      "a pinned allocation", Status::InvalidValue);
}

void DriverCore::registerHost(int device, void *start, size_t bytes,
                              std::optional<bool> readOnly) {
  captures.checkUnsafeCall("registering memory");
  require(bytes != 0, Status::InvalidValue, "the size is zero");
  size_t usable = readOnly == true ? 0 : writableBytes(start);
  const bool isReadOnly = readOnly.value_or(usable < bytes);
  if (isReadOnly)
    usable = readableBytes(start);
  require(usable >= bytes, Status::InvalidValue, "only ", usable, " of the ",
          bytes, " bytes are ", isReadOnly ? "readable" : "writable");
  require(devices.memory.addHostRange(device, static_cast<char *>(start), bytes,
                                      isReadOnly
                                          ? Memory::Kind::RegisteredReadOnly
                                          : Memory::Kind::Registered),
          Status::AlreadyRegistered,
          "the range overlaps one that the device knows");
}

void DriverCore::unregisterHost(void *start) {
  release(*this, start, &Memory::Region::isRegistered, "a registered range",
          Status::NotRegistered);
}

void DriverCore::copy(const std::shared_ptr<Queue> &queue, void *to,
                      const void *from, size_t bytes) {
  if (bytes == 0)
    return;
  const bool toPageable = isPageable(devices.memory, to, bytes, true);
  const bool fromPageable = isPageable(devices.memory, from, bytes, false);
  const auto work = [=] { std::memmove(to, from, bytes); };
  // A graph keeps the addresses, so it reaches pageable memory at each replay.
  if (captures.intercepts(*queue))
    return captureTransfer(*this, *queue, to, from, bytes, work);

  // Either way the call is done with pageable memory when it returns.
  if (fromPageable && !toPageable && bytes <= kMaxStagedBytes) {
    devices.transfer(
        queue, to, from, bytes,
        [to, staged = std::string(static_cast<const char *>(from), bytes)] {
          std::ranges::copy(staged, static_cast<char *>(to));
        });
    return;
  }
  const Position done = devices.transfer(queue, to, from, bytes, work);
  if (toPageable || fromPageable)
    waitFor(queue->device, done);
}

void DriverCore::fill(const std::shared_ptr<Queue> &queue, void *to,
                      uint8_t value, size_t count) {
  fillWith(*this, queue, to, value, count);
}

void DriverCore::fill(const std::shared_ptr<Queue> &queue, void *to,
                      uint16_t value, size_t count) {
  fillWith(*this, queue, to, value, count);
}

void DriverCore::fill(const std::shared_ptr<Queue> &queue, void *to,
                      uint32_t value, size_t count) {
  fillWith(*this, queue, to, value, count);
}

} // namespace gantry::cpu
