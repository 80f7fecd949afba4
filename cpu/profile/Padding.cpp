// Looks for a padding of each shared buffer's rows that takes fewer wavefronts.
// It moves every request that the kernel has made of the buffer to the new
// layout, and counts again.

#include "cpu/profile/Summary.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::profile {
namespace {

struct SharedArray {
  std::string name;
  uint64_t offset, bytes;
  bool isStatic;
  /// These two are zero unless the source gives the array two dimensions or
  /// more.
  uint64_t rowBytes = 0, elementBytes = 0;
  /// It is set if the source also uses the same bytes with other rows.
  bool hasOtherRows = false;

  bool holds(uint64_t at) const { return at - offset < bytes; }
};

/// Puts `padding` bytes after each `rowBytes`.
struct Layout {
  uint64_t rowBytes, padding;
};

uint64_t firstAddressOf(const Access &access) {
  return std::ranges::min(access.traffic.worst);
}

std::vector<Access *> sharedAccessesOf(KernelSummary &summary) {
  std::vector<Access *> all;
  for (auto &[place, line] : summary.lines)
    for (Access &access : line.accesses)
      if (access.probe.space == Space::Shared && !access.traffic.worst.empty())
        all.push_back(&access);
  return all;
}

/// Returns the static buffers, and the named views of dynamic memory.
std::vector<SharedArray> arraysOf(KernelSummary &summary) {
  const ProbeTable &table = *summary.module.table;
  const Kernel &kernel = summary.profile.kernel;
  std::vector<SharedArray> arrays;
  for (const simt::SharedBuffer &buffer : table.buffers)
    if (std::ranges::count(buffer.kernels, kernel.name) != 0)
      arrays.push_back({buffer.name.substr(buffer.name.rfind(':') + 1),
                        buffer.offset, buffer.bytes, /*isStatic=*/true});
  for (const Access *access : sharedAccessesOf(summary)) {
    if (!access->named)
      continue;
    const NamedBuffer &named = *access->named;
    const uint64_t bytes = named.bytes();
    auto array = std::ranges::find_if(arrays, [&](const SharedArray &each) {
      return each.holds(firstAddressOf(*access));
    });
    if (array == arrays.end() && named.dynamicOffset >= 0)
      array = arrays.insert(
          array, {"", kernel.dynamicSharedOffset() + named.dynamicOffset, bytes,
                  false});
    if (array == arrays.end())
      continue;
    const uint64_t rowBytes =
        named.sizes.size() < 2 ? 0 : named.sizes.back() * named.elementBytes;
    array->hasOtherRows |= array->bytes != bytes ||
                           (array->elementBytes && array->rowBytes != rowBytes);
    array->name = named.name;
    array->rowBytes = rowBytes;
    array->elementBytes = named.elementBytes;
  }
  return arrays;
}

class Search {
public:
  Search(const KernelSummary &summary, const SharedArray &array, uint64_t room)
      : table(*summary.module.table), tally(summary.tally), array(array),
        room(room), step(std::max<uint64_t>(array.elementBytes, kBankBytes)) {
    for (size_t index = 0; index < tally.segments.size(); ++index)
      if (const Segment &segment = table.segments[index];
          tally.segments[index].executions != 0)
        for (uint32_t each = 0; each < segment.count; ++each)
          consider(segment.first + each);
  }

  /// Returns the layout with the fewest wavefronts, if it has fewer than now.
  std::optional<Layout> run(uint64_t rowBytes) const {
    if (!canRecount || rowBytes == 0 || rowBytes % step != 0)
      return std::nullopt;
    std::optional<Layout> best;
    Cost least = costOf(users, {array.bytes, 0});
    for (uint64_t padding = step;
         padding < kBanks * kBankBytes &&
         array.bytes / rowBytes * padding <= room && least.excess() != 0;
         padding += step)
      if (const Cost cost = costOf(users, {rowBytes, padding});
          cost.actual < least.actual) {
        least = cost;
        best = {rowBytes, padding};
      }
    return best;
  }

