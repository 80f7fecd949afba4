// What the core knows about each stream and event. These are never freed.

#ifndef GANTRY_RUNTIME_GPU_HANDLES_H
#define GANTRY_RUNTIME_GPU_HANDLES_H

#include <array>
#include <atomic>
#include <cstdint>

namespace gantry::gpu {

/// Numbers the operations of one stream, from 1.
using Ticket = uint64_t;

struct Handle {
  enum class Kind { Stream, ForeignStreams, Event };

  Handle(Kind kind, int device, void *native)
      : kind(kind), device(device), native(native) {}

  const Kind kind;
  const int device;
  /// The driver's handle, which is also the one the program holds.
  void *const native;
  /// In a pool. A second destroy finds this set and does nothing.
  std::atomic<bool> released = false;
};

/// One of our streams, or all the streams of a device that the host made
/// itself, the null stream included.
struct Stream : Handle {
  using Handle::Handle;

  bool isForeign() const { return kind == Kind::ForeignStreams; }
  bool hasFinished(Ticket ticket) const { return completed.load() >= ticket; }
  bool isKnownIdle() const { return hasFinished(submitted.load()); }

  void noteFinished(Ticket ticket) {
    Ticket known = completed.load();
    while (known < ticket && !completed.compare_exchange_weak(known, ticket)) {
    }
  }

  /// Raised after the driver has taken an operation, so a wait that begins
  /// after reading it covers all that it counts.
  std::atomic<Ticket> submitted = 0;
  /// Operations up to this one are known to have finished.
  std::atomic<Ticket> completed = 0;
  /// The last kernel, or wait for one.
  std::atomic<Ticket> lastKernel = 0;
  /// The last kernel that may write memory which the host can read.
  std::atomic<Ticket> lastHostKernel = 0;
  /// The last operation that the program has captured in an event.
  std::atomic<Ticket> lastCaptured = 0;
  /// No launch, copy or memset since the program got it.
  std::atomic<bool> fresh = false;

  /// The latest launches, by ticket modulo the size, to name after a fault.
  struct RecentKernel {
    std::atomic<const char *> name;
    std::atomic<Ticket> ticket;
  };
  std::array<RecentKernel, 4> recent = {};

  /// These belong to WorkTracker.
  std::atomic<bool> listed = false;
  void *marker = nullptr;
  Ticket markerTicket = 0;
};

/// A stream as the program named it.
struct StreamRef {
  Stream &state;
  void *native;
};

struct Event : Handle {
  using Handle::Handle;

  /// Where it was last recorded, by this owner or an earlier one.
  std::atomic<Stream *> source = nullptr;
  std::atomic<Ticket> ticket = 0;
  std::atomic<Ticket> lastKernel = 0;
  /// Recorded since the program got it.
  std::atomic<bool> recorded = false;
  /// Recorded in its place, where the driver could not record this one.
  std::atomic<Event *> standIn = nullptr;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_HANDLES_H
