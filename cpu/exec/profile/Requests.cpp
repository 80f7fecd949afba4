// Counts the sectors and the wavefronts of a request.

#include "cpu/exec/profile/Requests.h"

#include <algorithm>

namespace gantry::cpu::profile {
namespace {

/// Whether each active lane finds lane `t xor distance` inactive, or at its own
/// address.
bool isPaired(const Offsets &offsets, unsigned distance) {
  for (size_t lane = 0; lane < offsets.size(); ++lane)
    if (const uint32_t own = offsets[lane], other = offsets[lane ^ distance];
        own != other && own != kInactive && other != kInactive)
      return false;
  return true;
}

/// Returns the most distinct words that the lanes need from any one bank.
unsigned passesOf(std::span<const uint32_t> offsets, unsigned width) {
  // An access is aligned, so one that is wide meets another in all of its banks
  // or in none. Its first word can then stand for it.
  std::array<uint32_t, simt::kMinWarpSize> words;
  std::array<uint8_t, kBanks> load = {};
  uint32_t *end = words.data();
  for (const uint32_t offset : offsets)
    if (offset != kInactive)
      *end++ = offset / width * width / kBankBytes;
  std::sort(words.data(), end);
  for (const uint32_t word :
       std::span(words.data(), std::unique(words.data(), end)))
    ++load[word % kBanks];
  return std::ranges::max(load);
}

} // namespace

Cost countSectors(std::span<uint64_t> addresses, unsigned bytes) {
  Cost cost = {0, (addresses.size() * bytes + kSectorBytes - 1) / kSectorBytes};
  // A broadcast is common in inner loops.
  if (std::ranges::equal(addresses.subspan(1),
                         addresses.first(addresses.size() - 1)))
    addresses = addresses.first(1);
  else if (!std::ranges::is_sorted(addresses))
    std::ranges::sort(addresses);
  uint64_t uncounted = 0;
  for (const uint64_t address : addresses) {
    const uint64_t end = (address + bytes - 1) / kSectorBytes + 1;
    cost.actual += end - std::max(uncounted, address / kSectorBytes);
    uncounted = end;
  }
  return cost;
}

unsigned groupSize(const Offsets &offsets, const Probe &access) {
  const unsigned lanes =
      kBanks * kBankBytes / std::max(widthOf(access), kBankBytes);
  const bool joinsGroups = access.kind == Probe::Load &&
                           lanes < offsets.size() &&
                           (isPaired(offsets, 1) || isPaired(offsets, 2));
  return joinsGroups ? 2 * lanes : lanes;
}

Cost countWavefronts(const Offsets &offsets, const Probe &access) {
  const unsigned lanes = groupSize(offsets, access);
  Cost cost;
  for (size_t first = 0; first < offsets.size(); first += lanes)
    if (const unsigned passes =
            passesOf(std::span(offsets).subspan(first, lanes), widthOf(access)))
      cost.add({passes, 1});
  return cost;
}

} // namespace gantry::cpu::profile
