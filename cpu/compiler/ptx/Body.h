// Translates the statements of a PTX function, or of inline PTX, into an LLVM
// function. It handles scopes, registers and labels, and leaves each
// instruction to Operation.h. Errors in the PTX are thrown as an Error.

#ifndef GANTRY_CPU_COMPILER_PTX_BODY_H
#define GANTRY_CPU_COMPILER_PTX_BODY_H

#include "cpu/compiler/ptx/FrontEnd.h"
#include "cpu/compiler/ptx/syntax/Syntax.h"
#include "cpu/compiler/simt/Builder.h"
#include "runtime/support/Error.h"

#include <deque>

namespace gantry::cpu::ptx {

/// What a name in the PTX stands for.
struct Symbol {
  enum Kind {
    /// `value` is an alloca, which Body::finish promotes to SSA values.
    Register,
    /// A vector register. `elements` names the registers that it is made of.
    Vector,
    /// A variable. `value` is the address of its `bytes` bytes in `space`.
    Memory,
    /// A function. `value` is the llvm::Function, or null if nothing defines
    /// it.
    Callee,
    /// A label. `value` is its basic block.
    Target,
    /// A list of labels for an indirect branch, which `table` gives.
    Table,
    /// The type of an indirect call, which `signature` gives.
    CallPrototype
  };

  Kind kind = Register;
  llvm::Value *value = nullptr;
  Space space = Space::Generic;
  size_t bytes = 0;
  const Signature *signature = nullptr;
  const CodeLabel *table = nullptr;
  const Operand *elements = nullptr;
};

/// The state that all the functions of a module share during translation.
struct TranslationUnit {
  simt::Form &form;
  llvm::StringMap<Symbol> symbols = {};
  /// Counts the places that ask which lanes are active, to give each
  /// Op::Converge its own site number.
  unsigned convergenceSites = 0;
  /// The total size of the module's variables so far.
  size_t variableBytes = 0;
  /// The chip whose rounding the matrix products reproduce, such as 80 for
  /// sm_80.
  unsigned roundingChip = 0;
  /// The chip whose instructions the module may use, or zero for any.
  unsigned limitingChip = 0;
  /// Whether the module may use the architecture-specific instructions, which
  /// only a target such as sm_90a has.
  bool hasSpecificInstructions = true;
};

/// Sets the unit's chips from the module's target, which may be empty, and from
/// GANTRY_CPU_NVIDIA_CHIP. Fails if that chip cannot run the target's code.
void chooseChip(TranslationUnit &unit, llvm::StringRef target);

/// Returns the shared variable at %reserved_smem_offset_1, in which CUDA's
/// cooperative groups keep their barriers. The first call creates it.
llvm::GlobalVariable *reservedSharedMemory(TranslationUnit &unit);
/// Makes each kernel that may use that variable begin by initialising it.
void clearReservedSharedMemory(simt::Form &form);

unsigned addressSpaceOf(Space space);

/// Returns LLVM's type for a PTX type. A packed type, or a floating-point
/// format that LLVM lacks, becomes an integer of the same size.
llvm::Type *llvmTypeOf(llvm::LLVMContext &context, DataType type);

/// Returns the LLVM type of a PTX function. A scalar is passed as an integer,
/// and an array as a pointer. An array result becomes a pointer that comes
/// before the parameters, and several scalar results become a structure.
llvm::FunctionType *functionTypeOf(llvm::LLVMContext &context,
                                   const Signature &signature);

/// Adds a variable in global, constant or shared memory. Its initial value may
/// hold the addresses of later symbols, so initializeGlobal sets that
/// afterwards.
Symbol declareGlobal(TranslationUnit &unit, const Variable &variable);
void initializeGlobal(TranslationUnit &unit, const Variable &variable,
                      Symbol symbol);

/// Defines the helper functions that the isspacep instruction calls. Call it
/// once all the module's variables are known.
void defineSpaceTests(llvm::Module &module);

/// A cast of an integer to a pointer. The integer may have only the low 32 bits
/// of the address. Then `anchor` is a pointer that is known to be within 2 GiB
/// of the target.
struct AddressCast {
  llvm::IntToPtrInst *cast;
  llvm::Value *anchor = nullptr;
};

/// Turns the integer arithmetic that leads to each of `casts` back into pointer
/// arithmetic, wherever it can tell which operand is the pointer. It erases the
/// casts that it replaces. Where it cannot tell, a cast that has an anchor
/// takes the upper half of its address from the anchor.
void recoverPointers(llvm::Function &function,
                     llvm::ArrayRef<AddressCast> casts);

/// Emits one LLVM function's worth of PTX. Call emitRoutine once, or emitInline
/// for each piece of inline PTX, and then `finish`.
class Body {
public:
  Body(TranslationUnit &unit, llvm::Function &function);

