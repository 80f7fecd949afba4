// Names each field of a report.

#include "cpu/profile/Json.h"

#include "runtime/support/Text.h"
#include "runtime/trace/Json.h"

namespace gantry::cpu::profile {
namespace {

constexpr const char *kNote =
    "These are counts, and not times. They come from the addresses and "
    "branches of the code that a GPU's assembler would be given, which may "
    "still merge or move accesses. Caches, latency and the issue of "
    "instructions are not modelled.";

/// A value that is JSON already.
struct Json {
  std::string text = "null";
};

Json toJson(Json value) { return value; }
Json toJson(uint64_t number) { return {concat(number)}; }
Json toJson(std::string_view text) {
  Json quoted = {""};
  trace::appendQuoted(quoted.text, text);
  return quoted;
}
template <typename T>
Json toJson(const std::optional<T> &value) {
  return value ? toJson(*value) : Json();
}

Json quotient(uint64_t total, uint64_t count) {
  char digits[32];
  const double value = static_cast<double>(total) / static_cast<double>(count);
  return count == 0
             ? Json()
             : Json{{digits,
                     std::to_chars(digits, std::end(digits), value).ptr}};
}

/// Collects the elements of an array, or the members of an object.
class Items {
public:
  template <typename T>
  void add(const T &value) {
    items.push_back(toJson(value).text);
  }
  template <typename T>
  void add(std::string_view name, const T &value) {
    items.push_back(concat(toJson(name).text, ':', toJson(value).text));
  }

