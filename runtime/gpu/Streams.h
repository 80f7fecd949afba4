// The streams and events that the program sees, and their pools.

#ifndef GANTRY_RUNTIME_GPU_STREAMS_H
#define GANTRY_RUNTIME_GPU_STREAMS_H

#include "runtime/gpu/InsertOnlyTable.h"
#include "runtime/gpu/Pool.h"
#include "runtime/gpu/WorkTracker.h"

namespace gantry::gpu {

/// MLIR passes streams where events belong, destroys them twice and uses them
/// afterwards. All of that works, because a stream is never really destroyed
/// and the side table tells it from an event. docs/cuda.md has the list.
///
/// Handles that are not in the table are the host's own: they go straight to
/// the driver, as belonging to the calling thread's device.
class Streams {
public:
  /// One thread's part. Only that thread may pass it in.
  struct Local {
    explicit Local(int deviceCount)
        : streams(deviceCount), events(deviceCount) {}

    /// The default device, as last set or asked for.
    int device = 0;
    /// The last one it created, which most calls name.
    Stream *latest = nullptr;
    std::vector<Pool<Stream>::List> streams;
    std::vector<Pool<Event>::List> events;
  };

  Streams(Driver &driver, WorkTracker &tracker);

  /// Shares what an ending thread holds.
  void retire(Local &local);

  int defaultDevice(Local &local) {
    if (driver.traits.hasThreadDevice)
      local.device = driver.threadDevice();
    return local.device;
  }

  StreamRef resolve(Local &local, void *stream) {
    if (local.latest && local.latest->native == stream)
      return {*local.latest, stream};
    Handle *handle = find(stream);
    if (!handle)
      return {tracker.foreignStreams(defaultDevice(local)), stream};
    if (handle->kind == Handle::Kind::Event)
      refuseEvent(stream);
    return {static_cast<Stream &>(*handle), stream};
  }

  /// For the argument of an allocation or a free, which may be any token. It
  /// asks the driver nothing.
  StreamRef resolveLoosely(Local &local, void *token) {
    const Handle *handle = find(token);
    if (handle && handle->kind != Handle::Kind::Event)
      return resolve(local, token);
    return {tracker.foreignStreams(local.device), handle ? nullptr : token};
  }

  /// The stream is idle, so it adds no dependency.
  void *createStream(Local &local);
  void destroyStream(Local &local, void *stream);
  void waitForEvent(Local &local, StreamRef waiter, void *event);

  void *createEvent(Local &local);
  void destroyEvent(Local &local, void *event);
  void recordEvent(Local &local, void *event, void *stream);
  void synchronizeEvent(Local &local, void *event);

  /// Events for the core's own use.
  Event &takeEvent(Local &local, int device);
  void giveEvent(Local &local, Event &event);
  /// Replaces the event, if need be, by one that can be recorded now.
  void renew(Local &local, Event *&event);
  void record(Event &event, StreamRef stream);
  void wait(StreamRef stream, Event &event);

  /// How many streams, or events, are out of their pools.
  size_t countHeld(Handle::Kind kind);

  /// The kernels that are not known to have finished, the latest few of each
  /// stream, without repeats.
  std::vector<std::string_view> unfinishedKernels();

private:
  Handle *find(void *native) const {
    return table.find(reinterpret_cast<size_t>(native),
                      [](const Handle &) { return true; });
  }

  template <typename T>
  T &enter(std::deque<T> &all, Handle::Kind kind, int device, void *native);
  void waitForStream(Local &local, StreamRef waiter, Stream &awaited);
  [[noreturn]] static void refuseEvent(void *event);
  bool isKnownRecordable(const Event &event) const;
  bool isRecordable(const Event &event);
  static Event *holderOfWork(Event &event);

  Driver &driver;
  WorkTracker &tracker;
  std::vector<Pool<Stream>> streamPools;
  std::vector<Pool<Event>> eventPools;

  std::mutex mutex;
  std::deque<Stream> allStreams;
  std::deque<Event> allEvents;
  InsertOnlyTable<Handle> table;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_STREAMS_H
