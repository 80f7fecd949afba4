// Holds all that a profile's report needs of one module, so that the module
// itself may be unloaded before the report is written.

#ifndef GANTRY_CPU_PROFILE_MODULEPROFILE_H
#define GANTRY_CPU_PROFILE_MODULEPROFILE_H

#include "cpu/abi/Program.h"
#include "cpu/exec/common/BufferNames.h"
#include "cpu/exec/profile/Tally.h"

#include <optional>

namespace gantry::cpu::profile {

/// What one thread of a kernel would use on a GPU. What is not known is absent.
struct Resources {
  std::optional<unsigned> registers = {}, barriers = {}, localBytes = {};
  std::optional<unsigned> spillStoreBytes = {}, spillLoadBytes = {};
  /// Where the figures come from, which is "ptxas" or "the cubin", or else the
  /// reason why the registers are not known.
  std::string origin = {};
};

/// How much of a kernel one multiprocessor holds at once.
struct Occupancy {
  struct Limit {
    const char *name;
    unsigned blocks;
  };

  unsigned blocks, warps, mostWarps;
  /// How many blocks each resource would allow by itself.
  std::vector<Limit> limits;
};

struct BlockShape {
  unsigned threads;
  /// It counts both static and dynamic shared memory.
  size_t sharedBytes;

  auto operator<=>(const BlockShape &) const = default;
};

/// Describes the GPU that a module is meant for. It need not be thread-safe.
class Gpu {
public:
  virtual ~Gpu() = default;
  /// Returns a name such as "sm_80".
  virtual std::string chip() const = 0;
  virtual Resources resourcesOf(const std::string &kernel) = 0;
  virtual std::optional<Occupancy> occupancyOf(const Resources &resources,
                                               BlockShape shape) const = 0;
};

struct KernelProfile {
  /// A copy of the kernel's description. Its code may have been unloaded, so it
  /// must not be run.
  Kernel kernel;
  /// A launch that has failed is counted as far as it got.
  uint64_t launches = 0, failedLaunches = 0;
  /// The kernel's counts, which are absent until its first launch.
  std::optional<Tally> tally = {};
  /// How many blocks of each shape have been launched.
  std::map<BlockShape, uint64_t> blocks = {};
  /// The kernel's resources, if a cubin has given them.
  std::optional<Resources> ofCubin = {};
};

/// The profile of one module. Reports.cpp owns every instance, and guards them
/// with its lock.
class ModuleProfile {
public:
  /// The path of the report that it goes to.
  std::string path;
  /// These two are those of the module's simt::Input.
  std::string language, code;
  bool isChecked;
  std::shared_ptr<const ProbeTable> table;
  BufferNames bufferNames;
  std::vector<KernelProfile> kernels = {};
  /// It is null for AMD's GPUs.
  std::unique_ptr<Gpu> gpu = {};
};

} // namespace gantry::cpu::profile

#endif // GANTRY_CPU_PROFILE_MODULEPROFILE_H
