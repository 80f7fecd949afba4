// Finds the region of an address, with the alignment that it would have on a
// GPU.

#include "cpu/device/ProfiledLaunch.h"

#include "cpu/profile/Reports.h"

#include <cstring>
#include <utility>

namespace gantry::cpu {

using profile::kSectorBytes;

ProfiledLaunch::ProfiledLaunch(const Program &program, const KernelCall &call,
                               Memory &memory)
    : program(program), call(call), memory(memory) {
  profile::beginLaunch(program, call);
}

profile::Region ProfiledLaunch::regionAt(uint64_t address) const {
  const auto region = memory.find(reinterpret_cast<char *>(address), 1);
  if (!region) {
    for (const auto &[name, global] : program.globals)
      if (const auto start = reinterpret_cast<uint64_t>(global.address);
          address - start < global.bytes)
        return {start, global.bytes, 0,
                std::ranges::count(program.probes->constants, name) != 0};
    return {address, 1};
  }
  const auto start = reinterpret_cast<uint64_t>(region->start);
  if (!region->isRegistered())
    return {start, region->bytes};
  // The host's allocators align an array to only 16 bytes, and a GPU's to 256.
  // So the first array that the kernel is given in a registered range is taken
  // to begin in the first half of a sector.
  uint64_t first = UINT64_MAX;
  for (const Kernel::Parameter &parameter : call.kernel.parameters)
    if (uint64_t word = 0; parameter.bytes == sizeof word) {
      std::memcpy(&word, &call.arguments[parameter.offset], sizeof word);
      if (word - start < region->bytes)
        first = std::min(first, word);
    }
  return {start, region->bytes,
          (first == UINT64_MAX ? start : first) & (kSectorBytes / 2)};
}

void ProfiledLaunch::take(profile::Tracer &tracer) {
  profile::addCounts(
      program, call.kernel,
      std::exchange(tracer.tally, profile::Tally(*program.probes)));
}

void ProfiledLaunch::noteFault(profile::Tracer &tracer) {
  if (hasFault.exchange(true))
    return;
  take(tracer);
  profile::noteFault(program, call.kernel);
}

void ProfiledLaunch::end() { profile::endLaunch(program); }

} // namespace gantry::cpu