  Json array(const char *separator = ",") const {
    return {concat('[', join(items, separator), ']')};
  }
  Json object() const { return {concat('{', join(items, ","), '}')}; }

private:
  std::vector<std::string> items;
};

/// `unit` is "sectors" or "wavefronts", and those are null unless `isModelled`.
void addMemory(Items &to, const std::string &space, const std::string &unit,
               const Totals::Memory &memory, bool isModelled) {
  const auto cost = [&](uint64_t number) {
    return isModelled ? toJson(number) : Json();
  };
  Cost both = memory.loads.cost;
  both.add(memory.stores.cost);
  to.add(space + "_requests", memory.loads.requests + memory.stores.requests);
  to.add(concat(space, '_', unit), cost(both.actual));
  to.add(concat(space, "_ideal_", unit), cost(both.ideal));
  if (space == "shared")
    to.add("shared_bank_conflicts", cost(both.excess()));
  for (const auto &[name, flow] : {std::pair("_load_", &memory.loads),
                                   {"_store_", &memory.stores},
                                   {"_atomic_", &memory.atomics}}) {
    to.add(concat(space, name, "requests"), flow->requests);
    to.add(concat(space, name, "bytes"), flow->bytes);
    if (flow == &memory.atomics)
      continue;
    to.add(concat(space, name, unit), cost(flow->cost.actual));
    to.add(concat(space, name, "ideal_", unit), cost(flow->cost.ideal));
  }
}

void addTotals(Items &to, const Totals &totals, bool hasBanks) {
  addMemory(to, "global", "sectors", totals.global, true);
  addMemory(to, "shared", "wavefronts", totals.shared, hasBanks);
  to.add("branches", totals.branches);
  to.add("divergent_branches", totals.divergentBranches);
  to.add("instructions", totals.instructions);
  to.add("mean_active_lanes", quotient(totals.lanes, totals.instructions));
  constexpr const char *units[] = {"integer", "f16", "f32", "f64", "tensor"};
  for (size_t unit = 0; unit < std::size(units); ++unit)
    to.add(concat(units[unit], "_operations"), totals.operations[unit]);
}

/// The addresses are counted from the row of banks, or the 128 bytes of global
/// memory, in which the lowest lies.
Json worstRequestOf(const Access &access) {
  const std::vector<uint64_t> &lanes = access.traffic.worst;
  if (lanes.empty())
    return {};
  constexpr uint64_t row = kBanks * kBankBytes;
  const uint64_t start = std::ranges::min(lanes) / row * row;
  Items offsets, request;
  for (const uint64_t address : lanes)
    offsets.add(address == kNoAddress ? Json() : toJson(address - start));
  request.add("offsets", offsets.array());
  request.add("width", widthOf(access.probe));
  if (access.probe.space == Space::Shared) {
    Offsets shared;
    std::ranges::copy(lanes, shared.begin());
    request.add("lanes_in_group", groupSize(shared, access.probe));
  }
  return request.object();
}

Json accessOf(const Access &access, bool hasBanks) {
  const bool isShared = access.probe.space == Space::Shared;
  const std::string unit = isShared ? "wavefronts" : "sectors";
  Items to;
  to.add("column", access.probe.column);
  to.add("kind", kindOf(access.probe));
  to.add("space", isShared ? "shared" : "global");
  to.add("buffer", access.buffer.empty() ? Json() : toJson(access.buffer));
  to.add("bytes_per_lane", access.probe.bytes);
  to.add("requests", access.traffic.requests);
  const bool isModelled = hasBanks || !isShared;
  to.add(unit, isModelled ? toJson(access.traffic.cost.actual) : Json());
  to.add("ideal_" + unit,
         isModelled ? toJson(access.traffic.cost.ideal) : Json());
  to.add("advice", access.padding ? toJson(access.padding->advice) : Json());
  to.add("worst_request", worstRequestOf(access));
  return to.object();
}

Json linesOf(const KernelSummary &kernel) {
  Items lines;
  for (const auto &[place, line] : kernel.lines) {
    Items to, accesses;
    to.add("file", place.first);
    to.add("line", place.second);
    addTotals(to, line.totals, kernel.hasBanks());
    for (const Access &access : line.accesses)
      accesses.add(accessOf(access, kernel.hasBanks()));
    to.add("accesses", accesses.array());
    lines.add(to.object());
  }
  return lines.array(",\n");
}

Json occupancyOf(const KernelSummary &kernel) {
  if (!kernel.occupancy)
    return {};
  const Occupancy &occupancy = *kernel.occupancy;
  Items to, limits, least;
  for (const auto &[name, blocks] : occupancy.limits) {
    limits.add(name, blocks);
    if (blocks == occupancy.blocks)
      least.add(name);
  }
  to.add("percent", quotient(100 * occupancy.warps, occupancy.mostWarps));
  to.add("blocks", occupancy.blocks);
  to.add("warps", occupancy.warps);
  to.add("block_limits", limits.object());
  to.add("limited_by", least.array());
  return to.object();
}

Json sourcesOf(const KernelSummary &kernel, const Sources &sources) {
  std::map<std::string, std::set<unsigned>> wanted;
  for (const auto &[place, line] : kernel.lines)
    if (place.second != 0)
      wanted[place.first].insert(place.second);
  Items files;
  for (const auto &[file, numbers] : wanted) {
    Items to, lines;
    for (const auto &[number, text] :
         excerptOf(file == kPtxFile ? kernel.module.code : sources.read(file),
                   numbers))
      lines.add(concat(number), text);
    to.add("file", file);
    to.add("lines", lines.object());
    files.add(to.object());
  }
  return files.array();
}

Json kernelOf(const KernelSummary &kernel, const Sources *sources) {
  const ModuleProfile &module = kernel.module;
  const Resources &resources = kernel.resources;
  Items to, notModelled;
  to.add("name", kernel.profile.kernel.name);
  to.add("launches", kernel.profile.launches);
  to.add("failed_launches", kernel.profile.failedLaunches);
  to.add("counted_from", module.language);
  to.add("checked", Json{module.isChecked ? "true" : "false"});
  to.add("chip", module.gpu ? toJson(module.gpu->chip()) : Json());
  to.add("warp_size", kernel.profile.kernel.warpSize);
  to.add("block_threads", kernel.shape.threads);
  to.add("block_shared_bytes", kernel.shape.sharedBytes);
  addTotals(to, kernel.totals, kernel.hasBanks());
  to.add("registers", resources.registers);
  to.add("local_bytes", resources.localBytes);
  to.add("spill_store_bytes", resources.spillStoreBytes);
  to.add("spill_load_bytes", resources.spillLoadBytes);
  to.add(resources.registers ? "registers_from" : "why_no_registers",
         resources.origin);
  to.add("occupancy", occupancyOf(kernel));
  for (const auto &[name, times] : kernel.notModelled)
    notModelled.add(name, times);
  to.add("not_modelled", notModelled.object());
  to.add("lines", linesOf(kernel));
  if (sources)
    to.add("sources", sourcesOf(kernel, *sources));
  return to.object();
}

} // namespace

std::string jsonOf(std::span<const KernelSummary> kernels,
                   std::span<const Finding> findings, const Sources *sources) {
  Items report, allKernels, allFindings;
  for (const KernelSummary &kernel : kernels)
    allKernels.add(kernelOf(kernel, sources));
  for (const Finding &finding : findings) {
    Items to;
    to.add("kernel", finding.kernel);
    to.add("file", finding.file);
    to.add("line", finding.line);
    to.add("message", finding.message);
    to.add("excess", finding.excess);
    allFindings.add(to.object());
  }
  report.add("version", 1);
  report.add("note", kNote);
  report.add("findings", allFindings.array(",\n"));
  report.add("kernels", allKernels.array(",\n"));
  return report.object().text + '\n';
}

} // namespace gantry::cpu::profile
