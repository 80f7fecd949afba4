// Gives each probe the counts of its segment, and adds them to its line.

#include "cpu/profile/Summary.h"

#include "runtime/support/Text.h"

namespace gantry::cpu::profile {
namespace {

void add(Totals::Memory &memory, const Probe &probe, const Traffic &traffic) {
  Totals::Flow &flow = probe.kind == Probe::Atomic ? memory.atomics
                       : probe.isLoad()            ? memory.loads
                                                   : memory.stores;
  flow.requests += traffic.requests;
  flow.bytes += traffic.bytes;
  flow.cost.add(traffic.cost);
}

/// `counts` is null for a probe that has no word.
void add(Totals &totals, const Probe &probe, SegmentCounts runs,
         const ProbeCounts *counts) {
  totals.instructions += runs.executions;
  totals.lanes += runs.lanes;
  totals.operations[static_cast<int>(probe.unit)] +=
      probe.operations * runs.lanes;
  if (probe.kind == Probe::Branch)
    totals.branches += runs.executions;
  if (!counts)
    return;
  totals.divergentBranches += counts->divergent;
  add(totals.global, probe, counts->global);
  add(totals.shared, probe, counts->shared);
}

void addAccess(Line &line, Probe probe, Space space, uint32_t number,
               const Traffic &traffic) {
  if (traffic.requests == 0 || probe.kind == Probe::Atomic)
    return;
  probe.space = space;
  const auto keyOf = [](const Probe &each) {
    return std::tie(each.column, each.kind, each.space, each.bytes);
  };
  auto access = std::ranges::find_if(line.accesses, [&](const Access &known) {
    return keyOf(known.probe) == keyOf(probe);
  });
  if (access == line.accesses.end())
    access = line.accesses.insert(access, {probe});
  access->numbers.push_back(number);
  access->traffic.add(traffic);
}

void addProbe(KernelSummary &summary, uint32_t number, SegmentCounts runs,
              const ProbeCounts *counts) {
  const ProbeTable &table = *summary.module.table;
  const Probe &probe = table.probes[number];
  const bool isOfPtx = probe.file == 0 && probe.line != 0;
  Line &line = summary.lines[{
      isOfPtx ? std::string(kPtxFile) : table.names[probe.file], probe.line}];
  add(summary.totals, probe, runs, counts);
  add(line.totals, probe, runs, counts);
  const auto leaveOut = [&](const std::string &name, uint64_t times) {
    if (times != 0)
      summary.notModelled[name] += times;
  };
  if (probe.kind == Probe::NotModelled)
    leaveOut(table.names[probe.name], runs.executions);
  if (!counts)
    return;
  addAccess(line, probe, Space::Global, number, counts->global);
  addAccess(line, probe, Space::Shared, number, counts->shared);
  for (size_t kind = 0; kind < counts->elsewhere.size(); ++kind)
    leaveOut(ProbeCounts::kElsewhere[kind], counts->elsewhere[kind]);
  if (probe.kind == Probe::Atomic)
    leaveOut("the sectors of atomics", counts->global.requests);
  if (!summary.hasBanks())
    leaveOut("AMD's banks", counts->shared.requests);
  else if (probe.kind == Probe::Atomic)
    leaveOut("the banks of atomics", counts->shared.requests);
}

void addResources(KernelSummary &summary) {
  const KernelProfile &profile = summary.profile;
  Gpu *gpu = summary.module.gpu.get();
  if (!gpu) {
    summary.resources.origin = "those of AMD's GPUs are not modelled";
    return;
  }
  summary.resources = profile.ofCubin ? *profile.ofCubin
                                      : gpu->resourcesOf(profile.kernel.name);
  if (summary.shape.threads != 0)
    summary.occupancy = gpu->occupancyOf(summary.resources, summary.shape);
}

} // namespace

const char *kindOf(const Probe &access) {
  constexpr const char *names[] = {"load", "store", "atomic", "ldmatrix",
                                   "stmatrix"};
  return names[access.kind - Probe::Load];
}

KernelSummary summarize(const ModuleProfile &module,
                        const KernelProfile &profile, const Tally &tally) {
  KernelSummary summary = {module, profile, tally};
  for (size_t index = 0; index < tally.segments.size(); ++index) {
    const Segment &segment = module.table->segments[index];
    if (tally.segments[index].executions != 0)
      for (uint32_t number = segment.first;
           number < segment.first + segment.count; ++number)
        addProbe(summary, number, tally.segments[index],
                 tally.probes[number].get());
  }
  if (tally.lanesLeftBehind != 0)
    summary.notModelled["the rejoining of lanes that were blocked for long"] =
        tally.lanesLeftBehind;
  for (auto &[place, line] : summary.lines)
    for (Access &access : line.accesses)
      if (const auto named = module.bufferNames.find(
              concat(place.first, ':', place.second, ':', access.probe.column));
          named != module.bufferNames.end()) {
        access.named = &named->second;
        access.buffer = named->second.name;
      }
  uint64_t most = 0;
  for (const auto &[shape, blocks] : profile.blocks)
    if (blocks > most)
      std::tie(summary.shape, most) = std::pair(shape, blocks);
  addResources(summary);
  if (summary.hasBanks())
    adviseOnSharedMemory(summary);
  return summary;
}

} // namespace gantry::cpu::profile
