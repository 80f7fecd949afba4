// Declares the passes that take a module from the SIMT form to code that runs
// on fibers, in the order in which Compile.cpp runs them. It also has the
// pipelines of LLVM's own passes that cpu/compiler/loops uses.

#ifndef GANTRY_CPU_COMPILER_JIT_PASSES_H
#define GANTRY_CPU_COMPILER_JIT_PASSES_H

#include "cpu/abi/Program.h"
#include "cpu/compiler/simt/Form.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace gantry::cpu::jit {

/// Inserts Op::Yield wherever a thread may access shared memory that another
/// has accessed with no barrier in between.
void insertYields(llvm::Module &module);

/// Replaces the shared globals by addresses in the running block's shared
/// memory. Returns how many static bytes each kernel needs. It also records
/// each buffer for the program's checks and its profile, if it has those.
std::vector<size_t> placeSharedMemory(simt::Form &form, Program &program);

/// Makes line tables into full debug information, in which the parameters of
/// each function, and threadIdx, blockIdx, blockDim and gridDim, are variables.
void describeVariables(llvm::Module &module);

/// Returns the name that `retarget` gives a function. The prefix keeps it from
/// being taken for a function of the C library.
inline std::string deviceSymbol(std::string_view name) {
  return std::string("device.").append(name);
}

/// Makes the module one for the host. It drops the GPU's attributes and calling
/// conventions, and keeps the GPU's results where the host's would differ:
/// division does not trap, and conversions to integers saturate.
void retarget(llvm::Module &module, const llvm::TargetMachine &target);

/// Inserts Op::Spin, which lets the block's other fibers run, wherever a loop
/// may be waiting for another thread (see simt/Polls.h). Fibers are not
/// preempted, so such a loop would otherwise never end.
void insertSpinPoints(llvm::Module &module);

/// Adds a function named `symbol` that unpacks a buffer of arguments and calls
/// the kernel. Records the buffer's layout in `description`.
void addEntry(llvm::Function &kernel, const std::string &symbol,
              Kernel &description);

/// Turns Op::Id and Op::Shared into loads from the running thread's
/// ThreadState.
void lowerThreadState(llvm::Module &module);

/// Runs LLVM's -O2 pipeline.
void optimize(llvm::Module &module, llvm::TargetMachine &target);

/// Inserts Op::CheckStack wherever the stack can grow without a static bound:
/// in functions that were not inlined, and at dynamic allocas. Returns whether
/// there was such a place.
bool insertStackChecks(llvm::Module &module);

/// These four are for cpu/compiler/loops. The first optimises a thread's
/// function before its private memory is placed.
void simplifyThread(llvm::Function &thread, llvm::TargetMachine &target);
/// Leaves a thread's function in the form that loops::Flow needs.
void normalizeThread(llvm::Function &thread, llvm::TargetMachine &target);
/// Cleans up a gang's function before it is split at its barriers.
void removeDeadCode(llvm::Function &gang, llvm::TargetMachine &target);
/// Optimises the finished loops over blocks and gangs.
void optimizeLoops(llvm::Function &run, llvm::TargetMachine &target);

std::string emitObject(llvm::Module &module, llvm::TargetMachine &target);

} // namespace gantry::cpu::jit

#endif // GANTRY_CPU_COMPILER_JIT_PASSES_H
