// Chooses the private arrays to follow, and reads and sets their shadows.

#include "cpu/compiler/instrument/PrivateArrays.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::cpu::check {
namespace {

using simt::Builder;

/// Each thread sets all of an array's shadow, however little of it is used.
constexpr uint64_t kMostShadowedBytes = 64 << 10;

/// What a function does with an array's address.
struct Uses {
  explicit Uses(AllocaInst &array) : array(array) {
    // PTX computes addresses as integers too.
    SetVector<Value *> addresses;
    addresses.insert(&array);
    for (size_t i = 0; i < addresses.size(); ++i)
      for (llvm::Use &use : addresses[i]->uses()) {
        if (isa<GetElementPtrInst, CastInst, BinaryOperator, PHINode,
                SelectInst, FreezeInst>(use.getUser()))
          addresses.insert(use.getUser());
        else
          add(use);
      }
  }

  void add(const llvm::Use &use) {
    auto *user = cast<Instruction>(use.getUser());
    const auto *call = dyn_cast<CallInst>(user);
    const bool isAccess = isa<LoadInst, MemIntrinsic>(user) ||
                          (isa<StoreInst>(user) && use.getOperandNo() == 1);
    if (isAccess)
      escapes |= privateArrayOf(use) != &array ||
                 user->hasMetadata(LLVMContext::MD_nosanitize);
    else if (call && call->getIntrinsicID() == Intrinsic::lifetime_start)
      lifetimeStarts.push_back(user);
    else if (call && call->getCalledOperand()->getName() ==
                         simt::infoOf(simt::Op::Printf).name)
      isPrinted = true;
    else
      escapes |= !isa<ICmpInst>(user) && !user->isLifetimeStartOrEnd();
  }

  AllocaInst &array;
  bool escapes = false, isPrinted = false;
  SmallVector<Instruction *> lifetimeStarts;
};

uint64_t sizeOf(const AllocaInst &array) {
  return array.getAllocationSize(array.getDataLayout())
      .value_or(TypeSize::getZero());
}

} // namespace

AllocaInst *privateArrayOf(const Value *pointer) {
  return dyn_cast<AllocaInst>(
      const_cast<Value *>(getUnderlyingObjectAggressive(pointer)));
}

Value *offsetInArray(Builder &b, Value *pointer) {
  // Or the optimiser could take it that the address is in bounds.
  for (auto *step = dyn_cast<GetElementPtrInst>(pointer); step;
       step = dyn_cast<GetElementPtrInst>(step->getPointerOperand()))
    step->dropPoisonGeneratingFlags();
  const auto numberOf = [&](Value *address) {
    return b.CreateFreeze(b.CreatePtrToInt(
        b.CreateAddrSpaceCast(address, b.getPtrTy()), b.getInt64Ty()));
  };
  return b.CreateSub(numberOf(pointer), numberOf(privateArrayOf(pointer)));
}

PrivateArrays::PrivateArrays(Function &function, ModuleInfo &moduleInfo) {
  BasicBlock &entry = function.getEntryBlock();
  for (Instruction &instruction : entry) {
    auto *array = dyn_cast<AllocaInst>(&instruction);
    const uint64_t bytes =
        array && array->isStaticAlloca() ? sizeOf(*array) : 0;
    if (bytes == 0 || bytes > kMostShadowedBytes)
      continue;
    Uses uses(*array);
    if (uses.escapes)
      continue;
    Builder b(array);
    AllocaInst *shadow = b.CreateAlloca(ArrayType::get(b.getInt8Ty(), bytes));
    uses.lifetimeStarts.push_back(&*entry.getFirstNonPHIOrDbgOrAlloca());
    for (Instruction *start : uses.lifetimeStarts)
      Builder(start).CreateMemSet(shadow, b.getInt8(0xff), bytes, Align());
    arrays[array] = {shadow, uses.isPrinted};
    moduleInfo.privateShadowBytes += bytes;
  }
}

Value *PrivateArrays::shadowOf(Builder &b, Value *pointer) const {
  const auto found = arrays.find(privateArrayOf(pointer));
  return found == arrays.end()
             ? nullptr
             : b.CreatePtrAdd(found->second.shadow, offsetInArray(b, pointer));
}

bool PrivateArrays::defersReports(const Value *pointer) const {
  const auto found = arrays.find(privateArrayOf(pointer));
  return found != arrays.end() && !found->second.isPrinted;
}

void PrivateArrays::setShadow(Builder &b, StoreInst &store,
                              Value *isUnwritten) const {
  const uint64_t bytes = store.getDataLayout().getTypeStoreSize(
      store.getValueOperand()->getType());
  const auto *parts = dyn_cast<FixedVectorType>(isUnwritten->getType());
  Type *part = b.getIntNTy(8 * bytes / (parts ? parts->getNumElements() : 1));
  b.CreateAlignedStore(
      b.CreateSExt(isUnwritten, isUnwritten->getType()->getWithNewType(part)),
      shadowOf(b, store.getPointerOperand()), Align());
}

Value *PrivateArrays::checkLoad(Emitter &emitter, LoadInst &load) const {
  Builder b(&load);
  Value *pointer = load.getPointerOperand();
  Value *shadow = shadowOf(b, pointer);
  if (!shadow)
    return nullptr;
  const uint64_t bytes = load.getDataLayout().getTypeStoreSize(load.getType());
  Value *isPoisoned = b.CreateIsNotNull(
      b.CreateAlignedLoad(b.getIntNTy(8 * bytes), shadow, Align()));
  BasicBlock *clean = load.getParent();
  b.SetInsertPoint(insertColdBlock(isPoisoned, &load, true));
  AllocaInst *array = privateArrayOf(pointer);
  CallInst *poisoned = emitter.emit(b, Call::ReadPoisoned,
                                    {pointer, b.getInt64(bytes),
                                     b.getInt32(emitter.addSite(load)), shadow,
                                     array, b.getInt64(sizeOf(*array))});
  PHINode *verdict = Builder(&load).CreatePHI(b.getInt64Ty(), 2);
  verdict->addIncoming(b.getInt64(0), clean);
  verdict->addIncoming(poisoned, poisoned->getParent());
  return verdict;
}

} // namespace gantry::cpu::check
