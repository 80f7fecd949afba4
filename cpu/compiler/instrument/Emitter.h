// What the passes that instrument a function share.

#ifndef GANTRY_CPU_COMPILER_INSTRUMENT_EMITTER_H
#define GANTRY_CPU_COMPILER_INSTRUMENT_EMITTER_H

#include "cpu/abi/Instrumentation.h"
#include "cpu/compiler/simt/Builder.h"

#include "llvm/ADT/MapVector.h"

namespace gantry::cpu::check {

class PrivateArrays;

class Emitter {
public:
  Emitter(llvm::Function &function, ModuleInfo &moduleInfo, bool isLockstep);

  /// Adds one with the instruction's line to the outline.
  uint32_t addSite(const llvm::Instruction &instruction,
                   Site::Kind kind = Site::Plain);

  /// Pointers among the arguments are made generic.
  llvm::CallInst *emit(simt::Builder &b, Call call,
                       llvm::ArrayRef<llvm::Value *> arguments = {}) const;

  /// Whether it is a shuffle whose result is undefined if its source lane takes
  /// no part. AMD's are defined then.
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

/// Drops what was inferred of a function, which does not hold once it is
/// instrumented.
void dropInferredAttributes(llvm::Function &function);

/// Returns the innermost of the instruction's places that has a line, or null.
const llvm::DILocation *placeOf(const llvm::Instruction &instruction);
std::string pathOf(const llvm::DILocation &place);

/// None for an instruction that is no load, store or atomic.
std::optional<Access> accessOf(const llvm::Instruction &instruction);

/// Leaves only plain accesses, to memory that the program has, in reachable
/// blocks, and the entry block's allocas at its start.
void simplify(llvm::Function &function);

/// Makes the code leave its ThreadRecord, and tell of the laps of loops that
/// may wait.
void markWaits(Emitter &emitter);

/// Checks each use of a wgmma's accumulator. It must come before any other pass
/// has added code.
void followProducts(Emitter &emitter);

/// Fills in the site of an atomic access or a fence, and adds the call that
/// follows it. `access` means nothing for a fence.
void followMemoryOrder(Emitter &emitter, llvm::Instruction &instruction,
                       uint32_t site, Access access = Access::Read);

/// If the value is a sum over lanes, any two whose numbers differ only in the
/// bits returned have the same sum, but for rounding. Otherwise it returns 0.
uint32_t lanesWithSameSum(llvm::Value *stored);

/// Carries each load's shadow along with its value, and reports it where the
/// value is used. `verdicts` has what the check of each load has returned.
void propagateShadow(
    Emitter &emitter, const PrivateArrays &privateArrays,
    const llvm::MapVector<llvm::LoadInst *, llvm::Value *> &verdicts);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_COMPILER_INSTRUMENT_EMITTER_H
