// Defines the SIMT form: the vendor-neutral LLVM IR that each front end (ptx,
// nvvm and amdgpu) produces, and that the rest of the compiler takes. It is the
// code of one GPU thread, in which ids, barriers and warp operations are calls
// of the operations in cpu/abi/Operations.h.

#ifndef GANTRY_CPU_COMPILER_SIMT_FORM_H
#define GANTRY_CPU_COMPILER_SIMT_FORM_H

#include "cpu/abi/Operations.h"
#include "runtime/support/process/Checking.h"

#include <functional>
#include <vector>

namespace llvm {
class Function;
class LLVMContext;
class Module;
} // namespace llvm

namespace gantry::cpu::simt {

/// A module in the SIMT form. It has no vendor intrinsic and no inline
/// assembly, and calls only its own functions, LLVM's generic intrinsics, the
/// SIMT operations and `symbols`. Shared memory is still a set of globals in
/// kSharedAddressSpace; one with no size or no definition stands for the
/// dynamic part.
struct Form {
  struct Kernel {
    llvm::Function *function;
    /// The most threads that a block of this kernel may have.
    unsigned maxThreads;
    ClusterAttributes cluster = {};
    /// The only shape that a block may have, or zeros.
    std::array<uint32_t, 3> requiredBlock = {};
  };

  /// The module's LLVMContext owns it, so a Form must not outlive that.
  llvm::Module &module;
  /// This is 32 or 64.
  unsigned warpSize;
  /// Whether a warp's lanes share one program counter, as on AMD's GPUs. If so,
  /// Op::Converge waits for all of them, and releases only those at the
  /// earliest reconvergence point, which is the one with the lowest number.
  bool isLockstep = false;
  unsigned maxStaticSharedBytes = kMaxStaticSharedBytes;
  std::vector<Kernel> kernels = {};
  /// The host functions that the module calls by name.
  HostSymbols symbols = {};
  /// Whether the module is being compiled for a checked run.
  bool isChecked = isChecking();
  /// Whether the front end has marked the instructions, as Probes.h describes.
  bool isProfiled = false;
};

/// The input of a front end. The front end's result must depend only on this
/// and on the settings that compileProgram hashes with it to make the disk
/// cache's key.
struct Input {
  /// "PTX", "NVVM bitcode" or "AMDGPU bitcode". Messages use its last word.
  std::string_view language;
  std::string_view bytes;
};

/// Translates one input into a module of the given context.
using FrontEnd = std::function<Form(llvm::LLVMContext &)>;

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_FORM_H
