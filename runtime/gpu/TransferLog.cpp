// Brackets runs of transfers with events.

#include "runtime/gpu/TransferLog.h"

#include <algorithm>

namespace gantry::gpu {

bool TransferLog::isComplete(const Event &event) {
  return driver.isEventComplete(event.device, event.native);
}

void TransferLog::giveBack(const Run &run) {
  for (Event *event : {run.gate, run.done})
    if (event)
      streams.giveEvent(local, *event);
}

/// Drops the runs known to have finished and those that `isOver`, which may
/// throw, accepts.
template <typename IsOver>
void TransferLog::dropIf(IsOver isOver) {
  for (size_t i = runs.size(); i-- > 0;) {
    if (runs[i].stream->hasFinished(runs[i].ticket) || isOver(runs[i])) {
      giveBack(runs[i]);
      runs.erase(runs.begin() + i);
    }
  }
}

TransferLog::Run &TransferLog::prepare(StreamRef stream) {
  const Ticket lastKernel = stream.state.lastKernel.load();
  for (Run &run : runs)
    if (run.stream == &stream.state && run.native == stream.native &&
        run.lastKernel == lastKernel && !run.stream->hasFinished(run.ticket))
      return run;

  if (runs.size() >= pruneAt) {
    dropIf([&](const Run &run) { return isComplete(*run.done); });
    pruneAt = std::max(kLeastPruneAt, 2 * runs.size());
  }
  // If anything below throws, ticket 0 makes the run count as finished.
  Run &run = runs.emplace_back(Run{&stream.state, stream.native, lastKernel});
  run.done = &streams.takeEvent(local, stream.state.device);
  if (!stream.state.hasFinished(lastKernel) && !tracker.isIdle(stream)) {
    run.gate = &streams.takeEvent(local, stream.state.device);
    streams.record(*run.gate, stream);
  }
  return run;
}

bool TransferLog::orderBefore(StreamRef stream) {
  bool relied = false;
  dropIf([&](const Run &run) {
    relied |= !run.toHost && !run.stream->isForeign() &&
              run.stream->lastCaptured.load() < run.ticket;
    if (isComplete(*run.done))
      return true;
    if (!run.gate || isComplete(*run.gate))
      streams.wait(stream, *run.done);
    return false;
  });
  return relied;
}

void TransferLog::waitForDownloads() {
  dropIf([&](const Run &run) {
    if (run.toHost)
      driver.synchronizeEvent(run.done->device, run.done->native);
    return run.toHost;
  });
}

void TransferLog::clear() {
  dropIf([](const Run &) { return true; });
}

} // namespace gantry::gpu
