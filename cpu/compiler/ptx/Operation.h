// The interface for implementing PTX instructions. Each instruction is one Row
// of a table in instructions/, whose emitter function reads the modifiers and
// operands from an Operation, and emits LLVM IR.

#ifndef GANTRY_CPU_COMPILER_PTX_OPERATION_H
#define GANTRY_CPU_COMPILER_PTX_OPERATION_H

#include "cpu/abi/Instrumentation.h"
#include "cpu/abi/PtxFiberCalls.h"
#include "cpu/compiler/ptx/Body.h"

namespace gantry::cpu::ptx {

using Values = llvm::ArrayRef<llvm::Value *>;

/// One PTX instruction while it is being translated. It tracks what the emitter
/// asks for, and rejects the instruction if a modifier, a type or an operand is
/// left over. So nothing is ever silently ignored. Its methods throw an Error
/// for an instruction that is malformed.
class Operation {
public:
  Operation(Body &body, const ParsedInstruction &instruction);

  /// Finds the instruction's Row, and runs its emitter.
  void emit();

  /// Whether the instruction has the modifier, which is written without its
  /// dot. This and the next four functions consume the modifier that they find.
  bool has(std::string_view modifier);
  /// Returns the first modifier that is among the choices, or an empty string.
  std::string_view oneOf(llvm::ArrayRef<std::string_view> choices);
  std::string_view requireOneOf(llvm::ArrayRef<std::string_view> choices);
  /// Returns the first modifier that the test accepts, or an empty string.
  std::string_view take(llvm::function_ref<bool(std::string_view)> test);
  /// Returns the state space that a modifier names, or Space::Generic.
  Space space();
  /// Returns one of the modifiers that are types, counting only those.
  DataType type(size_t index = 0);
  size_t typeCount() const { return types.size(); }

  size_t operandCount() const { return instruction.operands.size(); }
  /// A vector register is returned as the list of its elements.
  const Operand &operand(size_t index);
  /// Returns the parts of a vector operand {a, b}, of which there must be
  /// `count`. Any other operand counts as a vector of one.
  llvm::ArrayRef<Operand> elements(size_t index, size_t count);

  /// Reads a register or a literal as the type. A register that is wider than
  /// the type gives its low bits.
  llvm::Value *read(const Operand &source, DataType as);
  llvm::Value *read(size_t index, DataType as) {
    return read(operand(index), as);
  }
  llvm::Value *read(size_t index) { return read(index, type()); }
  /// Returns the pointer that an operand [a] stands for in a state space.
  llvm::Value *address(const Operand &source, Space in);
  /// Like `address`, for an operand without brackets.
  llvm::Value *pointer(const Operand &source, Space in);

  /// Writes a register. If it is wider than the value, the value is
  /// zero-extended, or with `isSigned`, sign-extended.
  void write(const Operand &target, llvm::Value *value, bool isSigned = false);
  void write(llvm::Value *value) { write(operand(0), value); }
  /// Writes a destination that is either `a` or `a|b`. For the first form it
  /// drops `second`.
  void writePair(llvm::Value *first, llvm::Value *second);

  /// Implements an elementwise instruction. It reads `arity` sources of the
  /// instruction's type, and writes what `work` makes of them. For a packed
  /// type such as f16x2, it calls `work` once for each element.
  void compute(size_t arity, llvm::function_ref<llvm::Value *(Values)> work);

  llvm::Type *llvmType(DataType of) { return llvmTypeOf(b.getContext(), of); }
  /// These split a value into equal parts and join them again. The least
  /// significant part comes first.
  llvm::SmallVector<llvm::Value *> unpack(llvm::Value *whole, llvm::Type *part);
  llvm::Value *pack(Values parts);

  /// Emits a call of a function of this library, which it links as `symbol`. If
  /// there are arguments, the result must depend on them alone. A function with
  /// none, such as a clock, may return something new each time.
  llvm::Value *callHost(const char *symbol, void *function, llvm::Type *result,
                        Values arguments);

