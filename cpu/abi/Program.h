// Describes a GPU module that has been compiled for the host's processor, and
// its kernels.

#ifndef GANTRY_CPU_ABI_PROGRAM_H
#define GANTRY_CPU_ABI_PROGRAM_H

#include "cpu/abi/Operations.h"

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gantry::cpu {

namespace check {
struct ModuleInfo;
} // namespace check
namespace profile {
struct ProbeTable;
class ModuleProfile;
} // namespace profile
class ExecutorChoices;

using Dim3 = std::array<uint32_t, 3>;

struct Kernel {
  /// Where one parameter lies in the packed arguments.
  struct Parameter {
    size_t offset, bytes;
  };

  std::string name;
  /// Runs one thread, on a fiber of the executor.
  void (*entry)(const void *arguments) = nullptr;
  std::vector<Parameter> parameters = {};
  size_t argumentBytes = 0;
  unsigned maxThreads = 0;
  /// The only shape that a block may have, or zeros.
  Dim3 requiredBlock = {};
  simt::ClusterAttributes cluster = {};
  unsigned warpSize = 0;
  bool isLockstep = false;
  size_t staticSharedBytes = 0;
  /// All the stack that a thread's own frames need between two stack checks.
  size_t frameBytes = 0;
  /// Whether it checks for stack overflow, because code in its module may
  /// recurse or allocate a variable amount of stack.
  bool checksStack = false;
  /// Its number of instructions, which estimates how long it would take to
  /// compile as vectorised loops.
  size_t instructions = 0;
  /// For each shape of block, the executor that runs it and any code that has
  /// been compiled as loops.
  std::shared_ptr<ExecutorChoices> executorChoices = {};

  /// Returns where a block's dynamic shared memory begins, after the static.
  size_t dynamicSharedOffset() const {
    constexpr size_t step = simt::kDynamicSharedAlignment;
    return (staticSharedBytes + step - 1) / step * step;
  }
};

struct Program {
  struct Global {
    void *address;
    size_t bytes;
  };

  std::vector<Kernel> kernels;
  /// The globals that have external linkage.
  std::map<std::string, Global, std::less<>> globals;
  /// Owns the machine code and the globals.
  std::shared_ptr<void> code;
  /// What the checks know of the module. It is null unless the run is checked.
  std::shared_ptr<check::ModuleInfo> moduleInfo;
  /// These are null unless the module is profiled. `probes` describes its
  /// instructions, and `profile` holds their counts.
  std::shared_ptr<profile::ProbeTable> probes;
  std::shared_ptr<profile::ModuleProfile> profile;
  /// Whether it is compiled for a debugger, and so is not optimised.
  bool isDebuggable = false;

  /// These two are kept to compile kernels as loops later. They are the module
  /// as retargeted to the host, and the addresses of its globals and of the
  /// host functions that it calls.
  std::string bitcode;
  simt::HostSymbols symbols;
  /// Its key in the disk cache, or empty if it is not there.
  std::string cacheKey;

  /// Says why its kernels can run only on fibers, or returns null if they can
  /// be compiled as loops.
  const char *whyOnFibers() const {
    return moduleInfo     ? "fibers: this is a checked run"
           : probes       ? "fibers: this is a profiled run"
           : isDebuggable ? "fibers: it is compiled for a debugger"
                          : nullptr;
  }

  /// Returns the bytes of a global, or none if there is no such global.
  std::string_view contentsOf(std::string_view name) const {
    const auto found = globals.find(name);
    if (found == globals.end())
      return {};
    return {static_cast<const char *>(found->second.address),
            found->second.bytes};
  }
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_ABI_PROGRAM_H
