// The list of streams with pending work, and the edges between them.

#include "runtime/gpu/order/PendingWork.h"

#include "runtime/gpu/order/Listener.h"
#include "runtime/gpu/order/LongWait.h"

#include <algorithm>

namespace gantry::gpu {

void PendingWork::list(Stream &stream) {
  const std::lock_guard lock(mutex);
  if (stream.isListed.load())
    return;
  listed.push_back(&stream);
  isAnyListed.store(true, std::memory_order_release);
  stream.isListed.store(true, std::memory_order_release);
}

void PendingWork::noteEdge(Stream &waiter, Ticket ticket, Position earlier) {
  const Stream::Edge edge = {ticket, earlier.stream, earlier.ticket};
  if (!edge.earlier || edge.earlier == &waiter ||
      edge.earlier->isAwaited(edge.upTo))
    return;

  // A loop that waits for the same few streams in each turn keeps one edge for
  // each. Forgetting an edge costs at most a needless wait.
  constexpr size_t lookBack = 8;
  const std::lock_guard lock(mutex);
  std::vector<Stream::Edge> &edges = waiter.edges;
  const auto same =
      std::ranges::find(edges.end() - std::min(edges.size(), lookBack),
                        edges.end(), edge.earlier, &Stream::Edge::earlier);
  if (same == edges.end())
    edges.push_back(edge);
  else if (same->upTo < edge.upTo)
    *same = edge;
  waiter.hasEdges.store(true, std::memory_order_release);
}

void PendingWork::followEdges(Stream &stream) {
  const std::lock_guard lock(mutex);
  for (toFollow.assign(1, &stream); !toFollow.empty();) {
    Stream &later = *toFollow.back();
    toFollow.pop_back();
    const auto isPassed = [&](const Stream::Edge &edge) {
      return later.isAwaited(edge.from);
    };
    for (const Stream::Edge &edge : later.edges) {
      if (!isPassed(edge) || edge.earlier->isAwaited(edge.upTo))
        continue;
      // Only its own device reports a fault, so that one must be asked.
      if (edge.earlier->device != later.device) {
        if (edge.earlier->mayBeCapturing.load())
          continue;
        isIdle(*edge.earlier);
      }
      raiseTo(edge.earlier->awaited, edge.upTo);
      toFollow.push_back(edge.earlier);
    }
    std::erase_if(later.edges, isPassed);
    later.hasEdges.store(!later.edges.empty(), std::memory_order_release);
  }
}

std::vector<Position> PendingWork::snapshot() {
  std::vector<Position> ends;
  if (!isAnyListed.load())
    return ends;
  const std::lock_guard lock(mutex);
  std::erase_if(listed, [&](Stream *stream) {
    // In this order, a racing noteSubmitted is either counted or lists it anew.
    stream->isListed.store(false);
    const Ticket ticket = stream->submitted.load();
    if (stream->isAwaited(ticket))
      return true;
    stream->isListed.store(true, std::memory_order_release);
    ends.push_back({stream, ticket});
    return false;
  });
  isAnyListed.store(!listed.empty(), std::memory_order_release);
  return ends;
}

void PendingWork::waitForAll(const char *waiter) {
  if (std::vector<Position> ends = snapshot(); !ends.empty()) {
    const LongWait notice(waiter, [this] { return describeUnfinished(); });
    const RelaxedCapture relaxed(driver);
    // The newest streams come first, since they often wait for the others.
    for (; !ends.empty(); ends.pop_back()) {
      Stream *stream = ends.back().stream;
      const Ticket ticket = ends.back().ticket;
      if (stream->isAwaited(ticket))
        continue;
      if (stream->isHostOwned() || stream->mayBeCapturing.load())
        forEachEvent(stream->end.load(), [&](const Event &event) {
          driver.synchronizeEvent(event.device, event.native);
        });
      else
        driver.synchronizeStream(stream->device, stream->native);
      noteAwaited(*stream, ticket);
    }
  }
  announce(&Listener::awaitedAll);
}

bool PendingWork::isIdle(const Stream &stream) {
  const AccountedWait accounted;
  const RelaxedCapture relaxed(driver);
  if (!stream.isHostOwned())
    return driver.isStreamIdle(stream.device, stream.native);
  return allEventsOf(stream.end.load(), [&](const Event &event) {
    return driver.isEventComplete(event.device, event.native);
  });
}

bool PendingWork::poll(Stream &stream) {
  const Ticket ticket = stream.submitted.load();
  if (!stream.hasFinished(ticket) && isIdle(stream))
    raiseTo(stream.observed, ticket);
  return stream.hasFinished(ticket);
}

bool PendingWork::pollAll() {
  bool hasFinished = true;
  // A query would end a capture that the stream has joined.
  for (const Position &end : snapshot())
    hasFinished &= !end.stream->mayBeCapturing.load() && poll(*end.stream);
  return hasFinished;
}

std::vector<std::string_view> PendingWork::unfinishedKernels() {
  std::vector<std::string_view> names;
  for (const Position &end : snapshot())
    for (const Stream::RecentKernel &kernel : end.stream->recent)
      if (const char *name = kernel.name.load();
          name && !end.stream->hasFinished(kernel.ticket.load()))
        names.emplace_back(name);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string PendingWork::describeUnfinished() {
  const std::vector<std::string_view> names = unfinishedKernels();
  if (names.empty())
    return "copies, memsets or the work before them on their streams";
  return concat(names.size() == 1 ? "kernel '" : "the kernels '",
                join(names, "', '"), '\'');
}

} // namespace gantry::gpu
