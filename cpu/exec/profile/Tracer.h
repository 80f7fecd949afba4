// Turns the traces of single threads into the counts of warps.
//
// Fibers run one thread after another, but a GPU's counters are about what the
// lanes of a warp do together. So the traces of a warp are replayed as a GPU
// with one program counter would run them: the lanes that are furthest behind
// go first, and the rest wait for them. That is known as minimum-PC
// reconvergence. A thread whose trace is full waits for the others of its warp,
// so the traces stay short however long the threads run.

#ifndef GANTRY_CPU_EXEC_PROFILE_TRACER_H
#define GANTRY_CPU_EXEC_PROFILE_TRACER_H

#include "cpu/exec/common/Launch.h"
#include "cpu/exec/profile/Tally.h"

#include <map>

namespace gantry::cpu::profile {

/// A range of global memory, and what to subtract from an address in it to get
/// the alignment that it would have on a GPU.
struct Region {
  uint64_t start = 0, bytes = 0, skew = 0;
  bool isConstant = false;
};

class RegionFinder {
public:
  virtual ~RegionFinder() = default;
  /// Returns a region that holds the address.
  virtual Region regionAt(uint64_t address) const = 0;
};

struct Lane;

/// Counts the clusters of one launch that one host thread runs. It borrows its
/// constructor's arguments, and a host thread can have only one at a time.
class Tracer {
public:
  Tracer(const ProbeTable &table, const KernelCall &call,
         const RegionFinder &finder);

  /// Call these before and after the fiber executor runs a cluster.
  void beginCluster();
  void endCluster();

  /// These implement kCursorSymbol and kMakeRoomSymbol.
  Cursor *cursor();
  void makeRoom();

  Tally tally;

private:
  /// Each active lane's record of one segment, in the order of the lanes.
  struct Step {
    std::array<const int64_t *, simt::kMaxWarpSize> records;
    std::array<uint8_t, simt::kMaxWarpSize> lanes;
    unsigned count;
    uint32_t rank;
  };

  std::span<Lane> lanesOf(uint32_t warp);
  void reserve(Lane &lane, size_t room) const;
  std::optional<int64_t> replayStep(uint32_t warp, simt::LaneMask awaited);
  void replay(uint32_t warp);
  void resolveStall(uint32_t warp);
  const Region &regionOf(uint32_t probe, uint64_t address);
  void count(const Step &step, const Segment &segment);
  void countGeneric(const Step &step, uint32_t probe, unsigned word);
  void countGlobal(const Step &step, uint32_t probe, unsigned word);
  void countShared(const Step &step, uint32_t probe, unsigned word);

  const ProbeTable &table;
  const KernelCall &call;
  const RegionFinder &finder;
  /// The region that each probe has last used.
  std::vector<Region> regions;
  /// The blocked lanes that their warps were replayed without, each with the
  /// greatest key that was replayed.
  std::map<const Lane *, int64_t> passedOver;
  /// They belong to the host thread, and are indexed by Fiber::thread.
  std::vector<Lane> &threads;
};

/// Returns the functions that profiled code calls.
simt::HostSymbols tracerCalls();

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_EXEC_PROFILE_TRACER_H
