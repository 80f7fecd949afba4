// Knows whether the work that was pending at some moment has finished.

#ifndef GANTRY_RUNTIME_GPU_WORKTRACKER_H
#define GANTRY_RUNTIME_GPU_WORKTRACKER_H

#include "runtime/gpu/Driver.h"
#include "runtime/gpu/Handles.h"

#include <chrono>
#include <deque>
#include <mutex>
#include <thread>

namespace gantry::gpu {

/// Stands for all the work, on every stream of every device, that was pending
/// when it was made. A later epoch includes an earlier one.
using Epoch = uint64_t;

/// Thread-safe. Work that the program has waited for costs no driver call here.
class WorkTracker {
public:
  explicit WorkTracker(Driver &driver);

  Stream &foreignStreams(int device) { return foreign[device]; }

  /// Call after the driver has taken an operation.
  Ticket noteSubmitted(Stream &stream) {
    const Ticket ticket = ++stream.submitted;
    if (!stream.listed.load())
      list(stream);
    return ticket;
  }

  /// Asks the driver, and remembers a yes.
  bool isIdle(StreamRef stream);
  void synchronize(StreamRef stream);

  /// Makes no driver call.
  Epoch mark();

  /// A foreign stream may be gone by the time it would be asked about, so work
  /// on one is known to be over only when this has waited for its device.
  void waitForForeignStreams();

  /// The latest epoch known to be over. Only poll asks the driver.
  Epoch passed();
  Epoch poll();

  bool isAllIdle() {
    const Epoch now = mark();
    waitForForeignStreams();
    return poll() >= now;
  }

  /// Waits for all pending work.
  void waitForAll();

  /// The same, but gives up and returns false after `patience`: the work may be
  /// a kernel that waits for something the program has yet to do.
  bool waitForAll(std::chrono::milliseconds patience);

private:
  struct Fence {
    Stream *stream;
    Ticket ticket;
  };

  void list(Stream &stream);
  bool pollFence(const Fence &fence);
  template <typename Reached>
  Epoch advance(Reached reached);

  Driver &driver;
  std::deque<Stream> foreign;

  std::mutex mutex;
  /// Streams with operations that no fence covers.
  std::vector<Stream *> unfenced;
  /// Epoch n is the first n fences ever made, of which these are not yet past.
  std::deque<Fence> fences;
  Epoch fencesPassed = 0;
};

/// Asks `isDone` until it says yes, for at most `patience`.
template <typename IsDone>
bool pollFor(std::chrono::milliseconds patience, IsDone isDone) {
  const auto start = std::chrono::steady_clock::now();
  while (!isDone()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > patience)
      return false;
    // The shortest sleep is longer than a small kernel.
    if (waited < std::chrono::microseconds(100))
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(std::chrono::microseconds(20));
  }
  return true;
}

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_WORKTRACKER_H
