// Lays out a gang's private memory, which holds a copy of each alloca for each
// lane.

#include "cpu/compiler/loops/Passes.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

using simt::Builder;

/// Returns all the accesses of an array, if they are aligned loads and stores
/// of one size and its address goes to nothing but a collective. Otherwise it
/// returns none.
SmallVector<Use *> plainAccesses(AllocaInst &array, size_t &elementBytes) {
  SetVector<Value *> addresses;
  SmallVector<Use *> accesses;
  addresses.insert(&array);
  for (size_t i = 0; i < addresses.size(); ++i) {
    for (Use &use : addresses[i]->uses()) {
      User *user = use.getUser();
      if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst>(user))
        addresses.insert(user);
      else if (isa<LoadInst>(user) ||
               (isa<StoreInst>(user) && use.getOperandNo() == 1))
        accesses.push_back(&use);
      else if (!isa<ICmpInst>(user) &&
               operationOf(*user) != simt::Op::Collective)
        return {};
    }
  }
  for (Value *address : addresses)
    if (isa<PHINode, SelectInst>(address))
      for (Value *operand : cast<User>(address)->operands())
        if (operand->getType()->isPointerTy() && !addresses.contains(operand))
          return {};
  for (Use *access : accesses) {
    const size_t bytes = array.getDataLayout().getTypeStoreSize(
        getLoadStoreType(access->getUser()));
    if ((access != accesses.front() && bytes != elementBytes) ||
        !isPowerOf2_64(bytes) ||
        getLoadStoreAlignment(access->getUser()) < bytes)
      return {};
    elementBytes = bytes;
  }
  return accesses;
}

Value *laneOffset(Builder &b, size_t bytesPerLane, unsigned width) {
  Value *lane = b.GetInsertBlock()->getParent()->getArg(Lane);
  return b.CreateMul(b.CreateZExt(lane, b.getInt64Ty()),
                     b.getInt64(width == 1 ? 0 : bytesPerLane));
}

/// Places one array. Where it can, it interleaves the lanes' copies element by
/// element (a structure of arrays), so that an access with a uniform index is
/// one contiguous vector.
void place(AllocaInst &array, size_t start, size_t bytes, unsigned width) {
  Builder b(&array);
  Value *base =
      b.CreatePtrAdd(array.getFunction()->getArg(Private), b.getInt64(start));
  size_t elementBytes = 0;
  const SmallVector<Use *> accesses =
      width == 1 ? SmallVector<Use *>() : plainAccesses(array, elementBytes);
  Value *own = accesses.empty()
                   ? b.CreatePtrAdd(base, laneOffset(b, bytes, width))
                   : base;
  array.replaceAllUsesWith(b.CreateAddrSpaceCast(own, array.getType()));
  array.eraseFromParent();

  for (Use *access : accesses) {
    auto *user = cast<Instruction>(access->getUser());
    b.SetInsertPoint(user);
    Value *offset = b.CreateSub(b.CreatePtrToInt(access->get(), b.getInt64Ty()),
                                b.CreatePtrToInt(base, b.getInt64Ty()));
    access->set(
        b.CreatePtrAdd(base, b.CreateAdd(b.CreateMul(offset, b.getInt64(width)),
                                         laneOffset(b, elementBytes, width))));
    setLoadStoreAlignment(user, Align(elementBytes));
  }
}

/// Whether the instruction is only a hint about one thread, which would not
/// hold for a gang and can be dropped.
bool isHint(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return (operationOf(instruction) == simt::Op::Spin && !isWait(instruction)) ||
         (call && call->use_empty() &&
          (call->isAssumeLikeIntrinsic() ||
           call->getIntrinsicID() == Intrinsic::stackrestore));
}

} // namespace

size_t placePrivateMemory(Function &thread, unsigned width) {
  for (Instruction &instruction : make_early_inc_range(instructions(thread)))
    if (isHint(instruction))
      instruction.eraseFromParent();

  SmallVector<AllocaInst *> arrays;
  for (auto blocks = scc_begin(&thread); !blocks.isAtEnd(); ++blocks)
    for (BasicBlock *block : *blocks)
      for (Instruction &instruction : *block)
        if (auto *array = dyn_cast<AllocaInst>(&instruction)) {
          if (blocks.hasCycle() || !isa<ConstantInt>(array->getArraySize()))
            fail("it allocates a variable amount of private memory");
          arrays.push_back(array);
        }

  size_t end = 0;
  Align widest(64);
  for (AllocaInst *array : arrays) {
    const size_t bytes =
        alignTo(array->getAllocationSize(thread.getDataLayout())
                    .value_or(TypeSize::getZero()),
                array->getAlign());
    const Align align = std::max(array->getAlign(), Align(64));
    const size_t start = alignTo(end, align);
    widest = std::max(widest, align);
    end = start + bytes * width;
    place(*array, start, bytes, width);
  }
  if (widest > kSlackBytes)
    fail("it aligns private memory to more than ", kSlackBytes, " bytes");
  return alignTo(end, widest);
}

} // namespace gantry::cpu::loops
