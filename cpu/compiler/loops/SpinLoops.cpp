// Turns the loops that may spin into waits of a whole warp. It starts from the
// polls that simt::findPolls finds in each loop nest, and uses taint analysis
// to excuse those that cannot affect a branch there.

#include "cpu/compiler/loops/Passes.h"
#include "cpu/compiler/simt/Polls.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

const Value *withoutBitCasts(const Value *value) {
  while (const auto *cast = dyn_cast<BitCastInst>(value))
    value = cast->getOperand(0);
  return value;
}

bool isField(const Value *value, const Instruction &of, unsigned index) {
  const auto *field = dyn_cast<ExtractValueInst>(withoutBitCasts(value));
  return field && field->getAggregateOperand() == &of &&
         field->getIndices()[0] == index;
}

/// Returns the loop that retries a compare-and-swap with the value that it
/// found, until it succeeds, or null if `access` is not such a swap. One lane
/// succeeds in each iteration, so that loop waits for nobody.
const Loop *retryLoopOf(const Instruction &access, const LoopInfo &loops) {
  const auto *swap = dyn_cast<AtomicCmpXchgInst>(&access);
  const Loop *loop = loops.getLoopFor(access.getParent());
  if (!swap || !loop->isInnermost() || !loop->getLoopLatch())
    return nullptr;
  const auto *expected =
      dyn_cast<PHINode>(withoutBitCasts(swap->getCompareOperand()));
  const auto *again =
      dyn_cast<BranchInst>(loop->getLoopLatch()->getTerminator());
  const bool retries =
      expected && expected->getParent() == loop->getHeader() &&
      isField(expected->getIncomingValueForBlock(loop->getLoopLatch()), access,
              0) &&
      again && again->isConditional() &&
      isField(again->getCondition(), access, 1) &&
      !loop->contains(again->getSuccessor(0));
  return retries ? loop : nullptr;
}

SmallVector<const Instruction *> plainReadsIn(const Loop &loop) {
  SmallVector<const Instruction *> reads;
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &instruction : *block)
      if (instruction.mayReadFromMemory() && !instruction.isAtomic() &&
          !isWait(instruction))
        reads.push_back(&instruction);
  return reads;
}

/// Whether a plain load that follows `poll` may see a new value because of it.
bool refreshesPlainLoads(const Instruction &poll) {
  const auto *load = dyn_cast<LoadInst>(&poll);
  return load ? isAcquireOrStronger(load->getOrdering())
              : poll.getType()->isVoidTy();
}

/// Whether the result of `source`, or what it lets plain loads see, can decide
/// a branch in `nest`. Branches in the loop `harmless` do not count.
bool steers(const Instruction &source, const Loop &nest, const Loop *harmless) {
  SetVector<const Instruction *> tainted;
  bool throughMemory = false;
  const auto taintLoads = [&] {
    if (!std::exchange(throughMemory, true))
      tainted.insert_range(plainReadsIn(nest));
  };
  tainted.insert(&source);
  if (refreshesPlainLoads(source))
    taintLoads();
  for (size_t i = 0; i < tainted.size(); ++i) {
    for (const Use &use : tainted[i]->uses()) {
      const auto *user = cast<Instruction>(use.getUser());
      if (!nest.contains(user))
        continue;
      if (user->isTerminator() && !(harmless && harmless->contains(user)))
        return true;
      if (isa<StoreInst>(user) ? use.getOperandNo() == 0
                               : user->mayWriteToMemory())
        taintLoads();
      tainted.insert(user);
    }
  }
  return false;
}

/// Compilers put a fence beside a barrier only to order memory across it.
bool isFenceOfBarrier(const Instruction &poll) {
  const Instruction *before = poll.getPrevNode();
  return isa<FenceInst>(poll) &&
         (isBarrier(*poll.getNextNode()) || (before && isBarrier(*before)));
}

/// Whether the poll is a sleep between two tests of an mbarrier. Those tests
/// let other warps run by themselves.
bool isBackoff(const Instruction &poll, const LoopInfo &loops) {
  return operationOf(poll) == simt::Op::Spin &&
         any_of(loops.getLoopFor(poll.getParent())->blocks(),
                [](const BasicBlock *block) {
                  return any_of(*block, [](const Instruction &each) {
                    return simt::isFiberCall(each) && isWait(each);
                  });
                });
}

} // namespace

void unifyTokens(Function &thread) {
  for (Instruction &wait : instructions(thread)) {
    if (!simt::isMarked(wait, simt::kTakesPhase))
      continue;
    simt::Builder b(&wait);
    constexpr auto latest = static_cast<uint32_t>(simt::Reduction::UMax);
    wait.setOperand(1, b.emit(simt::Op::Reduce,
                              {b.emit(simt::Op::Converge, {b.getInt32(0)}),
                               wait.getOperand(1), b.getInt32(latest)}));
  }
}

bool markSpinLoops(Function &thread) {
  const DominatorTree dominators(thread);
  const LoopInfo loops(dominators);
  SmallVector<Instruction *> waits;
  for (const Loop *nest : loops)
    for (Instruction *poll : simt::findPolls(nest->getBlocks()))
      if (!isFenceOfBarrier(*poll) && !isBackoff(*poll, loops) &&
          steers(*poll, *nest, retryLoopOf(*poll, loops)))
        waits.push_back(poll);
  for (Instruction *poll : waits) {
    CallInst *spin = simt::Builder(poll).emit(simt::Op::Spin);
    simt::mark(*spin, simt::kWaitsAsWarp);
    simt::mark(*spin, simt::kOnlyObserves);
  }
  return !waits.empty();
}

} // namespace gantry::cpu::loops
