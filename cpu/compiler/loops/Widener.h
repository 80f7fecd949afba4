// Widens instructions: for each instruction of a thread, it emits the scalar or
// vector code that does the same for a whole gang. Control.cpp emits the
// branches around that code.

#ifndef GANTRY_CPU_COMPILER_LOOPS_WIDENER_H
#define GANTRY_CPU_COMPILER_LOOPS_WIDENER_H

#include "cpu/compiler/loops/Passes.h"
#include "cpu/compiler/loops/ShapeAnalysis.h"

namespace gantry::cpu::loops {

/// The gang's form of one of the thread's values. The value's Shape decides
/// which fields are set.
struct WideValue {
  /// For an Exact or Likely shape, the scalar base.
  llvm::Value *base = nullptr;
  /// For a Likely shape, a flag that says at run time whether the value is
  /// affine.
  llvm::Value *isAffine = nullptr;
  /// For a Likely or Varying shape, a vector of each lane's value in turn. If
  /// the value is itself a vector, each lane's elements stay together. A Likely
  /// phi holds each lane's distance from the base instead, which a loop does
  /// not change.
  llvm::Value *lanes = nullptr;
};

/// Emits code into a gang's function, at the insertion point of `b`. A mask is
/// an integer with a bit for each lane. The code may use a value whose
/// definition the gang can skip, so the caller must repair SSA form afterwards,
/// and must also promote `variables` to registers.
class Widener {
public:
  Widener(llvm::Function &thread, llvm::Function &gang,
          const ShapeAnalysis &shapes, unsigned width);

  /// Widens any instruction but a phi or a terminator, for the lanes of
  /// `activeMask`. Its operands must have been widened already.
  void emit(llvm::Instruction &instruction);

  /// These three return the parts of WideValue for one of the thread's values.
  /// `lanes` works for any shape, and builds the vector if need be.
  llvm::Value *base(llvm::Value *value);
  llvm::Value *isAffine(llvm::Value *value);
  llvm::Value *lanes(llvm::Value *value);
  /// Returns each lane's distance from the base of an affine value.
  llvm::Value *distances(llvm::Value *value);
  /// Returns the mask of the active lanes in which the thread's condition is
  /// true.
  llvm::Value *where(llvm::Value *condition);

  /// Returns the vector type that holds a `type` for each lane. Throws
  /// NeedsSingleThreads for a structure or an array.
  llvm::Type *wideType(llvm::Type *type);
  /// Selects `chosen` in the lanes of `mask`, and `otherwise` in the rest.
  llvm::Value *blend(llvm::Value *mask, llvm::Value *chosen,
                     llvm::Value *otherwise);
  /// Returns the AND of two masks or two flags.
  llvm::Value *both(llvm::Value *first, llvm::Value *second);

  /// Emits an if-else whose condition is expected to hold. Returns a phi of the
  /// values that the two callbacks return, or null if they return null.
  llvm::Value *choose(llvm::Value *likely,
                      llvm::function_ref<llvm::Value *()> then,
                      llvm::function_ref<llvm::Value *()> otherwise);
  llvm::BasicBlock *newBlock();
  /// Makes a variable that starts as `initial`, and adds it to `variables`.
  llvm::AllocaInst *variable(llvm::Constant *initial);

  simt::Builder b;
  const ShapeAnalysis &shapes;
  const unsigned width;
  llvm::IntegerType *const maskType;
  /// The lanes that run the current basic block. It is never empty.
  llvm::Value *activeMask = nullptr;
  /// Maps the thread's values to the gang's.
  llvm::DenseMap<llvm::Value *, WideValue> made;
  llvm::SmallVector<llvm::AllocaInst *> variables;

private:
  class LaneLoop;

  // Values.cpp
  llvm::Value *maskOf(llvm::Value *condition, unsigned depth);
  llvm::Value *maskOfComparison(llvm::ICmpInst &comparison);
  llvm::Value *splat(llvm::Value *scalar);
  llvm::Value *flags(llvm::Value *mask, llvm::Type *wide);
  llvm::Constant *steps(llvm::Type *type, int64_t stride);
  llvm::Value *advance(llvm::Value *from, llvm::Value *distance);
  llvm::Value *difference(llvm::Value *to, llvm::Value *from);
  llvm::Value *withoutUniformTerms(llvm::Value *value) const;
  llvm::Value *allActive();

  // Arithmetic.cpp
  llvm::Instruction *
  copy(llvm::Instruction &instruction,
       llvm::function_ref<llvm::Value *(llvm::Value *)> operandOf);
  WideValue emitAffine(llvm::Instruction &instruction);
  llvm::Value *staysInField(llvm::Instruction &instruction, llvm::Value *first);
  llvm::Value *emitVarying(llvm::Instruction &instruction);
  llvm::Value *emitElementwise(llvm::Instruction &instruction);
  llvm::Value *emitRearrangement(llvm::Instruction &instruction);
  llvm::Value *emitIntrinsic(llvm::IntrinsicInst &call);

  // Memory.cpp
  llvm::Value *emitAccess(llvm::Instruction &access);
  llvm::Value *emitContiguous(llvm::Instruction &access);
  llvm::Value *emitStrided(llvm::Instruction &access, int64_t stride);
  llvm::Value *emitForEachLane(llvm::Instruction &instruction);
  bool emitCombinedAtomic(llvm::AtomicRMWInst &update);

  // Warp.cpp
  llvm::Value *emitBarrier(llvm::CallInst &call);
  llvm::Value *emitWarpOperation(llvm::CallInst &call);
  void emitCollective(llvm::CallInst &call);
  llvm::Value *emitShuffle(llvm::CallInst &call);
  llvm::Value *emitReduce(llvm::CallInst &call);
  llvm::Value *partners(llvm::CallInst &call);
  llvm::Value *whereNotZero(llvm::Value *flag);

  /// A mask of the lanes that some warp operation named, but that were inactive
  /// there. If one of them then reaches a barrier, the warp would have
  /// deadlocked, so the gang traps.
  llvm::AllocaInst *missed;
  /// The scratch arrays that all LaneLoops share.
  llvm::DenseMap<std::pair<llvm::Type *, unsigned>, llvm::AllocaInst *> arrays;
};

/// Returns the number of elements of a vector type, or one for any other type.
inline unsigned lengthOf(const llvm::Type *type) {
  const auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

inline bool isAllOnes(const llvm::Value *value) {
  const auto *constant = llvm::dyn_cast<llvm::Constant>(value);
  return constant && constant->isAllOnesValue();
}

} // namespace gantry::cpu::loops

#endif // GANTRY_CPU_COMPILER_LOOPS_WIDENER_H
