// Creates each vendor's DriverCore, turns faults into sticky errors, and
// implements the exported controls that clear faults, count live objects and
// choose the executor.

#include "cpu/api/common/DriverCore.h"

#include "cpu/api/common/Calls.h"
#include "cpu/device/ExecutorChoice.h"
#include "cpu/exec/check/CheckedRun.h"
#include "cpu/profile/Reports.h"
#include "gantry/cpu_device.h"
#include "runtime/support/os/Fork.h"

#include <cstdlib>

namespace gantry::cpu {
namespace {

uint64_t recoveries;

Status statusOf(Fault::Kind kind) {
  switch (kind) {
  case Fault::Kind::BadAddress:
    return Status::IllegalAddress;
  case Fault::Kind::Misaligned:
    return Status::MisalignedAddress;
  case Fault::Kind::Assertion:
    return Status::Assert;
  case Fault::Kind::StackOverflow:
    return Status::StackError;
  case Fault::Kind::Stopped:
    break;
  }
  return Status::LaunchFailed;
}

/// Adds up `count` over the driver APIs that have started.
template <typename Count>
int64_t total(Count count) {
  int64_t sum = 0;
  for (DriverCore *driver : DriverCore::all())
    sum += count(*driver);
  return sum;
}

/// Returns -1 for an unknown kind.
int64_t liveCount(std::string_view kind) {
  if (kind == "streams")
    return total([](DriverCore &d) { return d.streams.count(); });
  if (kind == "events")
    return total([](DriverCore &d) { return d.events.count(); });
  if (kind == "modules")
    return total([](DriverCore &d) { return d.modules.count(); });
  if (kind == "graphs")
    return total([](DriverCore &d) {
      return d.graphs.count() + d.executableGraphs.count();
    });
  if (kind == "allocations" || kind == "registrations")
    return total([&](DriverCore &d) {
      return d.devices.memory.count(kind == "registrations");
    });
  return -1;
}

/// A client may exit with no wait for its last launch.
void finishProfiles() {
  if (ForkWatch::inChild() || !profile::hasReports())
    return;
  for (DriverCore *core : DriverCore::all())
    for (int device = 0; device < core->devices.deviceCount; ++device)
      core->devices.queues.waitForDevice(device);
  profile::finishReports();
}

} // namespace

DriverCore::DriverCore(bool reusesStreamHandles, CaptureMode &(*threadMode)())
    : captures(devices.queues, threadMode),
      streams("stream", reusesStreamHandles) {
  registerForHolds();
}

void DriverCore::startIn(Slot &slot, bool reusesStreamHandles,
                         CaptureMode &(*threadMode)(), void (*atExit)()) {
  require(!ForkWatch::inChild(), Status::NotInitialized, "used after fork");
  std::call_once(slot.once, [&] {
    ForkWatch::start();
    std::atexit(atExit);
    [[maybe_unused]] static const int once = std::atexit(finishProfiles);
    slot.driver.store(new DriverCore(reusesStreamHandles, threadMode));
  });
}

DriverCore &DriverCore::startedIn(const Slot &slot) {
  DriverCore *started = slot.driver.load();
  require(started, Status::NotInitialized,
          "the driver has not been initialised");
  require(!ForkWatch::inChild(), Status::NotInitialized, "used after fork");
  require(!slot.isExiting.load(), Status::Deinitialized,
          "the process is exiting");
  return *started;
}

void DriverCore::requireDevice(int device) const {
  require(device >= 0 && device < devices.deviceCount, Status::InvalidDevice,
          "there is no device ", device);
}

void DriverCore::checkStickyError(int device) {
  if (const Fault *fault = devices.faultOf(device)) {
    devices.flushOutput();
    throw ApiError(statusOf(fault->kind), fault->message);
  }
}

void DriverCore::synchronize(int device) {
  devices.queues.waitForDevice(device);
  check::noteDriverWait();
  devices.flushOutput();
  checkStickyError(device);
}

} // namespace gantry::cpu

const uint64_t *gantryCpuRecoveries() { return &gantry::cpu::recoveries; }

const char *gantryCpuFinding() {
  using namespace gantry::cpu;
  for (const DriverCore *driver : DriverCore::all())
    for (int device = 0; device < driver->devices.deviceCount; ++device)
      if (const Fault *fault = driver->devices.faultOf(device);
          fault && !fault->report.empty())
        return fault->report.c_str();
  return nullptr;
}

void gantryCpuClearFaults() {
  ++std::atomic_ref(gantry::cpu::recoveries);
  for (gantry::cpu::DriverCore *driver : gantry::cpu::DriverCore::all())
    driver->devices.clearFaults();
}

int64_t gantryCpuLiveCount(const char *kind) {
  using namespace gantry::cpu;
  if (std::string_view(kind) == "sparse objects")
    return sparseObjects.load();
  return liveCount(kind);
}

void gantryCpuUseExecutor(int executor) {
  gantry::cpu::useExecutor(static_cast<gantry::CpuExecutor>(executor));
}

const char *gantryCpuExecutorOf(void *function, unsigned x, unsigned y,
                                unsigned z) {
  return static_cast<gantry::cpu::Function *>(function)
      ->kernel->executorChoices->of({x, y, z})
      .executor();
}
