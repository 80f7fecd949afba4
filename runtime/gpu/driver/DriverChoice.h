// Chooses between a vendor's driver and the CPU device, as GANTRY_DEVICE says.
// The CPU device is a library that has the driver's API and runs kernels on the
// processor.

#ifndef GANTRY_RUNTIME_GPU_DRIVER_DRIVERCHOICE_H
#define GANTRY_RUNTIME_GPU_DRIVER_DRIVERCHOICE_H

#include "runtime/support/Error.h"
#include "runtime/support/os/Library.h"

#include <functional>
#include <vector>

namespace gantry::gpu {

/// Says that there is no driver or no GPU. GANTRY_DEVICE=auto falls back for
/// this error alone: running on the CPU in place of a broken driver would hide
/// the problem.
struct NoDevice : Error {
  using Error::Error;
};

/// Records how a driver came to be chosen. It is filled in step by step, so it
/// is of use after a failure too.
struct DriverChoice {
  /// The libraries that were tried, each as "<file>: <what came of it>".
  std::vector<std::string> tried;
  /// The library that was started.
  std::string file;
  bool isCpuDevice = false;
  /// The CPU device's function that makes it usable again after a fault. It is
  /// null for a GPU.
  void (*clearFaults)() = nullptr;
  /// The CPU device's gantryCpuFinding, or null on a GPU.
  const char *(*finding)() = nullptr;
  /// A line that says why GANTRY_DEVICE=auto chose the CPU device, or else
  /// empty.
  std::string notice;
};

/// Tells chooseDriver how to find and start one vendor's driver.
struct Vendor {
  /// The vendor's name, as in "no NVIDIA GPU".
  const char *name;
  /// The file names that its driver may have, the preferred one first. One that
  /// is already loaded in the process wins over all others.
  std::vector<std::string> files;
  /// Binds the library's functions and initialises it. Throws NoDevice, or
  /// another Error.
  std::function<void(const Library &, const std::string &file)> start;
  /// Whether the driver contains an LLVM of its own; see Library.
  bool bringsLlvm = false;
};

/// Opens the chosen library and calls `vendor.start` with it. Throws an Error
/// if no library can be started.
void chooseDriver(const Vendor &vendor, const std::string &cpuDevicePath,
                  DriverChoice &choice);

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_DRIVER_DRIVERCHOICE_H
