// The counts of one kernel. Their size depends on its code, and not on its
// grid.

#ifndef GANTRY_CPU_EXEC_PROFILE_TALLY_H
#define GANTRY_CPU_EXEC_PROFILE_TALLY_H

#include "cpu/exec/profile/Requests.h"

#include <memory>
#include <string_view>
#include <unordered_map>

namespace gantry::cpu::profile {

/// What one instruction has asked of one kind of memory.
struct Traffic {
  uint64_t requests = 0, bytes = 0;
  Cost cost;
  /// The request with the most excess, and the address of each of its lanes. An
  /// inactive lane has kNoAddress.
  Cost worstCost;
  std::vector<uint64_t> worst;

  /// Whether a request of this cost would replace `worst`.
  bool isWorse(Cost other) const {
    return std::pair(other.excess(), other.actual) >
           std::pair(worstCost.excess(), worstCost.actual);
  }
  void add(const Traffic &other);
};
inline constexpr uint64_t kNoAddress = UINT64_MAX;

/// Each distinct request that an instruction has made of shared memory, from
/// which the cost of another layout can be computed.
struct Patterns {
  struct Hash {
    size_t operator()(const Offsets &offsets) const {
      return std::hash<std::string_view>()(
          {reinterpret_cast<const char *>(offsets.data()), sizeof offsets});
    }
  };
  struct Seen {
    Cost cost;
    uint64_t times;
  };

  std::unordered_map<Offsets, Seen, Hash> seen;
  /// Whether some requests were dropped because the table was full.
  bool isPartial = false;
  /// The range of all the offsets, dropped ones included.
  uint32_t lowest = UINT32_MAX, highest = 0;

  /// Widens that range.
  void cover(const Offsets &offsets);
};

struct ProbeCounts {
  Traffic global, shared;
  Patterns patterns;
  /// How often the lanes of a branch went different ways.
  uint64_t divergent = 0;
  /// How often an access with a generic address has reached each kind of memory
  /// that is not modelled.
  enum Elsewhere { Local, Constant, Remote };
  static constexpr std::array kElsewhere = {kLocalMemory, kConstantMemory,
                                            kClusterMemory};
  std::array<uint64_t, kElsewhere.size()> elsewhere = {};
};

struct SegmentCounts {
  /// How often a warp has run the segment, and the sum of the active lanes.
  uint64_t executions = 0, lanes = 0;
};

class Tally {
public:
  explicit Tally(const ProbeTable &table);

  /// Returns the counts of a probe that has a word.
  ProbeCounts &of(uint32_t probe) {
    if (!probes[probe])
      probes[probe] = std::make_unique<ProbeCounts>();
    return *probes[probe];
  }
  /// Adds requests to `patterns`, which is one of this object's.
  void addPattern(Patterns &patterns, const Offsets &offsets,
                  Patterns::Seen seen);
  void add(const Tally &other);

  /// These are indexed as the ProbeTable is. A probe that has not run is null.
  std::vector<SegmentCounts> segments;
  std::vector<std::unique_ptr<ProbeCounts>> probes;
  /// How often a warp was counted without a lane that was blocked behind it.
  /// The lane's own instructions may then count as further requests.
  uint64_t lanesLeftBehind = 0;

private:
  size_t patternCount = 0;
};

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_EXEC_PROFILE_TALLY_H
