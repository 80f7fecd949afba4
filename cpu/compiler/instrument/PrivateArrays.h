// Keeps a mark beside each byte of a private array: nonzero until it is
// written.

#ifndef GANTRY_CPU_COMPILER_INSTRUMENT_PRIVATEARRAYS_H
#define GANTRY_CPU_COMPILER_INSTRUMENT_PRIVATEARRAYS_H

#include "cpu/compiler/instrument/Emitter.h"

namespace gantry::cpu::check {

/// Follows the arrays all of whose accesses are in plain sight in one function.
class PrivateArrays {
public:
  /// Comes before any check is added, since those take the arrays' addresses.
  PrivateArrays(llvm::Function &function, ModuleInfo &moduleInfo);

  /// The address of the mark of the byte at `pointer`; null if it has none.
  llvm::Value *shadowOf(simt::Builder &b, llvm::Value *pointer) const;

  /// Whether all that is stored at `pointer` can be used only by loading it.
  bool defersReports(const llvm::Value *pointer) const;

  /// Sets the shadow of what `store` writes. `isUnwritten` is one i1 for all of
  /// it, or a vector of them for equal parts.
  void setShadow(simt::Builder &b, llvm::StoreInst &store,
                 llvm::Value *isUnwritten) const;

  /// Returns the verdict; null if the array is not followed.
  llvm::Value *checkLoad(Emitter &emitter, llvm::LoadInst &load) const;

private:
  struct Array {
    llvm::AllocaInst *shadow;
    bool isPrinted;
  };
  llvm::DenseMap<const llvm::AllocaInst *, Array> arrays;
};

/// The one that the pointer is known to be into, or null.
llvm::AllocaInst *privateArrayOf(const llvm::Value *pointer);

/// Not poison, even if the pointer is out of bounds.
llvm::Value *offsetInArray(simt::Builder &b, llvm::Value *pointer);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_COMPILER_INSTRUMENT_PRIVATEARRAYS_H
