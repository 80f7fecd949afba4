// Merges overlapping registrations into pins.

#include "runtime/gpu/HostRegistry.h"

#include "runtime/gpu/Requests.h"
#include "runtime/support/AddressSpace.h"

#include <algorithm>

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

HostRegistry::Pins::iterator HostRegistry::firstEndingAfter(char *address) {
  const auto after = pins.upper_bound(address);
  return after != pins.begin() && std::prev(after)->second > address
             ? std::prev(after)
             : after;
}

bool HostRegistry::needsRepin(HostRange range) {
  const std::lock_guard lock(mutex);
  const auto pin = firstEndingAfter(range.start);
  if (pin == pins.lower_bound(range.end()))
    return false;
  const bool isInside = pin->first <= range.start && range.end() <= pin->second;
  return !isInside || !addressTaken.contains(pin->first);
}

void HostRegistry::noteAddressTaken(HostRange range) {
  const std::lock_guard lock(mutex);
  if (const auto pin = firstEndingAfter(range.start);
      pin != pins.end() && pin->first <= range.start)
    addressTaken.insert(pin->first);
}

bool HostRegistry::isUsed(const Pins::value_type &pin) const {
  return std::any_of(
      users.begin(), users.lower_bound(pin.second),
      [&](const auto &user) { return user.second.end > pin.first; });
}

void HostRegistry::pin(int device, char *start, char *end) {
  const size_t bytes = end - start;
  try {
    driver.pin(device, start, bytes, /*readOnly=*/false);
  } catch (const DriverError &error) {
    if (error.failure == Failure::AlreadyRegistered)
      return; // By someone else, so it is not ours to undo.
    const bool isConstant =
        readableBytes(start) >= bytes && writableBytes(start) < bytes;
    if (error.failure == Failure::Fault || !isConstant)
      throw;
    driver.pin(device, start, bytes, /*readOnly=*/true);
  }
  pins.emplace(start, end);
}

HostRegistry::Pins::iterator HostRegistry::unpin(int device,
                                                 Pins::iterator pin) {
  driver.unpin(device, pin->first);
  addressTaken.erase(pin->first);
  return pins.erase(pin);
}

void HostRegistry::pinGaps(int device, char *start, char *end) {
  while (start < end) {
    const auto next = firstEndingAfter(start);
    const bool isLast = next == pins.end() || next->first >= end;
    if (isLast || next->first > start)
      pin(device, start, isLast ? end : next->first);
    start = isLast ? end : next->second;
  }
}

/// Replaces the pins that overlap `range`. We never see free(), so they may
/// hold pages that are no longer at these addresses, or reach into memory that
/// is gone. Each run of overlapping ranges gets one pin, as a copy cannot span
/// two.
void HostRegistry::repin(int device, HostRange range) {
  char *low = range.start, *high = range.end();
  for (auto old = firstEndingAfter(range.start);
       old != pins.end() && old->first < range.end();
       old = unpin(device, old)) {
    low = std::min(low, old->first);
    high = std::max(high, old->second);
  }

  std::vector<HostRange> wanted = {range};
  for (auto &[start, user] : users) {
    if (start >= high || user.end <= low ||
        (start >= range.start && user.end <= range.end()))
      continue;
    const size_t writable = writableBytes(start);
    user.end =
        start + std::min<size_t>(user.end - start,
                                 writable ? writable : readableBytes(start));
    wanted.push_back({start, static_cast<size_t>(user.end - start)});
  }
  std::ranges::sort(wanted, {}, &HostRange::start);
  for (size_t i = 0; i < wanted.size();) {
    char *start = wanted[i].start, *end = wanted[i].end();
    for (++i; i < wanted.size() && wanted[i].start < end; ++i)
      end = std::max(end, wanted[i].end());
    pinGaps(device, start, end);
  }
}

void HostRegistry::add(int device, HostRange range) {
  if (range.bytes == 0)
    return;
  everUsed.store(true);
  // The old pins stay if work is still running or being submitted after a
  // while: it may be waiting for something that this thread has yet to do.
  std::unique_lock alone(submitting, std::defer_lock);
  if (needsRepin(range) &&
      pollFor(kRepinPatience, [&] { return alone.try_lock(); }) &&
      !tracker.waitForAll(kRepinPatience))
    alone.unlock();

  const std::lock_guard lock(mutex);
  describing(
      [&] {
        alone ? repin(device, range)
              : pinGaps(device, range.start, range.end());
      },
      "registering ", range.bytes, " bytes of host memory at ",
      static_cast<void *>(range.start));
  User &user = users[range.start];
  user = {std::max(user.end, range.end()), user.count + 1};
}

bool HostRegistry::remove(int device, void *start) {
  std::unique_lock lock(mutex);
  const auto user = users.find(static_cast<char *>(start));
  if (user == users.end())
    return false;
  char *begin = user->first, *end = user->second.end;
  if (--user->second.count == 0)
    users.erase(user);
  lock.unlock();

  // The program may free the memory as soon as this returns.
  tracker.waitForAll();
  announce(Request::Drain);
  lock.lock();
  for (auto pin = firstEndingAfter(begin);
       pin != pins.end() && pin->first < end;)
    pin = isUsed(*pin) ? std::next(pin) : unpin(device, pin);
  return true;
}

} // namespace gantry::gpu
