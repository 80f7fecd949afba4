// One thread's unfinished copies and memsets, which later calls wait for.

#ifndef GANTRY_RUNTIME_GPU_TRANSFERLOG_H
#define GANTRY_RUNTIME_GPU_TRANSFERLOG_H

#include "runtime/gpu/Streams.h"

namespace gantry::gpu {

/// Programs upload on one stream and launch on a fresh one with nothing
/// between, or download and then only free. With LLVM's wrapper slow calls and
/// a free that waits hide both races; this supplies the order instead.
class TransferLog {
public:
  TransferLog(Driver &driver, WorkTracker &tracker, Streams &streams,
              Streams::Local &local)
      : driver(driver), tracker(tracker), streams(streams), local(local) {}

  /// Calls `submit`, which gives the driver a copy or memset for `stream`.
  template <typename Submit>
  void issue(StreamRef stream, bool toHost, Submit submit) {
    Run &run = prepare(stream);
    submit();
    run.ticket = tracker.noteSubmitted(stream.state);
    run.toHost |= toHost;
    stream.state.fresh.store(false, std::memory_order_relaxed);
    streams.renew(local, run.done);
    streams.record(*run.done, stream);
  }

  bool empty() const { return runs.empty(); }

  /// Makes `stream` wait for the transfers, except those that are behind an
  /// unfinished kernel: that one might be waiting for the kernel to come.
  /// Returns whether there was an upload that the program had not ordered.
  bool orderBefore(StreamRef stream);

  /// Waits for the transfers whose results the host can read.
  void waitForDownloads();

  /// Returns the events to their pools.
  void clear();

private:
  /// Transfers on one stream with no kernel between them.
  struct Run {
    Stream *stream;
    void *native;
    Ticket lastKernel;
    Ticket ticket = 0;
    bool toHost = false;
    /// Completes after the run.
    Event *done = nullptr;
    /// Completes after the kernels before it; null if there were none.
    Event *gate = nullptr;
  };

  Run &prepare(StreamRef stream);
  bool isComplete(const Event &event);
  void giveBack(const Run &run);
  template <typename IsOver>
  void dropIf(IsOver isOver);

  Driver &driver;
  WorkTracker &tracker;
  Streams &streams;
  Streams::Local &local;
  std::vector<Run> runs;
  /// At this size the driver is asked which runs have finished.
  size_t pruneAt = kLeastPruneAt;
  static constexpr size_t kLeastPruneAt = 8;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_TRANSFERLOG_H
