// Finds the instructions that may access shared memory.

#ifndef GANTRY_CPU_COMPILER_JIT_SHARING_H
#define GANTRY_CPU_COMPILER_JIT_SHARING_H

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

#include <optional>

namespace gantry::cpu::jit {

struct Access {
  llvm::Instruction *instruction;
  bool reads, writes;
  /// The pointer that it uses and the shared variable that it is to. Each is
  /// null if it is not known.
  const llvm::Value *address = nullptr;
  const llvm::GlobalVariable *buffer = nullptr;
};

/// A conservative analysis of a whole module, which follows calls.
class Sharing {
public:
  explicit Sharing(llvm::Module &module);

  /// Returns nothing if the instruction cannot access shared memory.
  std::optional<Access> accessOf(llvm::Instruction &each) const;

  /// The functions that make such accesses, or call one that does.
  llvm::SetVector<const llvm::Function *> functions;

private:
  bool mayBeShared(const llvm::Value *address) const;
  std::optional<Access> accessThrough(llvm::Instruction &instruction,
                                      const llvm::Value *address, bool reads,
                                      bool writes) const;

  /// Whether a generic pointer of unknown origin could be to shared memory.
  bool hasGenericAddresses = false;
  /// Whether a call through a pointer could reach one of `functions`.
  bool isReachedByPointer = false;
};

} // namespace gantry::cpu::jit

#endif // GANTRY_CPU_COMPILER_JIT_SHARING_H
