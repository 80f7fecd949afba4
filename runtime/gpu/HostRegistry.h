// The host memory that the program has registered.

#ifndef GANTRY_RUNTIME_GPU_HOSTREGISTRY_H
#define GANTRY_RUNTIME_GPU_HOSTREGISTRY_H

#include "runtime/gpu/WorkTracker.h"
#include "runtime/support/Mutex.h"

#include <map>
#include <set>

namespace gantry::gpu {

struct HostRange {
  char *start;
  size_t bytes;

  char *end() const { return start + bytes; }
};

/// The smallest range that holds every element of a memref, whatever its
/// strides. It is empty if there is no element.
HostRange extentOf(int64_t rank, const void *descriptor, int64_t elementBytes);

/// The driver refuses a range that overlaps a registered one, but programs
/// register twice, register views, and free without unregistering. So ranges
/// that overlap share a pin, which lasts until all are unregistered.
/// Thread-safe.
class HostRegistry {
public:
  HostRegistry(Driver &driver, WorkTracker &tracker)
      : driver(driver), tracker(tracker) {}

  void add(int device, HostRange range);

  /// False if nothing was registered at `start`.
  bool remove(int device, void *start);

  /// The program has the range's device address, which a new pin would change.
  /// Registering it, or a part of it, again will leave the pin as it is.
  void noteAddressTaken(HostRange range);

  /// Hold this while submitting work, so that it cannot start while a range
  /// that it uses is between two pins.
  std::shared_lock<SharedMutex> keepPinned() {
    return everUsed.load() ? std::shared_lock(submitting)
                           : std::shared_lock<SharedMutex>();
  }

private:
  /// The registrations that begin at one address.
  struct User {
    char *end;
    size_t count;
  };
  /// From start to end. They do not overlap.
  using Pins = std::map<char *, char *>;

  Pins::iterator firstEndingAfter(char *address);
  bool needsRepin(HostRange range);
  bool isUsed(const Pins::value_type &pin) const;
  void pin(int device, char *start, char *end);
  Pins::iterator unpin(int device, Pins::iterator pin);
  void pinGaps(int device, char *start, char *end);
  void repin(int device, HostRange range);

  Driver &driver;
  WorkTracker &tracker;
  std::atomic<bool> everUsed = false;
  /// Taken before `mutex`.
  SharedMutex submitting;
  std::mutex mutex;
  std::map<char *, User> users;
  Pins pins;
  /// The starts of the pins whose device address the program has.
  std::set<char *> addressTaken;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_HOSTREGISTRY_H
