// Merges overlapping registrations into pins.

#include "runtime/gpu/HostRegistry.h"

#include "runtime/support/AddressSpace.h"

namespace gantry::gpu {
namespace {

/// How long a repeated registration waits for kernels that may use the range.
constexpr std::chrono::seconds kRepinPatience(1);

} // namespace

HostRange extentOf(int64_t rank, const void *descriptor, int64_t elementBytes) {
  struct Header {
    char *allocated, *aligned;
    int64_t offset;
  };
  if (!descriptor || rank < 0 || elementBytes <= 0)
    fail("cannot register a memref with descriptor ", descriptor, ", rank ",
         rank, " and elements of ", elementBytes, " bytes");
  const auto *header = static_cast<const Header *>(descriptor);
  const auto *sizes = reinterpret_cast<const int64_t *>(header + 1);
  const int64_t *strides = sizes + rank;
  int64_t lowest = header->offset, highest = header->offset;
  for (int64_t i = 0; i < rank; ++i) {
    if (sizes[i] <= 0)
      return {nullptr, 0};
    (strides[i] < 0 ? lowest : highest) += (sizes[i] - 1) * strides[i];
  }
  return {header->aligned + lowest * elementBytes,
          static_cast<size_t>((highest - lowest + 1) * elementBytes)};
}

/// False if someone else has registered the range; it is not ours to undo.
bool HostRegistry::pin(int device, char *start, char *end) {
  const size_t bytes = end - start;
  try {
    driver.pin(device, start, bytes, /*readOnly=*/false);
  } catch (const DriverError &error) {
    if (error.failure == Failure::AlreadyRegistered)
      return false;
    const bool isConstant =
        readableBytes(start) >= bytes && writableBytes(start) < bytes;
    if (error.failure == Failure::Fault || !isConstant)
      throw;
    driver.pin(device, start, bytes, /*readOnly=*/true);
  }
  return true;
}

/// Replaces the pins in [first, last) by one that also covers `range`. We never
/// see free(), so the old pins may hold pages that are no longer at these
/// addresses, and may reach into memory that is gone.
void HostRegistry::repin(int device, HostRange range, Pins::iterator first,
                         Pins::iterator last) {
  char *start = range.start;
  Pin merged = {range.start + range.bytes, {}};
  while (first != last) {
    driver.unpin(device, first->first);
    start = std::min(start, first->first);
    merged.end = std::max(merged.end, first->second.end);
    merged.users.merge(first->second.users);
    first = pins.erase(first);
  }
  ++merged.users[range.start];

  const size_t bytes = merged.end - start;
  if (bytes > range.bytes && writableBytes(start) < bytes &&
      (readableBytes(start) < bytes || writableBytes(range.start) != 0)) {
    start = range.start;
    merged = {range.start + range.bytes, {{range.start, 1}}};
  }
  if (pin(device, start, merged.end))
    pins.emplace(start, std::move(merged));
}

HostRegistry::Pins::iterator HostRegistry::firstEndingAfter(char *address) {
  const auto after = pins.upper_bound(address);
  return after != pins.begin() && std::prev(after)->second.end > address
             ? std::prev(after)
             : after;
}

void HostRegistry::add(int device, HostRange range) {
  if (range.bytes == 0)
    return;
  char *end = range.start + range.bytes;
  const std::lock_guard lock(mutex);
  const auto first = firstEndingAfter(range.start);
  const auto last = pins.lower_bound(end);

  if (first != last) {
    const bool covered =
        first->first <= range.start && end <= first->second.end;
    // The lock keeps out the launch that a kernel may be waiting for.
    if (covered && !tracker.waitForAll(kRepinPatience)) {
      ++first->second.users[range.start];
      return;
    }
    tracker.waitForAll();
  }
  describing([&] { repin(device, range, first, last); }, "registering ",
             range.bytes, " bytes of host memory at ",
             static_cast<void *>(range.start));
}

bool HostRegistry::dropUser(char *start) {
  const std::lock_guard lock(mutex);
  const auto holder = firstEndingAfter(start);
  if (holder == pins.end() || !holder->second.users.contains(start))
    return false;
  if (--holder->second.users[start] == 0)
    holder->second.users.erase(start);
  return true;
}

bool HostRegistry::remove(int device, void *start) {
  char *address = static_cast<char *>(start);
  if (!dropUser(address))
    return false;
  // The program may free the memory as soon as this returns.
  tracker.waitForAll();
  const std::lock_guard lock(mutex);
  if (const auto holder = firstEndingAfter(address);
      holder != pins.end() && holder->first <= address &&
      holder->second.users.empty()) {
    driver.unpin(device, holder->first);
    pins.erase(holder);
  }
  return true;
}

} // namespace gantry::gpu
