// Records the order and the scope of atomics and fences, and tells the checks
// when each has been made.

#include "cpu/compiler/instrument/Emitter.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace gantry::cpu::check {
namespace {

using simt::Builder;

/// Reads the names that LLVM's targets for NVIDIA and AMD give to scopes. A
/// volatile access has the widest.
Scope scopeOf(const Instruction &instruction) {
  StringRef name =
      instruction.getContext()
          .getSyncScopeName(
              getAtomicSyncScopeID(&instruction).value_or(SyncScope::System))
          .value_or("");
  name.consume_back("-one-as");
  return StringSwitch<Scope>(name)
      .Cases({"singlethread", "wavefront"}, Scope::Warp)
      .Cases({"block", "workgroup"}, Scope::Block)
      .Case("cluster", Scope::Cluster)
      .Default(Scope::Device);
}

AtomicOrdering orderingOf(const Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    return load->getOrdering();
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return store->getOrdering();
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return update->getOrdering();
  if (const auto *swap = dyn_cast<AtomicCmpXchgInst>(&instruction))
    return swap->getMergedOrdering();
  return cast<FenceInst>(instruction).getOrdering();
}

} // namespace

void followMemoryOrder(Emitter &emitter, Instruction &instruction,
                       uint32_t number, Access access) {
  ModuleInfo &module = emitter.moduleInfo;
  Site &site = module.sites[number];
  const AtomicOrdering ordering = orderingOf(instruction);
  site.scope = scopeOf(instruction);
  site.acquires = !isa<StoreInst>(instruction) && isAcquireOrStronger(ordering);
  site.releases = !isa<LoadInst>(instruction) && isReleaseOrStronger(ordering);
  site.isStore = isa<StoreInst>(instruction);
  site.isRelaxed =
      !isStrongerThanMonotonic(ordering) && !instruction.isVolatile();
  module.scopes[static_cast<int>(site.scope)] = true;
  module.hasReleases |= site.releases;

  Builder b(instruction.getNextNode());
  if (isa<FenceInst>(instruction)) {
    emitter.emit(b, Call::Fence, {b.getInt32(number)});
    return;
  }
  module.hasAcquires |= acquires(access);
  Value *kind = b.getInt32(static_cast<uint32_t>(access));
  if (isa<AtomicCmpXchgInst>(instruction) && acquires(access))
    kind =
        b.CreateSelect(b.CreateExtractValue(&instruction, 1), kind,
                       b.getInt32(static_cast<uint32_t>(Access::AtomicRead)));
  // A load or a store may be a vector, each of whose elements can be a flag.
  const bool isTransfer = isa<LoadInst, StoreInst>(instruction);
  const uint32_t bytes = instruction.getDataLayout().getTypeStoreSize(
      isTransfer ? getLoadStoreType(&instruction)
                 : instruction.getOperand(1)->getType());
  module.flagBytes = std::min(module.flagBytes, bytes);
  emitter.emit(b, Call::AfterAtomic,
               {instruction.getOperand(isa<StoreInst>(instruction) ? 1 : 0),
                b.getInt32(isTransfer ? bytes : 1), b.getInt32(number), kind});
}

} // namespace gantry::cpu::check
