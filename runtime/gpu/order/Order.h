// The one way by which the wrapper puts work on a stream, orders it or waits
// for it. All the waits that the program did not ask for are made in this
// folder.
//
// The rule is that Gantry waits wherever LLVM's wrapper does. It leaves out a
// driver call only when it has proved that the call would do nothing. It never
// guesses which memory a kernel can reach, and no timeout ends a wait.

#ifndef GANTRY_RUNTIME_GPU_ORDER_ORDER_H
#define GANTRY_RUNTIME_GPU_ORDER_ORDER_H

#include "runtime/gpu/order/HostStreams.h"
#include "runtime/gpu/order/Listener.h"
#include "runtime/gpu/order/Streams.h"
#include "runtime/gpu/order/Uploads.h"

#include <set>

namespace gantry::gpu {

/// A token is what MLIR passes as an event: one of our events, one of the
/// host's, or one of our streams. docs/ordering.md lists the wrong sequences of
/// calls that work here. Work on a stream that is being captured goes straight
/// to the driver, and is not pending. Only submitKernel, submitTransfer, pace
/// and captureOf take a stream whose identity is unconfirmed (see StreamRef).
/// Any thread may call it.
class Order {
public:
  /// The state of one thread, which only that thread may pass in.
  struct Local : Streams::Local {
    using Streams::Local::Local;

    Stream *latestHostStream = nullptr;
    Event *latestEvent = nullptr;
    /// The captured stream that the thread named last. It is cleared when the
    /// thread finds that capture over, or records an event outside one.
    const Stream *captured = nullptr;
  };
  /// Returns the device to assume for a handle that does not name one. It is
  /// called only if need be, since it may open that device.
  using DeviceSource = std::function<int()>;

  Order(Driver &driver, Devices &devices);

  /// Finds the record of the stream that a call names. `threadDevice` is a
  /// DeviceSource.
  template <typename Source>
  [[gnu::always_inline]] StreamRef
  resolve(Local &local, void *stream, Identity needed, Source threadDevice) {
    if (Stream *own = streams.find(local, stream)) [[likely]]
      return {*own, stream, streams.isCapturing(*own)};
    return resolveHostStream(local, stream, needed, threadDevice);
  }

  /// Call this when the thread ends.
  void retire(Local &local);

  // These implement the mgpuStream* and mgpuEvent* functions.

  void *createStream(Local &local, int device);
  template <typename Source>
  void destroyStream(Local &local, void *stream, Source threadDevice) {
    if (Stream *own = streams.find(local, stream)) [[likely]]
      return streams.release(local, *own);
    const StreamRef hostStream =
        resolve(local, stream, Identity::MayBeUnconfirmed, threadDevice);
    driver.destroyStream(hostStream.state.device, stream);
  }
  void synchronize(const StreamRef &stream);

  void *createEvent(Local &local, int device);
  void destroyEvent(Local &local, void *token, const DeviceSource &device);
  void recordEvent(Local &local, void *event, const StreamRef &stream);
  void waitForEvent(Local &local, const StreamRef &waiter, void *token);
  /// Like waitForEvent, but on a host's stream the wait is not pending work.
  void handOver(Local &local, const StreamRef &waiter, void *token);
  void synchronizeEvent(Local &local, void *token, const DeviceSource &device);

  /// Runs `issue`, which gives the driver kernels for the stream. `name` must
  /// last until the process ends.
  template <typename Issue>
  void submitKernel(const StreamRef &stream, const char *name, Issue issue) {
    if (stream.isCapturing) [[unlikely]]
      return submitCaptured(issue);
    if (beginUse(stream.state) && isChecking())
      warnOfUploads(name);
    uploads.endRun(stream);
    announce(&Listener::submitting, stream.native);
    issue();
    noteKernel(stream.state, noteSubmitted(stream), name);
  }

