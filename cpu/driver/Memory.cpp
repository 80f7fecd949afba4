// Allocation, host registration, copies and memsets.

#include "cpu/driver/Driver.h"
#include "runtime/support/AddressSpace.h"

#include <cstring>

namespace gantry::cpu {
namespace {

/// A copy from pageable memory up to this size is staged and returns at once.
/// A larger one waits for its turn in the stream.
constexpr size_t kMaxStagedBytes = 1 << 20;

void release(Driver &driver, void *start, bool ofHost, Status ifUnknown) {
  char *first = static_cast<char *>(start);
  const auto region = driver.machine.memory.find(first, 1);
  if (!region || region->start != first || region->isHost() != ofHost)
    throw Refusal(ifUnknown, start, " is not the start of ",
                  ofHost ? "a registered range" : "an allocation");
  driver.synchronize(region->device);
  driver.machine.memory.remove(first);
}

/// Whether a range is pageable. If not, it must lie in one region.
bool isPageable(Memory &memory, const void *start, size_t bytes,
                bool isWritten) {
  const char *first = static_cast<const char *>(start);
  require(start, Status::InvalidValue, "an address is null");
  const auto region = memory.find(first, bytes);
  if (!region)
    return true;
  require(region->holds(first, bytes), Status::InvalidValue, "the ", bytes,
          " bytes at ", start, " are only partly inside ",
          region->isHost() ? "a registered range" : "an allocation", " of ",
          region->bytes, " bytes");
  require(!isWritten || region->kind != Memory::Kind::RegisteredReadOnly,
          Status::InvalidValue, start, " is read-only");
  return false;
}

template <typename T>
void fillWith(Machine &machine, const std::shared_ptr<Queue> &queue, void *to,
              T value, size_t count) {
  if (count == 0)
    return;
  require(reinterpret_cast<uintptr_t>(to) % sizeof(T) == 0,
          Status::InvalidValue, to, " is not aligned to ", sizeof(T), " bytes");
  require(count <= SIZE_MAX / sizeof(T) &&
              !isPageable(machine.memory, to, count * sizeof(T), true),
          Status::InvalidValue, to, " is neither device memory nor registered");
  machine.transfer(queue, to, nullptr, count * sizeof(T),
                   [=] { std::fill_n(static_cast<T *>(to), count, value); });
}

} // namespace

void *Driver::allocate(int device, size_t bytes, Memory::Kind kind) {
  require(bytes != 0, Status::InvalidValue, "the size is zero");
  void *start = machine.memory.allocate(device, bytes, kind);
  require(start, Status::OutOfMemory, "there is no room for ", bytes, " bytes");
  return start;
}

void Driver::free(void *start) {
  release(*this, start, false, Status::InvalidValue);
}

void Driver::registerHost(int device, void *start, size_t bytes,
                          bool readOnly) {
  require(bytes != 0, Status::InvalidValue, "the size is zero");
  const size_t usable = readOnly ? readableBytes(start) : writableBytes(start);
  require(usable >= bytes, Status::InvalidValue, "only ", usable, " of the ",
          bytes, " bytes are ", readOnly ? "readable" : "writable");
  require(machine.memory.addHostRange(device, static_cast<char *>(start), bytes,
                                      readOnly
                                          ? Memory::Kind::RegisteredReadOnly
                                          : Memory::Kind::Registered),
          Status::AlreadyRegistered,
          "the range overlaps one that the device knows");
}

void Driver::unregisterHost(void *start) {
  release(*this, start, true, Status::NotRegistered);
}

void Driver::copy(const std::shared_ptr<Queue> &queue, void *to,
                  const void *from, size_t bytes) {
  if (bytes == 0)
    return;
  const bool toPageable = isPageable(machine.memory, to, bytes, true);
  const bool fromPageable = isPageable(machine.memory, from, bytes, false);

  // Either way the call is done with pageable memory when it returns.
  if (fromPageable && !toPageable && bytes <= kMaxStagedBytes) {
    machine.transfer(
        queue, to, from, bytes,
        [to, staged = std::string(static_cast<const char *>(from), bytes)] {
          std::ranges::copy(staged, static_cast<char *>(to));
        });
    return;
  }
  const Position done = machine.transfer(
      queue, to, from, bytes, [=] { std::memmove(to, from, bytes); });
  if (toPageable || fromPageable)
    waitFor(queue->device, done);
}

void Driver::fill(const std::shared_ptr<Queue> &queue, void *to, uint16_t value,
                  size_t count) {
  fillWith(machine, queue, to, value, count);
}

void Driver::fill(const std::shared_ptr<Queue> &queue, void *to, uint32_t value,
                  size_t count) {
  fillWith(machine, queue, to, value, count);
}

} // namespace gantry::cpu
