// Puts what a kernel spends beyond the ideal into words.

#include "cpu/profile/Summary.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::profile {
namespace {

/// An access is a finding if its excess is this part of its ideal or more, and
/// a line's branches are if this part of them diverge.
constexpr uint64_t kExcessDivisor = 5, kDivergentDivisor = 10;
/// Any reader of JSON holds this exactly.
constexpr uint64_t kGreatestExcess = uint64_t{1} << 53;

/// Returns a quotient to one decimal place, which it leaves out if that is
/// zero.
std::string mean(uint64_t total, uint64_t count) {
  const uint64_t tenths = (10 * total + count / 2) / count;
  return concat(tenths / 10, tenths % 10 == 0 ? "" : concat('.', tenths % 10));
}

/// Says how far apart the lanes of a request are, if that is even and leaves
/// gaps.
std::string describeStride(const Access &access) {
  const std::vector<uint64_t> &lanes = access.traffic.worst;
  const uint64_t apart = lanes[1] - lanes[0];
  for (size_t lane = 1; lane < lanes.size(); ++lane)
    if (lanes[lane] == kNoAddress || lanes[lane] - lanes[lane - 1] != apart)
      return "";
  if (apart == access.probe.bytes)
    return concat("; it begins ", lanes[0] % kSectorBytes,
                  " bytes into a sector");
  return lanes[1] > lanes[0] ? concat("; its lanes are ", apart, " bytes apart")
                             : "";
}

std::string describe(const KernelSummary &kernel, const Access &access) {
  const Traffic &traffic = access.traffic;
  const bool isShared = access.probe.space == Space::Shared;
  const bool isEven =
      traffic.worstCost.actual * traffic.requests == traffic.cost.actual;
  const std::string buffer = !access.buffer.empty() ? access.buffer
                             : isShared             ? "shared memory"
                                                    : "global memory";
  std::string text =
      concat(isEven ? "each " : "the average ", kindOf(access.probe),
             access.probe.isLoad() ? " of " : " to ", buffer, " takes ",
             mean(traffic.cost.actual, traffic.requests),
             isShared ? " passes" : " sectors", " where ",
             mean(traffic.cost.ideal, traffic.requests), " would do");
  if (const std::optional<Padding> &padding = access.padding)
    text += concat("; ", padding->advice,
                   padding->wavefronts > traffic.cost.ideal
                       ? concat(", which makes it ",
                                mean(padding->wavefronts, traffic.requests))
                       : "");
  if (access.padding && access.padding->lostBlocks != 0 && kernel.occupancy)
    text += concat(", though a multiprocessor then holds ",
                   kernel.occupancy->blocks - access.padding->lostBlocks,
                   " blocks and not ", kernel.occupancy->blocks);
  return isShared || !isEven ? text : text + describeStride(access);
}

void addFindings(const KernelSummary &kernel, size_t index,
                 std::vector<Finding> &findings) {
  const std::string name = concat('\'', kernel.profile.kernel.name, '\'');
  for (const auto &[place, line] : kernel.lines) {
    const auto add = [&](std::string message, uint64_t excess) {
      const auto &[file, number] = place;
      findings.push_back({index, file, number,
                          number == 0 ? "in " + name
                          : file == kPtxFile
                              ? concat("line ", number, " of the PTX of ", name)
                              : concat(file, ':', number),
                          std::move(message), excess});
    };
    for (const Access &access : line.accesses)
      if (const Cost cost = access.traffic.cost;
          cost.excess() != 0 && cost.excess() * kExcessDivisor >= cost.ideal)
        add(describe(kernel, access), cost.excess());
    if (const Totals &totals = line.totals;
        totals.divergentBranches != 0 &&
        totals.divergentBranches * kDivergentDivisor >= totals.branches)
      add(concat("a warp's lanes part ways in ", totals.divergentBranches,
                 " of its ", totals.branches, " branches"),
          totals.divergentBranches);
  }
  if (kernel.occupancy && kernel.occupancy->blocks == 0)
    findings.push_back(
        {index, "", 0, "in " + name,
         concat("a GPU cannot launch it: no multiprocessor of ",
                kernel.module.gpu->chip(), " has room for a block of ",
                kernel.shape.threads, " threads with ",
                kernel.resources.registers.value_or(0), " registers each and ",
                kernel.shape.sharedBytes, " bytes of shared memory"),
         kGreatestExcess});
  if (const unsigned bytes = kernel.resources.spillStoreBytes.value_or(0)) {
    // Each warp is taken to run each spill once, at a sector for each byte of a
    // lane's.
    uint64_t warps = 0;
    for (const auto &[shape, blocks] : kernel.profile.blocks)
      warps += blocks * ((shape.threads - 1) / simt::kMinWarpSize + 1);
    findings.push_back({index, "", 0, "in " + name,
                        concat("ptxas spills ", bytes,
                               " bytes of each thread's registers to memory"),
                        warps * bytes});
  }
}

} // namespace

std::vector<Finding> findingsOf(std::span<const KernelSummary> kernels) {
  std::vector<Finding> all;
  for (size_t index = 0; index < kernels.size(); ++index)
    addFindings(kernels[index], index, all);
  std::ranges::sort(all, {}, [](const Finding &each) {
    return std::tuple(~each.excess, each.kernel, each.file, each.line,
                      each.message);
  });
  return all;
}

} // namespace gantry::cpu::profile
