// Tells the user why a call has failed, where the client is not Gantry's
// wrapper. Other clients show only the error's code, or ignore it.

#include "cpu/api/cuda/DriverApi.h"
#include "gantry/cpu_device.h"
#include "runtime/support/os/Fork.h"
#include "runtime/support/process/ErrorPolicy.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <set>
#include <unistd.h>

namespace gantry::cpu::cuda {
namespace {

std::atomic<bool> isServingAsDriver;

/// Messages that have numbers in them are not all kept.
void sayOnce(const std::string &message) {
  constexpr size_t mostSaid = 1000;
  static std::mutex &mutex = *new std::mutex;
  static auto &said = *new std::set<std::string>;
  std::unique_lock lock(mutex);
  const bool isNew = said.size() < mostSaid && said.insert(message).second;
  lock.unlock();
  if (isNew)
    notify(message);
}

/// Clients call many functions only to learn whether they fail, such as those
/// that ask about a pointer.
bool isWorthSaying(std::string_view function, int result) {
  return result == CUDA_ERROR_NOT_SUPPORTED ||
         (result != CUDA_ERROR_DEINITIALIZED &&
          std::ranges::any_of(std::array{"cuLaunch", "cuLibraryLoad",
                                         "cuMemcpy", "cuMemset", "cuModuleLoad",
                                         "cuTensorMap"},
                              [&](const char *family) {
                                return function.starts_with(family);
                              }));
}

/// Says what has faulted a device, and returns whether anything has.
bool sayFaults() {
  bool hasFault = false;
  for (const DriverCore *core : DriverCore::all())
    for (int device = 0; device < core->devices.deviceCount; ++device)
      if (const Fault *fault = core->devices.faultOf(device)) {
        sayOnce(fault->report.empty() ? fault->message : fault->report);
        hasFault = true;
      }
  if (hasFault && settings().onError == OnError::Abort)
    std::abort();
  return hasFault;
}

/// A checked run must not pass because its client has ignored an error, or has
/// not waited.
void failAtExit(int status, void *) {
  if (ForkWatch::inChild() || !settings().check)
    return;
  for (DriverCore *core : DriverCore::all())
    for (int device = 0; device < core->devices.deviceCount; ++device)
      core->devices.queues.waitForDevice(device);
  if (sayFaults() && status == 0 && settings().onError == OnError::Exit) {
    std::fflush(nullptr);
    _exit(1);
  }
}

} // namespace

void noteFailure(std::string_view function, const ApiError &error) {
  if (ForkWatch::inChild())
    return;
  log(error.what());
  if (isServingAsDriver.load() && !sayFaults() &&
      isWorthSaying(function, error.result))
    sayOnce(concat(function, ": ", error.what()));
}

CUresult refuseFunction(std::string_view function) {
  const std::string message =
      concat("the CPU device does not support ", function);
  log(message);
  sayOnce(message);
  return CUDA_ERROR_NOT_SUPPORTED;
}

/// The tables are private to NVIDIA's libraries. cuda-python asks for one and
/// does without it.
CUresult cuGetExportTableBody(const void **table, const CUuuid *id) {
  constexpr unsigned char forRuntime[] = {0x6b, 0xd5, 0xfb, 0x6c, 0x5b, 0xf4,
                                          0xe7, 0x4a, 0x89, 0x87, 0xd9, 0x39,
                                          0x12, 0xfd, 0x9d, 0xf9};
  output(table) = nullptr;
  if (id && std::memcmp(id->bytes, forRuntime, sizeof forRuntime) == 0)
    sayOnce("the CPU device cannot serve the CUDA runtime (cudart), which "
            "nvcc's programs, CuPy and "
            "PyTorch's CUDA builds use: it needs parts of the driver that are "
            "not documented. Load the "
            "kernel's PTX with the driver API, or with gantry.load");
  return CUDA_ERROR_NOT_SUPPORTED;
}

} // namespace gantry::cpu::cuda

void gantryCpuServeAsDriver() {
  using namespace gantry::cpu::cuda;
  if (!isServingAsDriver.exchange(true))
    on_exit(failAtExit, nullptr);
}
