// Widens narrow pointers. On the GPU a pointer to LDS or private memory has 32
// bits, and the optimiser has relied on that in offsets, in memory and in casts
// to integers. Here such a pointer has 64 bits in registers. Everywhere else
// only its low half is kept, and the high half is recovered from a nearby
// address.

#include "cpu/compiler/amdgpu/Passes.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

using simt::Builder;

/// Whether the type is a narrow pointer, or a vector of them.
bool isNarrow(Type *type) {
  return type->isPtrOrPtrVectorTy() &&
         is_contained({simt::kSharedAddressSpace, simt::kPrivateAddressSpace},
                      type->getPointerAddressSpace());
}

/// The type with i32 in place of each narrow pointer.
Type *storedType(Type *type) {
  if (isNarrow(type))
    return type->getWithNewType(Type::getInt32Ty(type->getContext()));
  if (auto *array = dyn_cast<ArrayType>(type))
    return ArrayType::get(storedType(array->getElementType()),
                          array->getNumElements());
  auto *record = dyn_cast<StructType>(type);
  if (!record)
    return type;
  const SmallVector<Type *> fields(map_range(record->elements(), storedType));
  return record->elements() == ArrayRef(fields)
             ? type
             : StructType::get(type->getContext(), fields, record->isPacked());
}

Value *widenPointer(Builder &b, Value *low, Type *pointerType) {
  Value *near =
      pointerType->getPointerAddressSpace() == simt::kPrivateAddressSpace
          ? static_cast<Value *>(b.temporary(b.getInt8Ty()))
          : b.emit(simt::Op::Shared, {b.getInt32(0)});
  near = b.CreatePtrToInt(near, b.getInt64Ty());
  if (auto *vector = dyn_cast<VectorType>(pointerType))
    near = b.CreateVectorSplat(vector->getElementCount(), near);
  Value *distance = b.CreateSub(low, b.CreateTrunc(near, low->getType()));
  return b.CreateIntToPtr(
      b.CreateAdd(near, b.CreateSExt(distance, near->getType())), pointerType);
}

/// Converts a value from a type to its storedType, or back.
Value *convert(Builder &b, Value *value, Type *type) {
  if (value->getType() == type)
    return value;
  if (!type->isAggregateType())
    return isNarrow(type) ? widenPointer(b, value, type)
                          : b.CreatePtrToInt(value, type);
  Value *result = PoisonValue::get(type);
  const unsigned count = type->isArrayTy() ? type->getArrayNumElements()
                                           : type->getStructNumElements();
  for (unsigned i = 0; i < count; ++i)
    result =
        b.CreateInsertValue(result,
                            convert(b, b.CreateExtractValue(value, i),
                                    ExtractValueInst::getIndexedType(type, i)),
                            i);
  return result;
}

/// Returns what replaces the instruction. Returns null if it stays, though it
/// may have been changed in place.
Value *replacementOf(Instruction &instruction) {
  Builder b(&instruction);
  Type *type = instruction.getType();
  if (auto *allocation = dyn_cast<AllocaInst>(&instruction)) {
    AllocaInst *plain =
        b.CreateAlloca(storedType(allocation->getAllocatedType()), 0U,
                       allocation->getArraySize());
    plain->setAlignment(allocation->getAlign());
    plain->takeName(allocation);
    return b.CreateAddrSpaceCast(plain, type);
  }
  if (auto *offset = dyn_cast<GetElementPtrInst>(&instruction)) {
    offset->setSourceElementType(storedType(offset->getSourceElementType()));
    offset->setResultElementType(storedType(offset->getResultElementType()));
  } else if (auto *store = dyn_cast<StoreInst>(&instruction)) {
    Value *value = store->getValueOperand();
    store->setOperand(0, convert(b, value, storedType(value->getType())));
  } else if (auto *load = dyn_cast<LoadInst>(&instruction);
             load && storedType(type) != type) {
    LoadInst *stored =
        b.CreateAlignedLoad(storedType(type), load->getPointerOperand(),
                            load->getAlign(), load->isVolatile());
    stored->setOrdering(load->getOrdering());
    return convert(b, stored, type);
  } else if (isa<IntToPtrInst>(instruction) && isNarrow(type)) {
    return widenPointer(
        b, b.CreateZExtOrTrunc(instruction.getOperand(0), storedType(type)),
        type);
  } else if (isa<PtrToIntInst>(instruction) &&
             isNarrow(instruction.getOperand(0)->getType())) {
    Value *pointer = instruction.getOperand(0);
    return b.CreateZExtOrTrunc(
        b.CreatePtrToInt(pointer, storedType(pointer->getType())), type);
  } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) &&
             isNarrow(instruction.getOperand(1)->getType())) {
    refuse(instruction, "an atomic exchange of a 32-bit pointer");
  }
  return nullptr;
}

} // namespace

void widenPointers(Function &function) {
  SmallVector<Constant *> buffers;
  for (GlobalVariable &global : function.getParent()->globals())
    if (isNarrow(global.getType()))
      buffers.push_back(&global);
  convertUsersOfConstantsToInstructions(buffers, &function);

  for (Instruction *instruction :
       to_vector(make_pointer_range(instructions(function)))) {
    // A lifetime marker's operand must be an alloca, and is about to become a
    // cast of one.
    if (instruction->isLifetimeStartOrEnd()) {
      instruction->eraseFromParent();
    } else if (Value *replacement = replacementOf(*instruction)) {
      instruction->replaceAllUsesWith(replacement);
      instruction->eraseFromParent();
    }
  }
}

} // namespace gantry::cpu::amdgpu
