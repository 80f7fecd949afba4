// Puts threads and source lines into words, and hands errors to the executor.

#include "cpu/exec/check/Context.h"

#include "cpu/exec/common/Faults.h"
#include "cpu/exec/fibers/Executor.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {
namespace {

std::string nameInCluster(const KernelCall &call, uint32_t thread,
                          uint32_t cluster) {
  constexpr uint32_t each = simt::kMaxThreadsPerBlock;
  Dim3 block = coordinatesOf(cluster, call.grid);
  for (size_t axis = 0; axis < 3; ++axis)
    block[axis] += coordinatesOf(thread / each, call.cluster)[axis];
  return concat('[', join(coordinatesOf(thread % each, call.block), ","),
                "] of block [", join(block, ","), ']');
}

} // namespace

void Context::noteFault(Fault::Kind kind, const Thread &thread, uint32_t site,
                        const std::string &what) const {
  fibers::currentExecutor->noteFault(kind, withLine(site, what), thread.index);
}

void Context::abandon() { fibers::currentExecutor->scheduler.abandon(); }

std::string Context::withLine(uint32_t site, const std::string &what) const {
  const std::string &line = moduleInfo->sites[site].line;
  return line.empty() ? what : concat(line, ": ", what);
}

std::string Context::nameThread(uint32_t thread, uint32_t site,
                                std::optional<uint32_t> cluster) const {
  const std::string &line = moduleInfo->sites[site].line;
  const uint32_t number = cluster.value_or(order.cluster);
  return concat("thread ",
                number == order.cluster
                    ? fibers::currentExecutor->nameOf(thread)
                    : nameInCluster(*call, thread, number),
                line.empty() ? "" : concat(" (", line, ')'));
}

std::string Context::describeWaits() const {
  constexpr size_t mostShown = 4;
  // For each site, the first thread there and how many there are.
  std::map<uint32_t, std::pair<uint32_t, uint32_t>> groups;
  for (const Thread &thread : threads)
    if (!thread.hasEnded)
      ++groups.try_emplace(thread.waitSite, thread.index, 0)
            .first->second.second;
  std::vector<std::string> parts;
  for (const auto &[site, group] : groups)
    if (parts.size() < mostShown)
      parts.push_back(concat(
          nameThread(group.first, site),
          group.second > 1 ? concat(" and ", group.second - 1, " more") : ""));
  return concat("; waiting are ", join(parts, ", "));
}

bool Context::isPrivate(const char *address) const {
  return fibers::currentExecutor->scheduler.isOnStack(address) ||
         static_cast<size_t>(address - call->arguments.data()) <
             call->arguments.size();
}

} // namespace gantry::cpu::check
