// Reads a function's control flow: which code lies past which barriers, and
// which loops can only be waiting.

#include "cpu/check/Emitter.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace gantry::cpu::check {
namespace {

using simt::Builder;
using simt::Op;

bool calls(const Instruction &instruction, StringRef name) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->getName() == name;
}

bool isAnyOf(const Instruction &instruction, std::initializer_list<Op> ops) {
  return any_of(
      ops, [&](Op op) { return calls(instruction, simt::infoOf(op).name); });
}

/// Whether it is more than the tidying up that any return comes with.
bool hasEffect(const Instruction &instruction) {
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return !isa<AllocaInst>(getUnderlyingObject(store->getPointerOperand()));
  return instruction.mayWriteToMemory() && !isa<FenceInst>(instruction) &&
         (!intrinsic || isa<MemIntrinsic>(intrinsic)) &&
         !isAnyOf(instruction, {Op::Exit, Op::Converge});
}

void leave(Emitter &emitter, Instruction &before, size_t field, Site site) {
  Builder b(&before);
  b.CreateStore(b.getInt32(emitter.addSite(before, std::move(site))),
                b.CreatePtrAdd(emitter.trail, b.getInt64(field)));
}

/// Adds `bit` to all the blocks that `next` leads to from `start`.
template <typename Next>
void spread(DenseMap<BasicBlock *, uint64_t> &bits, uint64_t bit,
            BasicBlock *start, Next next) {
  SmallVector<BasicBlock *> pending(next(start));
  while (!pending.empty())
    if (BasicBlock *block = pending.pop_back_val(); !(bits[block] & bit)) {
      bits[block] |= bit;
      append_range(pending, next(block));
    }
}

void markBarriers(Emitter &emitter) {
  SmallVector<Instruction *> barriers, others;
  MapVector<BasicBlock *, Instruction *> firstEffects;
  for (Instruction &instruction : instructions(emitter.function)) {
    // A front end marks a barrier that threads may reach in different places.
    if (isAnyOf(instruction, {Op::Barrier}) &&
        !instruction.hasMetadata(LLVMContext::MD_nosanitize))
      barriers.push_back(&instruction);
    else if (isAnyOf(instruction, {Op::Barrier, Op::NamedBarrier, Op::Shuffle,
                                   Op::Ballot, Op::Reduce, Op::Collective}) ||
             calls(instruction, "free"))
      others.push_back(&instruction);
    if (hasEffect(instruction))
      firstEffects.try_emplace(instruction.getParent(), &instruction);
  }

  DenseMap<BasicBlock *, uint64_t> behind, ahead;
  SmallVector<Site> sites;
  for (const auto [index, barrier] : enumerate(barriers)) {
    const uint64_t bit = index < 64 ? uint64_t{1} << index : 0;
    BasicBlock *block = barrier->getParent();
    if (bit != 0) {
      spread(behind, bit, block, [](auto *b) { return successors(b); });
      spread(ahead, bit, block, [](auto *b) { return predecessors(b); });
      ahead[block] |= bit;
    }
    const bool isLast =
        bit != 0 && emitter.function.use_empty() &&
        std::none_of(std::next(barrier->getIterator()), block->end(),
                     hasEffect) &&
        none_of(firstEffects, [&](auto &e) { return behind[e.first] & bit; });
    sites.push_back(
        {.barriers = bit, .isBlockBarrier = true, .isLast = isLast});
  }

  for (const auto &[block, effect] : firstEffects)
    if (const uint64_t past = behind[block] & ~ahead[block])
      leave(emitter, *effect, offsetof(Trail, passed), {.barriers = past});
  for (const auto &[barrier, site] : zip(barriers, sites))
    leave(emitter, *barrier, offsetof(Trail, waitsAt), site);
  for (Instruction *other : others)
    leave(emitter, *other, offsetof(Trail, waitsAt), {});
}

/// The loop's first observing access, if all that the loop carries from one
/// turn to the next is in its header's phis and in what it accesses atomically.
Instruction *pollOf(const Loop &loop) {
  if (!loop.isInnermost() || any_of(loop.getHeader()->phis(), [](auto &phi) {
        return !phi.getType()->isPointerTy() &&
               (phi.getType()->isAggregateType() ||
                phi.getType()->isVectorTy() ||
                phi.getType()->getPrimitiveSizeInBits() > 64);
      }))
    return nullptr;
  Instruction *poll = nullptr;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      const std::optional<Access> access = accessOf(instruction);
      if (access && observes(*access) && !poll)
        poll = &instruction;
      const bool isHarmless = access ? *access != Access::Write
                                     : !instruction.mayReadOrWriteMemory() ||
                                           isa<FenceInst>(instruction) ||
                                           isAnyOf(instruction, {Op::Spin});
      if (!isHarmless)
        return nullptr;
    }
  return poll;
}

void markLaps(Emitter &emitter, const Loop &loop, const Instruction &poll) {
  BasicBlock *header = loop.getHeader();
  Builder b(&*header->getFirstInsertionPt());
  Value *hash = b.getInt64(0);
  for (PHINode &phi : header->phis()) {
    Type *type = phi.getType();
    Value *bits =
        type->isPointerTy()
            ? b.CreatePtrToInt(&phi, b.getInt64Ty())
            : b.CreateBitCast(&phi, b.getIntNTy(type->getScalarSizeInBits()));
    hash = b.CreateMul(
        b.CreateAdd(hash, b.CreateZExt(b.CreateFreeze(bits), b.getInt64Ty())),
        b.getInt64(0xff51afd7ed558ccd));
  }
  PHINode *isFirst = PHINode::Create(b.getInt32Ty(), 2, "", header->begin());
  for (BasicBlock *from : predecessors(header))
    isFirst->addIncoming(b.getInt32(!loop.contains(from)), from);
  emitter.emit(b, Call::Lap,
               {b.getInt32(emitter.addSite(poll)), isFirst, hash});
}

} // namespace

void markWaits(Emitter &emitter) {
  const LoopInfo loops((DominatorTree(emitter.function)));
  for (const Loop *loop : loops.getLoopsInPreorder())
    if (const Instruction *poll = pollOf(*loop))
      markLaps(emitter, *loop, *poll);
  markBarriers(emitter);
}

} // namespace gantry::cpu::check