  Cost costOf(std::span<const uint32_t> probes, Layout layout) const {
    Cost total;
    for (const uint32_t number : probes)
      for (const auto &[offsets, seen] : tally.probes[number]->patterns.seen) {
        Offsets moved = offsets;
        for (uint32_t &at : moved)
          if (array.holds(at))
            at += (at - array.offset) / layout.rowBytes * layout.padding;
        total.add(countWavefronts(moved, table.probes[number]), seen.times);
      }
    return total;
  }

private:
  /// A padding must keep each access aligned, and none may be missing from the
  /// sum.
  void consider(uint32_t number) {
    const Probe &probe = table.probes[number];
    const ProbeCounts *counts = tally.probes[number].get();
    canRecount &= probe.layout != Probe::Fixed;
    if (probe.layout == Probe::Aligned16)
      step = std::max<uint64_t>(step, 16);
    if (!counts || counts->patterns.highest < array.offset ||
        counts->patterns.lowest >= array.offset + array.bytes)
      return;
    users.push_back(number);
    canRecount &= !counts->patterns.isPartial;
    step = std::max<uint64_t>(step, widthOf(probe));
  }

  const ProbeTable &table;
  const Tally &tally;
  const SharedArray &array;
  /// The padding may add `room` bytes in all, in multiples of `step` for a row.
  const uint64_t room;
  uint64_t step;
  std::vector<uint32_t> users;
  bool canRecount = true;
};

/// Without the source's shape, the distance between two neighbouring lanes of
/// the worst access is taken for a row, if it divides the buffer. Returns zero
/// if none does.
uint64_t guessRowBytes(const SharedArray &array,
                       std::span<Access *const> accesses) {
  const Access &worst = *std::ranges::max(accesses, {}, [](const Access *each) {
    return each->traffic.cost.excess();
  });
  const std::vector<uint64_t> &lanes = worst.traffic.worst;
  for (size_t lane = 1; lane < lanes.size(); ++lane)
    if (const uint64_t apart = lanes[lane] - lanes[lane - 1];
        array.holds(lanes[lane]) && array.holds(lanes[lane - 1]) &&
        apart > widthOf(worst.probe) && apart >= 16 && apart < array.bytes &&
        array.bytes % apart == 0)
      return apart;
  return 0;
}

/// Returns how many fewer blocks fit in a multiprocessor if each has more
/// shared memory.
unsigned blocksLostTo(const KernelSummary &summary, uint64_t bytes) {
  if (!summary.occupancy)
    return 0;
  const auto padded = summary.module.gpu->occupancyOf(
      summary.resources,
      {summary.shape.threads, summary.shape.sharedBytes + bytes});
  return summary.occupancy->blocks - (padded ? padded->blocks : 0);
}

/// `added` counts the bytes of all the paddings that have been advised.
void advise(const KernelSummary &summary, const SharedArray &array,
            std::span<Access *const> conflicted, uint64_t &added) {
  const uint64_t used = summary.profile.kernel.staticSharedBytes + added;
  const uint64_t limit =
      array.isStatic ? simt::kMaxStaticSharedBytes : UINT32_MAX;
  const Search search(summary, array, limit - std::min(limit, used));
  const std::optional<Layout> layout = search.run(
      array.rowBytes ? array.rowBytes : guessRowBytes(array, conflicted));
  if (!layout)
    return;
  const uint64_t more = array.bytes / layout->rowBytes * layout->padding;
  const unsigned lost = blocksLostTo(summary, added + more);
  if (lost != 0 && summary.occupancy && lost == summary.occupancy->blocks)
    return;
  added += more;
  const uint64_t padded = layout->rowBytes + layout->padding;
  const std::string advice =
      array.rowBytes
          ? concat("pad its rows to ", padded / array.elementBytes)
          : concat("pad each ", layout->rowBytes, " bytes of it to ", padded);
  for (Access *access : conflicted)
    if (const Cost cost = search.costOf(access->numbers, *layout);
        cost.actual < access->traffic.cost.actual)
      access->padding = {advice, cost.actual, lost};
}

} // namespace

void adviseOnSharedMemory(KernelSummary &summary) {
  const std::vector<Access *> accesses = sharedAccessesOf(summary);
  uint64_t added = 0;
  for (const SharedArray &array : arraysOf(summary)) {
    std::vector<Access *> conflicted;
    for (Access *access : accesses) {
      if (!array.holds(firstAddressOf(*access)))
        continue;
      if (access->buffer.empty())
        access->buffer = array.name;
      if (access->traffic.cost.excess() != 0)
        conflicted.push_back(access);
    }
    if (!conflicted.empty() && !array.hasOtherRows)
      advise(summary, array, conflicted, added);
  }
}

} // namespace gantry::cpu::profile
