// Counts the CPUs this process may use.

#include "runtime/support/Cpus.h"

#include "runtime/support/KernelFile.h"

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <sched.h>

namespace gantry {
namespace {

constexpr unsigned kNoQuota = UINT_MAX;

bool namesCpu(std::string_view controllers) {
  return std::ranges::count(splitFields(controllers, ','), "cpu") != 0;
}

/// Finds the group in /proc/self/cgroup, whose lines are "id:controllers:path".
/// Version 2 lists no controllers.
std::optional<std::string_view> findGroup(std::string_view groups,
                                          bool version2) {
  for (std::string_view line : splitFields(groups, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const size_t colon = line.find(':');
    if (version2 ? colon == 0 : namesCpu(line.substr(0, colon)))
      return line.substr(colon + 1);
  }
  return std::nullopt;
}

/// The quota of one group. Where there is none, the files say "max" or "-1".
unsigned quotaOf(const std::string &folder, bool version2) {
  const std::string text =
      version2 ? readKernelFile(folder + "/cpu.max")
               : readKernelFile(folder + "/cpu.cfs_quota_us") +
                     readKernelFile(folder + "/cpu.cfs_period_us");
  char *rest = nullptr;
  const long long time = std::strtoll(text.c_str(), &rest, 10);
  const long long period = std::strtoll(rest, nullptr, 10);
  if (time <= 0 || period <= 0)
    return kNoQuota;
  return std::min<long long>((time - 1) / period + 1, kNoQuota);
}

/// The tightest quota that shows under one line of /proc/self/mountinfo:
/// "id parent device subtree folder options... - type source controllers".
unsigned quotaUnderMount(std::string_view mount, std::string_view groups,
                         const std::string &root) {
  const std::vector<std::string_view> fields = splitFields(mount, ' ');
  if (fields.size() < 10)
    return kNoQuota;
  const std::string_view type = fields[fields.size() - 3];
  const bool version2 = type == "cgroup2";
  if (!version2 && !(type == "cgroup" && namesCpu(fields.back())))
    return kNoQuota;
  std::optional<std::string_view> group = findGroup(groups, version2);
  // A container sees only its own subtree.
  const std::string_view subtree = fields[3];
  if (!group || !group->starts_with(subtree))
    return kNoQuota;
  group->remove_prefix(subtree.size());

  std::string folder = root + std::string(fields[4]);
  unsigned quota = quotaOf(folder, version2);
  for (const std::string_view name : splitFields(*group, '/')) {
    folder.append("/").append(name);
    quota = std::min(quota, quotaOf(folder, version2));
  }
  return quota;
}

} // namespace

std::optional<unsigned> cpuQuota(const std::string &root) {
  const std::string groups = readKernelFile(root + "/proc/self/cgroup");
  const std::string mounts = readKernelFile(root + "/proc/self/mountinfo");
  unsigned quota = kNoQuota;
  for (const std::string_view mount : splitFields(mounts, '\n'))
    quota = std::min(quota, quotaUnderMount(mount, groups, root));
  return quota == kNoQuota ? std::nullopt : std::optional(quota);
}

unsigned affinityCount() {
  // One cpu_set_t holds 1024 CPUs; Linux can be built for 8192.
  cpu_set_t allowed[8];
  if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
    return 1;
  return CPU_COUNT_S(sizeof allowed, allowed);
}

} // namespace gantry
