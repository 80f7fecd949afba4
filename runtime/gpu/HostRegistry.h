// The host memory that the program has registered.

#ifndef GANTRY_RUNTIME_GPU_HOSTREGISTRY_H
#define GANTRY_RUNTIME_GPU_HOSTREGISTRY_H

#include "runtime/gpu/WorkTracker.h"

#include <map>
#include <shared_mutex>

namespace gantry::gpu {

struct HostRange {
  char *start;
  size_t bytes;
};

/// The smallest range that holds every element of a memref, whatever its
/// strides. It is empty if there is no element.
HostRange extentOf(int64_t rank, const void *descriptor, int64_t elementBytes);

/// The driver refuses a range that overlaps a registered one, but programs
/// register twice, register views, and free without unregistering. So ranges
/// that overlap share one pin, which lasts until all are unregistered.
/// Thread-safe.
class HostRegistry {
public:
  HostRegistry(Driver &driver, WorkTracker &tracker)
      : driver(driver), tracker(tracker) {}

  void add(int device, HostRange range);

  /// False if nothing was registered at `start`.
  bool remove(int device, void *start);

  /// Hold this while submitting work, so that it cannot start while a range
  /// that it uses is between two pins.
  std::shared_lock<std::shared_mutex> keepPinned() {
    return std::shared_lock(mutex);
  }

private:
  struct Pin {
    char *end;
    /// How often each start address has been registered.
    std::map<void *, size_t> users;
  };
  using Pins = std::map<char *, Pin>;

  Pins::iterator firstEndingAfter(char *address);
  bool dropUser(char *start);
  bool pin(int device, char *start, char *end);
  void repin(int device, HostRange range, Pins::iterator first,
             Pins::iterator last);

  Driver &driver;
  WorkTracker &tracker;
  std::shared_mutex mutex;
  Pins pins;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_HOSTREGISTRY_H
