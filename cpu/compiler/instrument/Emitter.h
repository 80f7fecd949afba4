// Declares the passes that instrument a function for a checked run, and the
// helpers that they share. cpu/abi/Instrumentation.h describes the calls that
// they insert.

#ifndef GANTRY_CPU_COMPILER_INSTRUMENT_EMITTER_H
#define GANTRY_CPU_COMPILER_INSTRUMENT_EMITTER_H

#include "cpu/abi/Instrumentation.h"
#include "cpu/compiler/simt/Builder.h"

#include "llvm/ADT/MapVector.h"

namespace gantry::cpu::check {

class PrivateArrays;

/// Emits one function's calls of the checks, and records their sites.
class Emitter {
public:
  Emitter(llvm::Function &function, ModuleInfo &moduleInfo, bool isLockstep);

  /// Adds a Site with the instruction's source line to `moduleInfo`, and
  /// returns its index.
  uint32_t addSite(const llvm::Instruction &instruction,
                   Site::Kind kind = Site::Plain);

  /// Emits a call of a check. It casts pointer arguments to the generic address
  /// space.
  llvm::CallInst *emit(simt::Builder &b, Call call,
                       llvm::ArrayRef<llvm::Value *> arguments = {}) const;

  /// Whether it is a shuffle whose result is undefined if its source lane takes
  /// no part. AMD's shuffles have a defined result even then.
  bool isShuffle(const llvm::Instruction &instruction) const;

  llvm::Function &function;
  ModuleInfo &moduleInfo;
  const bool isLockstep;
  /// The running thread's ThreadRecord.
  llvm::Value *threadRecord = nullptr;
};

/// The kind of metadata on the instructions that write a profile's trace.
inline constexpr const char *kIsTracing = "gantry.tracing";

/// Splits the block before `before`, and returns the end of a new one that runs
/// in the rare case that `condition` holds.
llvm::Instruction *insertColdBlock(llvm::Value *condition,
                                   llvm::Instruction *before, bool returns);

/// Drops the attributes that LLVM has inferred for a function, which no longer
/// hold once it is instrumented.
void dropInferredAttributes(llvm::Function &function);

/// Returns the innermost location with a line number in the instruction's chain
/// of inlined calls, or null.
const llvm::DILocation *placeOf(const llvm::Instruction &instruction);
std::string pathOf(const llvm::DILocation &place);

/// Returns the kind of a load, a store or an atomic, and nothing for any other
/// instruction.
std::optional<Access> accessOf(const llvm::Instruction &instruction);

/// Moves the static allocas to the start of the entry block, so that they stay
/// there if it is split, and returns them.
llvm::SmallVector<llvm::AllocaInst *> hoistAllocas(llvm::Function &function);

/// Prepares a function for instrumentation. It removes unreachable blocks,
/// moves the static allocas to the start and promotes those that it can to
/// registers, and scalarises masked accesses.
void simplify(llvm::Function &function);

/// Makes the code store the site of each barrier, warp operation and fiber call
/// in its ThreadRecord. It also adds Call::PollIteration to the loops that may
/// be spinning, so that the checks can find a deadlock.
void markWaits(Emitter &emitter);

/// Checks each use of a wgmma's accumulator. It must come before any other pass
/// has added code.
void followAccumulators(Emitter &emitter);

/// Fills in the site of an atomic access or a fence, and adds the call that
/// follows it. `access` means nothing for a fence.
void followMemoryOrder(Emitter &emitter, llvm::Instruction &instruction,
                       uint32_t site, Access access = Access::Read);

/// Recognises a value that is a sum over a warp's lanes by butterfly shuffles.
/// Returns a mask such that lanes whose numbers differ only in those bits have
/// the same sum, but for rounding. Returns 0 for any other value.
uint32_t lanesWithSameSum(llvm::Value *stored);

/// Propagates each load's shadow and origin along with its value, as
/// MemorySanitizer does, and reports a bad value where it is used. `verdicts`
/// maps each load to the result of its check.
void propagateShadow(
    Emitter &emitter, const PrivateArrays &privateArrays,
    const llvm::MapVector<llvm::LoadInst *, llvm::Value *> &verdicts);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_COMPILER_INSTRUMENT_EMITTER_H
