// Declares the passes and intrinsic rewrites that make up the AMDGPU front end.
// FrontEnd.cpp runs them.

#ifndef GANTRY_CPU_COMPILER_AMDGPU_PASSES_H
#define GANTRY_CPU_COMPILER_AMDGPU_PASSES_H

#include "cpu/compiler/amdgpu/FrontEnd.h"
#include "cpu/compiler/simt/Builder.h"

#include "llvm/IR/IntrinsicsAMDGPU.h"

namespace gantry::cpu::amdgpu {

/// Ends a message about what the CPU device cannot run.
inline constexpr const char *kUseGpu =
    ", which the CPU device cannot run; run it on a GPU, with format=bin";

/// Ends a message about code that seems to be for another chip.
inline constexpr const char *kSetChip =
    "; set GANTRY_CPU_AMD_CHIP to the chip that the program was lowered for";

/// Throws an Error which says that the function of `user` has `what`, and that
/// the CPU device cannot run it.
[[noreturn]] void refuse(const llvm::Instruction &user,
                         const llvm::Twine &what);

/// Returns an intrinsic's immediate argument, which LLVM's verifier has checked
/// to be a constant.
inline uint64_t immediate(const llvm::CallInst &call, unsigned index) {
  return llvm::cast<llvm::ConstantInt>(call.getArgOperand(index))
      ->getZExtValue();
}

/// Emits the code that replaces one call of an intrinsic, and returns its
/// result.
using Rewrite = std::function<llvm::Value *(simt::Builder &, llvm::CallInst &)>;
/// Returns an empty function if the intrinsic is not an arithmetic one.
Rewrite arithmeticRewrite(llvm::Intrinsic::ID id);

/// A Rewrite for an operation that involves other lanes of the wave. The last
/// argument is the mask of the active lanes, which make the call together.
using LaneRewrite = std::function<llvm::Value *(
    simt::Builder &, llvm::CallInst &, llvm::Value *)>;
/// These return an empty function for an intrinsic of another family.
LaneRewrite laneRewrite(llvm::Intrinsic::ID id, const Chip &chip);
LaneRewrite matrixRewrite(llvm::StringRef name, const Chip &chip);

/// Removes the calls of s_setreg, which sets the wave's rounding mode, and
/// makes the operations that follow them round in that mode.
void lowerModeWrites(llvm::Module &module);

/// Inlines every direct call, other than of functions that lead to a recursion.
/// Convergence and buffer resources can be traced only within one function.
void inlineCalls(llvm::Module &module);

/// Inserts Op::Converge so that a wave's lanes meet where they would in
/// lockstep. Returns the mask of active lanes for each basic block that calls
/// one of `laneOperations`.
llvm::DenseMap<llvm::BasicBlock *, llvm::Value *>
insertConvergence(llvm::ArrayRef<llvm::Function *> laneOperations);

/// Makes the GPU's 32-bit pointers to LDS and private memory work as the host's
/// 64-bit ones. In memory and as integers they keep 32 bits.
void widenPointers(llvm::Function &function);

/// Turns accesses through buffer resources into plain accesses, with the bounds
/// checks that the hardware makes.
void lowerBuffers(llvm::Function &function, const Chip &chip);

/// Provides the implicit kernel arguments and the HSA dispatch packet, and
/// serves hostcalls, which printf makes. Returns whether there are any.
bool lowerArguments(simt::Form &form);

} // namespace gantry::cpu::amdgpu

#endif // GANTRY_CPU_COMPILER_AMDGPU_PASSES_H