  /// Emits a call of one of the executor's functions for sm_90. It casts
  /// pointers to the generic address space, and zero-extends narrower integers.
  llvm::Value *call(FiberCall callee, Values arguments);

  bool isChecked() const { return body.unit.form.isChecked; }
  /// In a checked run, emits a call that tells the checks of this event. The
  /// operand is an integer, a pointer or null.
  void note(check::Note what, llvm::Value *operand = nullptr);

  Body &body;
  simt::Builder &b;
  const std::string_view name;
  /// What `address` has last returned.
  llvm::Value *lastAddress = nullptr;

private:
  llvm::Value *readName(const Operand &source);

  const ParsedInstruction &instruction;
  llvm::SmallVector<std::string_view, 8> modifiers, typeNames;
  llvm::SmallVector<DataType, 4> types;
  size_t typesUsed = 0, operandsUsed = 0;
};

/// One row of an instruction table. Several rows may have the same name, and
/// the first whose `types` match applies.
struct Row {
  std::string_view name;
  /// The types that the instruction's first type may be, separated by spaces.
  /// Null accepts anything.
  const char *types;
  void (*emit)(Operation &);
};

using Rows = llvm::ArrayRef<Row>;

/// Each file in instructions/ defines one of these tables.
Rows addressInstructions();
Rows bitInstructions();
Rows comparisonInstructions();
Rows controlInstructions();
Rows conversionInstructions();
Rows floatInstructions();
Rows hopperInstructions();
Rows integerInstructions();
Rows matrixInstructions();
Rows memoryInstructions();
Rows tensorMapInstructions();
Rows videoInstructions();
Rows warpInstructions();
Rows warpgroupInstructions();

/// Fails for valid PTX that the CPU device does not implement. `parts` continue
/// a sentence that begins "the CPU device ".
template <typename... Parts>
[[noreturn]] void failAsUnsupported(const Parts &...parts) {
  throw Unsupported("the CPU device ", parts..., "; run it on a GPU");
}

/// Fails in that way if the instruction belongs to a family that the CPU device
/// lacks altogether.
void refuseMissingFeature(const ParsedInstruction &instruction);
/// Returns the oldest chip that has the instruction, such as 80 for sm_80, or
/// zero if every chip that the CPU device can emulate has it.
unsigned firstChipOf(const ParsedInstruction &instruction);

/// These emit an instruction's probes for a profiled run (see
/// cpu/abi/Probes.h): before its guard predicate is tested, and before and
/// after its own code.
void probeGuard(Body &body, const ParsedInstruction &instruction,
                llvm::Value *guard);
void probeBefore(Operation &op, const ParsedInstruction &instruction);
void probeAfter(Operation &op, const ParsedInstruction &instruction);

/// Emits a wait for all the lanes of the warp, as a part of an instruction that
/// needs them all.
inline llvm::CallInst *syncWarp(simt::Builder &b) {
  llvm::CallInst *call =
      b.emit(simt::Op::Ballot, {b.getInt32(UINT32_MAX), b.getInt32(0)});
  simt::mark(*call, simt::kNeedsWholeWarp);
  return call;
}

/// Emits a read of a special register such as %tid.x. Returns null if none has
/// that name.
llvm::Value *readSpecialRegister(Operation &op, llvm::StringRef name);
/// Like readSpecialRegister, for the registers that describe clusters and the
/// size of shared memory.
llvm::Value *readLaunchRegister(Operation &op, llvm::StringRef name);

/// These emit the forms that sm_90 adds to older instructions: barrier.cluster,
/// cp.async.bulk, cp.async.mbarrier and st.async. The older instruction's
/// emitter calls them once it has consumed the modifier that marks the form.
void clusterBarrier(Operation &op);
void copyBulk(Operation &op, bool reduces);
void arriveAfterCopies(Operation &op);
void storeAsync(Operation &op);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_OPERATION_H
