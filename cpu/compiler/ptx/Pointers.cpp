// Recovers pointers from PTX's address arithmetic, which is done in integer
// registers. LLVM's alias analysis, and the search for strides when loops are
// vectorised, work only on pointers. A data-flow analysis finds the integers
// that derive from exactly one pointer, and those are rebuilt as pointers.

#include "cpu/compiler/ptx/Body.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

/// The lattice of the analysis. An Address is one pointer plus plain numbers.
/// Anything else that a pointer went into, such as the distance between two, is
/// Mixed.
enum class Provenance { Unseen, Number, Address, Mixed };

Provenance merge(Provenance a, Provenance b) {
  if (a == Provenance::Unseen || b == Provenance::Unseen)
    return std::max(a, b);
  return a == b ? a : Provenance::Mixed;
}

class Recovery {
public:
  explicit Recovery(Function &function) {
    const ReversePostOrderTraversal<Function *> order(&function);
    for (bool changed = true; std::exchange(changed, false);)
      for (BasicBlock *block : order)
        for (Instruction &instruction : *block)
          if (instruction.getType()->isIntegerTy()) {
            const Provenance found = derive(instruction);
            Provenance &known = provenances[&instruction];
            changed |= merge(known, found) != known;
            known = merge(known, found);
          }
  }

  /// Returns the integer address as a pointer, or null if it is not known to
  /// derive from one.
  Value *pointerFor(Value *address, Type *type) {
    if (provenanceOf(address) != Provenance::Address)
      return nullptr;
    Value *pointer = begin(address, type);
    while (!unfinished.empty()) {
      const auto [user, index, base] = unfinished.pop_back_val();
      if (provenanceOf(base) == Provenance::Address)
        user->setOperand(index, begin(base, type));
    }
    return pointer;
  }

private:
  Provenance provenanceOf(Value *value) const {
    if (isa<Instruction>(value))
      return provenances.lookup(value);
    if (isa<ConstantExpr>(value))
      return isa<PtrToIntOperator>(value) ? Provenance::Address
                                          : Provenance::Mixed;
    return isa<UndefValue>(value) ? Provenance::Unseen : Provenance::Number;
  }

  Provenance derive(Instruction &instruction) const {
    if (isa<PtrToIntInst>(instruction))
      return Provenance::Address;
    Provenance all = Provenance::Unseen;
    if (isa<PHINode, SelectInst>(instruction)) {
      for (Value *choice :
           drop_begin(instruction.operands(), isa<SelectInst>(instruction)))
        all = merge(all, provenanceOf(choice));
      return all;
    }
    if (!isa<BinaryOperator, CastInst, IntrinsicInst>(instruction))
      return Provenance::Number;
    unsigned tainted = 0;
    for (Value *operand : instruction.operands()) {
      all = std::max(all, provenanceOf(operand));
      tainted += provenanceOf(operand) > Provenance::Number;
    }
    if (tainted == 0)
      return Provenance::Number;
    return tainted == 1 && keepsAddress(instruction) ? all : Provenance::Mixed;
  }

  /// Whether the instruction's result is still an Address if one operand is.
  /// Casts count, because addresses outside global memory may have 32 bits.
  bool keepsAddress(const Instruction &instruction) const {
    if (instruction.getType()->getIntegerBitWidth() < 32)
      return false;
    if (instruction.getOpcode() == Instruction::Sub)
      return provenanceOf(instruction.getOperand(0)) == Provenance::Address;
    return instruction.getOpcode() == Instruction::Add ||
           isa<TruncInst, ZExtInst>(instruction);
  }

  /// Makes the pointer, leaving its pointer operands for later.
  Value *begin(Value *address, Type *type) {
    while (isa<TruncInst, ZExtInst>(address))
      address = cast<Instruction>(address)->getOperand(0);
    if (auto *constant = dyn_cast<ConstantExpr>(address))
      return ConstantExpr::getPointerCast(constant->getOperand(0), type);
    Value *&pointer = pointers[{address, type}];
    if (!pointer)
      pointer = rebuild(*cast<Instruction>(address), type);
    return pointer;
  }

