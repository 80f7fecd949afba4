// Follows addresses back to their objects, and calls to their functions.

#include "cpu/compiler/jit/Sharing.h"

#include "cpu/compiler/simt/Builder.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

bool isShared(const Value *pointer) {
  return pointer->getType()->isPointerTy() &&
         pointer->getType()->getPointerAddressSpace() ==
             simt::kSharedAddressSpace;
}

/// Whether a shared address that is made from `value` becomes a generic one or
/// an integer.
bool losesItsSpace(const Value *value, SmallPtrSetImpl<const Value *> &seen) {
  return seen.insert(value).second &&
         any_of(value->users(), [&](const User *user) {
           if (isShared(user))
             return losesItsSpace(user, seen);
           return isa<AddrSpaceCastOperator, PtrToIntOperator>(user) ||
                  (isa<CallInst>(user) && user->getType()->isPointerTy());
         });
}

} // namespace

Sharing::Sharing(Module &module) {
  SmallPtrSet<const Value *, 16> seen;
  for (const GlobalVariable &global : module.globals())
    hasGenericAddresses |= isShared(&global) && losesItsSpace(&global, seen);
  for (bool changed = true; std::exchange(changed, false);)
    for (Function &function : module)
      if (!functions.contains(&function) &&
          any_of(instructions(function), [&](Instruction &instruction) {
            return accessOf(instruction).has_value();
          })) {
        changed = functions.insert(&function);
        isReachedByPointer |= function.hasAddressTaken();
      }
}

std::optional<Access> Sharing::accessOf(Instruction &each) const {
  if (const Value *address = getLoadStorePointerOperand(&each))
    return accessThrough(each, address, isa<LoadInst>(each),
                         isa<StoreInst>(each));
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(each))
    return accessThrough(each, each.getOperand(0), true, true);
  auto *call = dyn_cast<CallInst>(&each);
  if (!call)
    return std::nullopt;
  Access access = {call, simt::isMarked(*call, simt::kReadsShared),
                   simt::isMarked(*call, simt::kWritesShared)};
  if (const auto *copy = dyn_cast<MemTransferInst>(call))
    access.reads = mayBeShared(copy->getRawSource());
  if (const auto *fill = dyn_cast<MemIntrinsic>(call))
    access.writes = mayBeShared(fill->getRawDest());
  if (call->isIndirectCall() ? isReachedByPointer
                             : functions.contains(call->getCalledFunction()))
    access.reads = access.writes = true;
  return access.reads || access.writes ? std::optional(access) : std::nullopt;
}

bool Sharing::mayBeShared(const Value *address) const {
  if (address->getType()->getPointerAddressSpace() != 0)
    return isShared(address);
  SmallVector<const Value *> objects;
  getUnderlyingObjects(address, objects, nullptr, /*MaxLookup=*/0);
  return any_of(objects, [&](const Value *object) {
    // Nothing calls a kernel, and its parameters come from the host.
    const auto *parameter = dyn_cast<Argument>(object);
    return isShared(object) ||
           (hasGenericAddresses && !isIdentifiedObject(object) &&
            object->getType()->getPointerAddressSpace() == 0 &&
            !(parameter && parameter->getParent()->use_empty()));
  });
}

std::optional<Access> Sharing::accessThrough(Instruction &instruction,
                                             const Value *address, bool reads,
                                             bool writes) const {
  if (!mayBeShared(address))
    return std::nullopt;
  // The buffers with no size all stand for the same dynamic memory.
  const auto *buffer =
      dyn_cast<GlobalVariable>(getUnderlyingObjectAggressive(address));
  const bool isApart = buffer && !buffer->isDeclaration() &&
                       !buffer->getValueType()->isEmptyTy();
  return Access{&instruction, reads, writes, address,
                isApart ? buffer : nullptr};
}

} // namespace gantry::cpu::jit