  /// Fills in a function that has only an empty entry block.
  void emitRoutine(const Routine &routine);
  /// Emits the statements before `place`. They must outlive this object,
  /// because the registers that they declare stay in scope.
  void emitInline(const Statements &statements, llvm::Instruction &place);
  /// Promotes the registers to SSA values, and recovers pointers.
  void finish();

  /// Looks a name up from the innermost scope outwards. Returns null if it is
  /// not declared.
  const Symbol *find(std::string_view name);
  bool hasVectors() const { return declaresVectors; }
  /// Like `find`, but fails unless the name is declared with this kind.
  const Symbol &get(std::string_view name, Symbol::Kind kind);
  llvm::AllocaInst *declareRegister(std::string_view name, llvm::Type *type);
  /// Returns the implicit register that add.cc and addc use.
  llvm::AllocaInst *carryFlag();

  /// Converts an integer address of 32 or 64 bits to a pointer, and notes the
  /// cast for recoverPointers.
  llvm::Value *toPointer(llvm::Value *address, unsigned addressSpace);
  /// Likewise for an address in local, parameter or constant memory that may
  /// have lost its upper half.
  llvm::Value *toNearPointer(llvm::Value *address, Space space);
  llvm::Value *toAddress(llvm::Value *pointer);

  void emitReturn();
  /// Starts a new basic block, for the statements that follow a terminator.
  void startBlock();

  TranslationUnit &unit;
  llvm::Function &function;
  simt::Builder b;
  /// This is null for inline PTX.
  const Routine *routine = nullptr;
  /// The line of the PTX that is being translated.
  unsigned line = 0;
  /// The function's variables in the .local state space.
  std::vector<llvm::AllocaInst *> locals;
  /// Turns a .loc directive into a debug location. It is empty if there is no
  /// line information.
  std::function<llvm::DebugLoc(const SourceLocation &)> locate;

private:
  struct Scope {
    llvm::StringMap<Symbol> symbols;
    /// The declarations of the form name<N>, by name. Each of their N registers
    /// is made at its first use.
    llvm::StringMap<const Variable *> ranges;
  };

  llvm::AllocaInst *makeRegister(llvm::Type *type);
  llvm::Type *registerType(DataType type);
  const Symbol &addRegister(Scope &scope, llvm::StringRef name,
                            const Variable &variable);
  const Symbol *findIn(Scope &scope, llvm::StringRef name);
  void declare(const Variable &variable);
  void bindParameter(const Variable &parameter, llvm::Argument &argument);
  void continueIn(llvm::BasicBlock *block);
  void emit(const Statements &statements);
  void emit(const Statement &statement);
  void emit(const ParsedInstruction &instruction);

  std::vector<Scope> scopes;
  std::vector<llvm::AllocaInst *> promotable;
  std::vector<AddressCast> casts;
  llvm::AllocaInst *carry = nullptr, *privateAnchor = nullptr;
  llvm::SmallVector<llvm::AllocaInst *> results;
  bool declaresVectors = false;
  /// These hold the names and the lists of vector registers' elements.
  std::deque<std::string> elementNames;
  std::deque<Operand> vectors;
};

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_BODY_H
