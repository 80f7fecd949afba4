// Sums a profiled kernel's counts by source line and by access, and picks the
// findings: the places that waste the most.

#ifndef GANTRY_CPU_PROFILE_SUMMARY_H
#define GANTRY_CPU_PROFILE_SUMMARY_H

#include "cpu/profile/ModuleProfile.h"

namespace gantry::cpu::profile {

/// The name of the file whose lines are those of a module's PTX, for code that
/// has no source locations.
inline constexpr std::string_view kPtxFile = "<PTX>";

/// The counts of a kernel, or of one of its lines.
struct Totals {
  struct Flow {
    uint64_t requests = 0, bytes = 0;
    Cost cost;
  };
  struct Memory {
    Flow loads, stores, atomics;
  };

  Memory global, shared;
  uint64_t branches = 0, divergentBranches = 0;
  /// How many instructions warps have run, and the sum of their active lanes.
  uint64_t instructions = 0, lanes = 0;
  /// It is indexed by Unit.
  std::array<uint64_t, 5> operations = {};
};

/// A change to the layout of a shared buffer, which has been computed to reduce
/// its bank conflicts.
struct Padding {
  /// It is "pad its rows to 33", for example.
  std::string advice;
  /// How many wavefronts, or passes over the banks, the access would then take.
  uint64_t wavefronts;
  /// How many fewer blocks a multiprocessor would hold, with this padding and
  /// those that are advised for earlier buffers.
  unsigned lostBlocks;
};

/// All the instructions that have one source location, kind and width, such as
/// the copies in an unrolled loop.
struct Access {
  Probe probe;
  /// Their indices in the ProbeTable.
  std::vector<uint32_t> numbers = {};
  Traffic traffic = {};
  /// The source's buffer, or null if the engine has not described it.
  const NamedBuffer *named = nullptr;
  /// The buffer's name, if it is known.
  std::string buffer = {};
  std::optional<Padding> padding = {};
};

struct Line {
  Totals totals;
  /// A probe's space is never Generic here.
  std::vector<Access> accesses;
};

/// What a report says of one kernel. It borrows the profiles that it was made
/// from.
struct KernelSummary {
  const ModuleProfile &module;
  const KernelProfile &profile;
  const Tally &tally;
  Totals totals = {};
  /// The key is a file's name and a line's number. Those are empty and zero for
  /// code that has no line.
  std::map<std::pair<std::string, unsigned>, Line> lines = {};
  /// How often warps have run each kind of instruction that the counts leave
  /// out.
  std::map<std::string, uint64_t> notModelled = {};
  /// The occupancy is for this shape, which is the one that most blocks had.
  BlockShape shape = {};
  Resources resources = {};
  std::optional<Occupancy> occupancy = {};

  bool hasBanks() const { return !profile.kernel.isLockstep; }
};

/// `tally` must be the value of `profile.tally`.
KernelSummary summarize(const ModuleProfile &module,
                        const KernelProfile &profile, const Tally &tally);

/// Names the buffers of the accesses to shared memory, and fills in their
/// padding. The rest of the summary must be complete.
void adviseOnSharedMemory(KernelSummary &summary);

struct Finding {
  /// An index into the kernels that findingsOf was given.
  size_t kernel;
  std::string file;
  unsigned line;
  /// It is "file:line", or else it names the kernel.
  std::string place;
  std::string message;
  /// The sectors, wavefronts or instructions that are spent beyond the ideal.
  uint64_t excess;
};

/// Returns the findings, with the greatest excess first.
std::vector<Finding> findingsOf(std::span<const KernelSummary> kernels);

/// Returns "load", "store", "atomic", "ldmatrix" or "stmatrix".
const char *kindOf(const Probe &access);

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_PROFILE_SUMMARY_H