  Value *rebuild(Instruction &old, Type *type) {
    IRBuilder<> b(&old);
    if (isa<PtrToIntInst>(old))
      return b.CreateAddrSpaceCast(old.getOperand(0), type);
    Value *later = PoisonValue::get(type);
    if (isa<BinaryOperator>(old)) {
      const bool isSecond =
          provenanceOf(old.getOperand(1)) == Provenance::Address;
      Value *offset =
          b.CreateSExtOrTrunc(old.getOperand(!isSecond), b.getInt64Ty());
      if (old.getOpcode() == Instruction::Sub)
        offset = b.CreateNeg(offset);
      auto *sum = GetElementPtrInst::Create(b.getInt8Ty(), later, offset);
      unfinished.push_back({sum, 0, old.getOperand(isSecond)});
      return b.Insert(sum);
    }
    Instruction *choice = b.Insert(old.clone());
    choice->mutateType(type);
    for (unsigned i = isa<SelectInst>(old); i < old.getNumOperands(); ++i) {
      choice->setOperand(i, later);
      unfinished.push_back({choice, i, old.getOperand(i)});
    }
    return choice;
  }

  struct Unfinished {
    Instruction *user;
    unsigned index;
    Value *address;
  };

  DenseMap<Value *, Provenance> provenances;
  DenseMap<std::pair<Value *, Type *>, Value *> pointers;
  SmallVector<Unfinished> unfinished;
};

/// A shared address may have lost its upper half. All of a block's shared
/// memory is within 2 GiB of its start, which gives that half back.
Value *inSharedMemory(IntToPtrInst &cast) {
  simt::Builder b(&cast);
  Value *start = b.emit(simt::Op::Shared, {b.getInt32(0)});
  Value *offset =
      b.CreateSub(b.CreateZExtOrTrunc(cast.getOperand(0), b.getInt32Ty()),
                  b.CreatePtrToInt(start, b.getInt32Ty()));
  return b.CreatePtrAdd(b.CreateAddrSpaceCast(start, cast.getType()),
                        b.CreateSExt(offset, b.getInt64Ty()));
}

/// Likewise for other memory. The sum is made of integers, because the address
/// is not in the anchor's own object.
Value *nearAnchor(IntToPtrInst &cast, Value *anchor) {
  simt::Builder b(&cast);
  Value *start = b.CreatePtrToInt(anchor, b.getInt64Ty());
  Value *offset =
      b.CreateSub(b.CreateZExtOrTrunc(cast.getOperand(0), b.getInt32Ty()),
                  b.CreateTrunc(start, b.getInt32Ty()));
  return b.CreateIntToPtr(
      b.CreateAdd(start, b.CreateSExt(offset, b.getInt64Ty())), cast.getType());
}

} // namespace

void recoverPointers(Function &function, ArrayRef<AddressCast> casts) {
  if (casts.empty())
    return;
  Recovery recovery(function);
  // A replacement may be another of the casts.
  SmallVector<WeakTrackingVH> replacements;
  for (const auto &[cast, anchor] : casts) {
    Value *pointer = recovery.pointerFor(cast->getOperand(0), cast->getType());
    if (!pointer && cast->getAddressSpace() == simt::kSharedAddressSpace)
      pointer = inSharedMemory(*cast);
    if (!pointer && anchor)
      pointer = nearAnchor(*cast, anchor);
    replacements.emplace_back(pointer);
  }
  for (auto [old, pointer] : zip_equal(casts, replacements)) {
    if (!pointer)
      continue;
    old.cast->replaceAllUsesWith(pointer);
    old.cast->eraseFromParent();
  }
}

} // namespace gantry::cpu::ptx
