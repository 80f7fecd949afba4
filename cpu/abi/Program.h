// A module compiled for this machine.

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
  simt::ClusterDemand cluster = {};
  unsigned warpSize = 0;
  bool isLockstep = false;
  size_t staticSharedBytes = 0;
  /// All the stack that a thread's own frames need between two stack checks.
  size_t frameBytes = 0;
  /// It may recurse, or allocate a variable amount of stack.
  bool checksStack = false;
  /// A measure of how long it would take to compile as loops.
  size_t instructions = 0;
  /// What has been compiled of it as loops.
  std::shared_ptr<ExecutorChoices> executorChoices = {};
};

struct Program {
  struct Global {
    void *address;
    size_t bytes;
  };

  std::vector<Kernel> kernels;
  /// Those with external linkage.
  std::map<std::string, Global, std::less<>> globals;
  /// Owns the machine code and the globals.
  std::shared_ptr<void> code;
  /// Only in a checked run.
  std::shared_ptr<check::ModuleInfo> moduleInfo;

  /// For compiling kernels as loops later: the retargeted module, and the
  /// addresses of its globals and of the host functions that it calls.
  std::string bitcode;
  simt::HostSymbols symbols;
  /// What identifies it in the disk cache, or empty if it is not there.
  std::string cacheKey;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_ABI_PROGRAM_H
