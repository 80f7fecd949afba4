// Adds counts up, and bounds the patterns that are kept.

#include "cpu/exec/profile/Tally.h"

namespace gantry::cpu::profile {
namespace {

/// These bound the patterns of one instruction, and of a kernel.
constexpr size_t kMostPatterns = 1 << 12, kMostPatternsInAll = 1 << 15;

} // namespace

void Traffic::add(const Traffic &other) {
  requests += other.requests;
  bytes += other.bytes;
  cost.add(other.cost);
  if (isWorse(other.worstCost)) {
    worstCost = other.worstCost;
    worst = other.worst;
  }
}

void Patterns::cover(const Offsets &offsets) {
  for (const uint32_t offset : offsets)
    if (offset != kInactive) {
      lowest = std::min(lowest, offset);
      highest = std::max(highest, offset);
    }
}

Tally::Tally(const ProbeTable &table)
    : segments(table.segments.size()), probes(table.probes.size()) {}

void Tally::addPattern(Patterns &patterns, const Offsets &offsets,
                       Patterns::Seen seen) {
  patterns.cover(offsets);
  if (const auto known = patterns.seen.find(offsets);
      known != patterns.seen.end()) {
    known->second.times += seen.times;
  } else if (patterns.seen.size() < kMostPatterns &&
             patternCount < kMostPatternsInAll) {
    patterns.seen.emplace(offsets, seen);
    ++patternCount;
  } else {
    patterns.isPartial = true;
  }
}

void Tally::add(const Tally &other) {
  lanesLeftBehind += other.lanesLeftBehind;
  for (size_t index = 0; index < segments.size(); ++index) {
    segments[index].executions += other.segments[index].executions;
    segments[index].lanes += other.segments[index].lanes;
  }
  for (size_t index = 0; index < probes.size(); ++index) {
    const ProbeCounts *more = other.probes[index].get();
    if (!more)
      continue;
    ProbeCounts &own = of(index);
    own.global.add(more->global);
    own.shared.add(more->shared);
    own.divergent += more->divergent;
    for (size_t kind = 0; kind < own.elsewhere.size(); ++kind)
      own.elsewhere[kind] += more->elsewhere[kind];
    Patterns &patterns = own.patterns;
    for (const auto &[offsets, seen] : more->patterns.seen)
      addPattern(patterns, offsets, seen);
    patterns.isPartial |= more->patterns.isPartial;
    patterns.lowest = std::min(patterns.lowest, more->patterns.lowest);
    patterns.highest = std::max(patterns.highest, more->patterns.highest);
  }
}

} // namespace gantry::cpu::profile
