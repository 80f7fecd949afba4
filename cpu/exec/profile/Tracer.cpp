// Keeps the threads' traces, replays them, and counts each step.

#include "cpu/exec/profile/Tracer.h"

#include "cpu/exec/fibers/Executor.h"
#include "runtime/support/process/PerThread.h"

#include <cstring>

namespace gantry::cpu::profile {

/// One thread's trace. The records from `head` to `next` have not been
/// replayed.
struct Lane : Cursor {
  const int64_t *head = nullptr;
  std::unique_ptr<int64_t[]> words;
  size_t capacity = 0;
  /// In a warp's first lane, this counts the warp's progress.
  uint64_t steps = 0;

  size_t pending() const { return next - head; }
  size_t room() const { return limit - words.get(); }
};

namespace {

/// A trace grows only while another lane of its warp is blocked. At the upper
/// limit it is replayed without that lane.
constexpr size_t kLeastRoom = 256, kMostRoom = 1 << 14;

thread_local constinit Tracer *currentTracer = nullptr;

} // namespace

Tracer::Tracer(const ProbeTable &table, const KernelCall &call,
               const RegionFinder &finder)
    : tally(table), table(table), call(call), finder(finder),
      regions(table.probes.size()),
      threads(PerThread<std::vector<Lane>>::get()) {
  threads.resize(std::max<size_t>(
      threads.size(), call.clusterBlocks() * simt::kMaxThreadsPerBlock));
}

std::span<Lane> Tracer::lanesOf(uint32_t warp) {
  const unsigned size = call.kernel.warpSize;
  const unsigned first = warp % fibers::kWarpsInBlock * size;
  return std::span(threads).subspan(
      warp / fibers::kWarpsInBlock * simt::kMaxThreadsPerBlock + first,
      std::min(size, call.blockThreads() - first));
}

/// Moves the pending records to the start of a trace with this much room.
void Tracer::reserve(Lane &lane, size_t room) const {
  const size_t pending = lane.pending();
  std::unique_ptr<int64_t[]> old;
  if (lane.capacity < room + table.slackWords) {
    lane.capacity = room + table.slackWords;
    old = std::exchange(
        lane.words, std::make_unique_for_overwrite<int64_t[]>(lane.capacity));
  }
  if (pending != 0)
    std::memmove(lane.words.get(), lane.head, pending * sizeof(int64_t));
  lane.head = lane.words.get();
  lane.next = lane.words.get() + pending;
  lane.limit = lane.words.get() + room;
}

void Tracer::beginCluster() {
  currentTracer = this;
  passedOver.clear();
  for (uint32_t rank = 0; rank < call.clusterBlocks(); ++rank)
    for (Lane &lane : std::span(threads).subspan(
             rank * simt::kMaxThreadsPerBlock, call.blockThreads())) {
      lane.head = lane.next;
      lane.depth = 0;
      reserve(lane, kLeastRoom);
    }
}

/// After a fault, a request that lacks a thread which never got to it is left
/// out.
void Tracer::endCluster() {
  if (!fibers::currentExecutor) // This host thread has found no cluster to run.
    return;
  for (uint32_t rank = 0; rank < call.clusterBlocks(); ++rank)
    for (uint32_t warp = 0; warp * call.kernel.warpSize < call.blockThreads();
         ++warp)
      replay(rank * fibers::kWarpsInBlock + warp);
}

Cursor *Tracer::cursor() {
  return &threads[fibers::currentExecutor->running().thread];
}

void Tracer::makeRoom() {
  fibers::Executor &executor = *fibers::currentExecutor;
  const uint32_t warp = executor.running().warp;
  Lane &lane = threads[executor.running().thread];
  const uint64_t &steps = lanesOf(warp)[0].steps;
  size_t room = lane.room();
  replay(warp);
  while (lane.pending() > room / 2) {
    const uint64_t before = steps;
    executor.scheduler.defer();
    replay(warp);
    if (steps != before)
      continue;
    if (room < kMostRoom)
      room *= 2;
    else
      resolveStall(warp);
  }
  reserve(lane, room);
}

/// Replays all that no live lane can still come before.
void Tracer::replay(uint32_t warp) {
  // A lane's next record shows whether it was ahead of those that passed it.
  std::erase_if(passedOver, [&](const auto &entry) {
    const auto [lane, furthest] = entry;
    if (lane->pending() == 0)
      return false;
    tally.lanesLeftBehind += *lane->head <= furthest;
    return true;
  });
  const simt::LaneMask live = fibers::currentExecutor->warps.liveLanes(warp);
  while (replayStep(warp, live)) {
  }
}

/// Call this when the other lanes have had their turn and nothing could be
/// replayed, so that each lane with no record is suspended. One at a yield or a
/// point of convergence is behind the rest, and goes on. If there is none, they
/// are blocked, and the rest are replayed in step until one of those has no
/// record left.
void Tracer::resolveStall(uint32_t warp) {
  const std::span<Lane> lanes = lanesOf(warp);
  simt::LaneMask awaited = 0;
  for (unsigned index = 0; index < lanes.size(); ++index)
    if (lanes[index].pending() != 0)
      awaited |= simt::LaneMask{1} << index;
  fibers::Executor &executor = *fibers::currentExecutor;
  if (executor.warps.releaseLagging(executor.scheduler, warp, ~awaited)) {
    ++lanes[0].steps; // The lanes that wait for room must give those a turn.
    return;
  }
  int64_t furthest = INT64_MIN;
  while (const std::optional<int64_t> key = replayStep(warp, awaited))
    furthest = std::max(furthest, *key);
  simt::forEachLane(executor.warps.liveLanes(warp) & ~awaited, [&](int lane) {
    int64_t &known =
        passedOver.try_emplace(&lanes[lane], furthest).first->second;
    known = std::max(known, furthest);
  });
}

/// Replays one segment and returns its key, unless there is no record left or
/// one of the `awaited` lanes has none.
std::optional<int64_t> Tracer::replayStep(uint32_t warp,
                                          simt::LaneMask awaited) {
  const std::span<Lane> lanes = lanesOf(warp);
  Step step;
  unsigned active = 0;
  int64_t least = INT64_MAX;
  for (unsigned index = 0; index < lanes.size(); ++index) {
    const Lane &lane = lanes[index];
    if (lane.head == lane.next) {
      if (awaited >> index & 1)
        return std::nullopt;
      continue;
    }
    if (*lane.head > least)
      continue;
    if (*lane.head < least) {
      least = *lane.head;
      active = 0;
    }
    step.records[active] = lane.head;
    step.lanes[active++] = index;
  }
  if (active == 0)
    return std::nullopt;
  step.count = active;
  step.rank = warp / fibers::kWarpsInBlock;
  const auto number = static_cast<uint32_t>(least);
  const Segment segment = table.segments[number];
  for (unsigned index = 0; index < active; ++index)
    lanes[step.lanes[index]].head += segment.words + 1;
  ++lanes[0].steps;
  ++tally.segments[number].executions;
  tally.segments[number].lanes += active;
  count(step, segment);
  return least;
}

void Tracer::count(const Step &step, const Segment &segment) {
  for (unsigned word = 1; word <= segment.words; ++word) {
    const uint32_t number = segment.first + word - 1;
    const Probe &probe = table.probes[number];
    if (probe.kind == Probe::Branch)
      tally.of(number).divergent += std::ranges::any_of(
          std::span(step.records.data(), step.count), [&](const int64_t *each) {
            return each[word] != step.records[0][word];
          });
    else if (probe.space == Space::Global)
      countGlobal(step, number, word);
    else if (probe.space == Space::Shared)
      countShared(step, number, word);
    else
      countGeneric(step, number, word);
  }
}

/// Each kind of memory that the lanes reach gets a request.
void Tracer::countGeneric(const Step &step, uint32_t probe, unsigned word) {
  const fibers::Executor &executor = *fibers::currentExecutor;
  Step global, shared;
  global.count = shared.count = 0;
  global.rank = shared.rank = step.rank;
  std::array<bool, ProbeCounts::kElsewhere.size()> isReached = {};
  for (unsigned index = 0; index < step.count; ++index) {
    const uint64_t bits = step.records[index][word];
    const auto *address = reinterpret_cast<char *>(bits);
    const std::optional<uint32_t> rank = executor.cluster.rankOf(address);
    if (rank && rank != step.rank) {
      isReached[ProbeCounts::Remote] = true;
    } else if (!rank && executor.scheduler.isOnStack(address)) {
      isReached[ProbeCounts::Local] = true;
    } else if (!rank && regionOf(probe, bits).isConstant) {
      isReached[ProbeCounts::Constant] = true;
    } else {
      Step &part = rank ? shared : global;
      part.records[part.count] = step.records[index];
      part.lanes[part.count++] = step.lanes[index];
    }
  }
  if (global.count != 0)
    countGlobal(global, probe, word);
  if (shared.count != 0)
    countShared(shared, probe, word);
  for (size_t kind = 0; kind < isReached.size(); ++kind)
    tally.of(probe).elsewhere[kind] += isReached[kind];
}

inline const Region &Tracer::regionOf(uint32_t probe, uint64_t address) {
  Region &region = regions[probe];
  if (address - region.start >= region.bytes) [[unlikely]]
    region = finder.regionAt(address);
  return region;
}

void Tracer::countGlobal(const Step &step, uint32_t probe, unsigned word) {
  const Probe &access = table.probes[probe];
  const auto addressOf = [&](unsigned index) {
    const uint64_t address = step.records[index][word];
    return address - regionOf(probe, address).skew;
  };
  std::array<uint64_t, simt::kMaxWarpSize> addresses;
  for (unsigned index = 0; index < step.count; ++index)
    addresses[index] = addressOf(index);
  const Cost cost = countSectors({addresses.data(), step.count}, access.bytes);
  Traffic &traffic = tally.of(probe).global;
  ++traffic.requests;
  traffic.bytes += step.count * access.bytes;
  traffic.cost.add(cost);
  if (!traffic.isWorse(cost))
    return;
  traffic.worstCost = cost;
  traffic.worst.assign(call.kernel.warpSize, kNoAddress);
  for (unsigned index = 0; index < step.count; ++index)
    traffic.worst[step.lanes[index]] = addressOf(index);
}

void Tracer::countShared(const Step &step, uint32_t probe, unsigned word) {
  const Probe &access = table.probes[probe];
  ProbeCounts &counts = tally.of(probe);
  Traffic &traffic = counts.shared;
  ++traffic.requests;
  traffic.bytes += step.count * access.bytes;
  if (call.kernel.isLockstep)
    return;

  const auto start = reinterpret_cast<uintptr_t>(
      fibers::currentExecutor->cluster.sharedMemory(step.rank));
  // A matrix has 8 rows, and gives each lane 4 bytes.
  const unsigned usedLanes = access.isMatrix() ? 2 * access.bytes : UINT32_MAX;
  Offsets offsets;
  offsets.fill(kInactive);
  for (unsigned index = 0; index < step.count; ++index)
    if (step.lanes[index] < usedLanes)
      offsets[step.lanes[index]] = step.records[index][word] - start;
  if (access.kind == Probe::Atomic)
    return counts.patterns.cover(offsets);
  if (const auto known = counts.patterns.seen.find(offsets);
      known != counts.patterns.seen.end()) {
    ++known->second.times;
    return traffic.cost.add(known->second.cost);
  }
  const Cost cost = countWavefronts(offsets, access);
  traffic.cost.add(cost);
  tally.addPattern(counts.patterns, offsets, {cost, 1});
  if (!traffic.isWorse(cost))
    return;
  traffic.worstCost = cost;
  traffic.worst.assign(offsets.begin(), offsets.end());
  std::ranges::replace(traffic.worst, kInactive, kNoAddress);
}

simt::HostSymbols tracerCalls() {
  return {{kCursorSymbol,
           reinterpret_cast<void *>(+[] { return currentTracer->cursor(); })},
          {kMakeRoomSymbol,
           reinterpret_cast<void *>(+[] { currentTracer->makeRoom(); })}};
}

} // namespace gantry::cpu::profile