  /// Runs `issue`, which gives the driver a copy or a memset for the stream. A
  /// download is a copy from device memory to any other.
  template <typename Issue>
  void submitTransfer(const StreamRef &stream, bool isDownload, Issue issue) {
    if (stream.isCapturing) [[unlikely]]
      return submitCaptured(issue);
    Stream &state = stream.state;
    beginUse(state);
    // What a kernel has yet to compute is no upload.
    const bool isUpload =
        !isDownload || state.isAwaited(state.lastKernel.load());
    MarkerRef gate = isUpload ? uploads.gateFor(stream) : nullptr;
    announce(&Listener::submitting, stream.native);
    issue();
    const Ticket ticket = noteSubmitted(stream);
    if (isUpload)
      uploads.note(state, ticket, std::move(gate));
  }

  /// Copies to device memory, and waits for that alone.
  void uploadNow(Local &local, int device, void *to, const void *from,
                 size_t bytes);

  /// Waits for our work on the device's null stream, as a blocking copy does.
  void waitForNullStream(Local &local, int device);

  /// Waits as the driver's free does: for all pending work and, if the free
  /// names a stream of the host's, for the host's own work there too.
  void waitBeforeFree(std::optional<StreamRef> stream);

  /// Frees a block in the driver, which waits for the whole device.
  void freeInDriver(int device, void *address);

  /// Waits for other libraries' work as well as ours, on every open device.
  void waitForDevices(const char *waiter);

  /// Waits for pending work, so that its output and its faults are not lost.
  void waitAtExit();

  /// Gives a checked launch a second to finish, so that a fault is reported by
  /// the launch that caused it. That orders nothing, since the kernel may be
  /// waiting for one that is yet to be launched.
  void pace(const StreamRef &stream);

  /// Returns the driver's id of the stream's capture plus one, or zero if the
  /// stream is not being captured.
  uint64_t captureOf(const StreamRef &stream) {
    return stream.isCapturing
               ? 1 + driver.captureId(stream.state.device, stream.native)
               : 0;
  }

  /// Counts the operations that have gone into graphs. The wrapper does not see
  /// their replays.
  uint64_t capturedOperations() const { return captured.load(); }

  PendingWork pending;
  Streams streams;
  Events events;

private:
  StreamRef resolveHostStream(Local &local, void *stream, Identity needed,
                              const DeviceSource &threadDevice);

  template <typename Issue>
  void submitCaptured(Issue &issue) {
    ++captured;
    issue();
  }

  /// Orders a fresh stream after earlier uploads. Returns true if the program
  /// had not ordered one of this thread's uploads itself, and so relies on
  /// that.
  bool beginUse(Stream &stream) {
    if (!stream.isFresh.load(std::memory_order_acquire))
      return false;
    const bool relies = uploads.orderBefore(stream, /*askGates=*/true);
    stream.isFresh.store(false, std::memory_order_release);
    return relies;
  }

  Ticket noteSubmitted(const StreamRef &stream) {
    return stream.state.isHostOwned() ? hostStreams.noteSubmitted(stream)
                                      : pending.noteSubmitted(stream.state);
  }

  static void noteKernel(Stream &stream, Ticket ticket, const char *name) {
    stream.lastKernel.store(ticket, std::memory_order_relaxed);
    Stream::RecentKernel &recent = stream.recent[ticket % stream.recent.size()];
    recent.name.store(name, std::memory_order_release);
    recent.ticket.store(ticket, std::memory_order_relaxed);
  }

  void warnOfUploads(const char *kernel);
  void catchUpIfFresh(const StreamRef &stream);
  void prepareToRecord(const StreamRef &stream);
  void wait(const StreamRef &waiter, void *event, const Event *known);
  void waitOnHost(const Event &event);

  Driver &driver;
  Devices &devices;
  HostStreams hostStreams;
  Uploads uploads;
  std::atomic<uint64_t> captured = 0;
  /// The kernels that warnOfUploads has already named, and the lock that guards
  /// them.
  std::mutex warning;
  std::set<std::string_view> warned;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_ORDER_ORDER_H
