// Reads the kernel driver's list of nodes.

#include "rocm/Topology.h"

#include "runtime/support/Settings.h"

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>

namespace gantry::rocm {

std::string chipOf(const HipApi &api, int device) {
  if (api.isCpuDevice)
    return settings().cpuAmdChip;
  char address[32] = {};
  return api.hipDeviceGetPCIBusIdFn(address, sizeof address - 1, device) ==
                 hipSuccess
             ? chipAt(address)
             : "";
}

std::string chipAt(const std::string &pciAddress, const std::string &nodes) {
  unsigned domain = 0, bus = 0, slot = 0;
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
  if (std::sscanf(pciAddress.c_str(), "%x:%x:%x", &domain, &bus, &slot) != 3)
    return "";
  std::error_code noDriver;
  for (const auto &node :
       std::filesystem::directory_iterator(nodes, noDriver)) {
    std::ifstream file(node.path() / "properties");
    std::map<std::string, uint64_t> properties;
    for (std::string key; file >> key;)
      file >> properties[key];
    // In decimal, two digits each for the minor version and the stepping. The
    // partitions of a card differ in the location's lowest three bits.
    const uint64_t version = properties["gfx_target_version"];
    if (version != 0 && properties["domain"] == domain &&
        properties["location_id"] >> 3 == (bus << 5 | slot))
      return concat("gfx", version / 10'000, version / 100 % 100,
                    "0123456789abcdef"[version % 100 % 16]);
  }
  return "";
}

} // namespace gantry::rocm
