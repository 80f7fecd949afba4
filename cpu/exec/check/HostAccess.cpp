// Puts the host's bad accesses into words, and reports them from the signal
// handler.

#include "cpu/exec/check/HostAccess.h"

#include "cpu/exec/check/DevicePages.h"
#include "cpu/exec/check/PendingResults.h"
#include "runtime/support/Text.h"
#include "runtime/support/os/AddressSpace.h"
#include "runtime/support/process/Checking.h"
#include "runtime/support/process/FaultFilter.h"
#include "runtime/trace/Finding.h"

#include <boost/context/fiber.hpp>

#include <csignal>
#include <cstdio>

namespace gantry::cpu::check {
namespace {

constexpr size_t kReportStackBytes = 1 << 20;

/// Returns the finding, if the host must not use all of a range that reaches
/// into an allocation or its redzones.
std::optional<std::string> explainHostAccess(const Allocation &allocation,
                                             const char *address, size_t bytes,
                                             bool isWrite) {
  const Extent &extent = allocation.extent;
  const bool isShared = extent.kind == Extent::Kind::Managed;
  const auto access = [&] {
    return concat("the host ", isWrite ? "writes " : "reads ",
                  isShared ? "" : "device memory at ",
                  static_cast<const void *>(address), ", offset ",
                  address - extent.start, " of ", extent.describe());
  };
  if (allocation.isFreed)
    return concat("use after free: ", access());
  if (!isShared)
    return concat("host access: ", access(),
                  "; copy it with gpu.memcpy, or allocate it as host_shared");
  if (const size_t offset = address - extent.start;
      offset > extent.bytes || bytes > extent.bytes - offset)
    return concat("out of bounds: ", access());
  if (const auto writer = findPendingWriter(extent, address, bytes))
    return concat("missing wait: ", access(), ", which ", *writer,
                  " writes; wait for its token with gpu.wait first");
  return std::nullopt;
}

/// An alternate signal stack is too small for an embedder's error handler, so
/// the report gets a stack of its own. Other signals would then overwrite this
/// one's frame, and so are blocked until the signal handler returns.
void reportFromSignal(const std::string &finding, const std::string &actor) {
  namespace context = boost::context;
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  context::fiber(std::allocator_arg,
                 context::fixedsize_stack(kReportStackBytes),
                 [&](context::fiber &&handler) {
                   reportHostFinding(finding, actor);
                   return std::move(handler);
                 })
      .resume();
}

/// It may lock and allocate, because neither the allocator nor the holders of
/// the checker's locks touch a closed page.
bool filterHostFault(const char *address, bool isWrite) {
  const std::optional<Allocation> allocation = findAllocation(address, 1);
  if (!allocation)
    return false;
  if (!isClosed(address)) // Another thread may have just opened it.
    return isAccessible(address, 1, isWrite);
  const bool isHost = !DeviceScope::isEntered();
  if (!isHost && allocation->isFreed)
    return false;
  std::optional<std::string> finding;
  if (isHost && isChecking())
    finding = explainHostAccess(*allocation, address, 1, isWrite);
  dropResults(allocation->extent.start);
  openPages(allocation->reach);
  if (finding)
    reportFromSignal(*finding, concat("host code that uses ",
                                      allocation->extent.describe()));
  return true;
}

} // namespace

void watchHostAccesses() {
  setFaultFilter(filterHostFault);
  DeviceScope::enable();
}

bool refusesHost(const void *start, size_t bytes, bool isWrite, char *why,
                 size_t whyBytes) {
  const char *address = static_cast<const char *>(start);
  const std::optional<Allocation> allocation = findAllocation(address, bytes);
  const std::optional<std::string> finding =
      allocation ? explainHostAccess(*allocation, address, bytes, isWrite)
                 : std::nullopt;
  if (finding)
    std::snprintf(why, whyBytes, "%s", finding->c_str());
  return finding.has_value();
}

} // namespace gantry::cpu::check
