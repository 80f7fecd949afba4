// Keeps a block's threads side by side where they share memory with no barrier.
//
// On a GPU, threads that run the same code pass each instruction at about the
// same time, and programs rely on that. Here one thread, or one gang, could run
// to its next barrier before another began. So a forward data-flow analysis
// tracks the accesses of shared memory since the last barrier, and an access
// that may depend on one of those in another thread gets an Op::Yield first.

#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/jit/Sharing.h"
#include "cpu/compiler/simt/Builder.h"
#include "cpu/compiler/simt/Sites.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

using simt::Op;

/// How far an address is followed back through the arithmetic that makes it.
constexpr unsigned kMostDepth = 10;

bool isArithmetic(const Instruction *instruction) {
  return instruction && !instruction->mayReadOrWriteMemory() &&
         !isa<PHINode, AllocaInst>(instruction);
}

bool isSame(const Value *first, const Value *second, unsigned depth) {
  const auto *one = dyn_cast<Instruction>(first);
  const auto *other = dyn_cast<Instruction>(second);
  return first == second ||
         (depth != 0 && isArithmetic(one) && other &&
          one->isSameOperationAs(other) &&
          std::ranges::equal(one->operand_values(), other->operand_values(),
                             [&](const Value *x, const Value *y) {
                               return isSame(x, y, depth - 1);
                             }));
}

bool isInvariant(const Value *value, const Loop &loop, unsigned depth) {
  const auto *made = dyn_cast<Instruction>(value);
  return loop.isLoopInvariant(value) ||
         (depth != 0 && isArithmetic(made) &&
          all_of(made->operand_values(), [&](const Value *operand) {
            return isInvariant(operand, loop, depth - 1);
          }));
}

bool isBarrier(const Instruction &instruction) {
  const std::optional<Op> op = simt::operationOf(instruction);
  if (op != Op::NamedBarrier)
    return op == Op::Barrier;
  const auto *waits = dyn_cast<ConstantInt>(instruction.getOperand(3));
  return waits && !waits->isZero();
}

/// Whether they are atomic updates whose order no thread can tell.
bool commute(const Instruction &first, const Instruction &second) {
  const auto *one = dyn_cast<AtomicRMWInst>(&first);
  const auto *other = dyn_cast<AtomicRMWInst>(&second);
  return one && other && one->use_empty() && other->use_empty() &&
         one->getOperation() == other->getOperation() &&
         one->getOperation() != AtomicRMWInst::Xchg;
}

class Hazards {
public:
  Hazards(Function &function, const Sharing &sharing)
      : function(function), dominators(function), loops(dominators),
        order(simt::inWarpOrder(function, loops)) {
    for (BasicBlock *block : order)
      for (Instruction &instruction : *block)
        if (const std::optional<Access> access =
                sharing.accessOf(instruction)) {
          numbers[&instruction] = accesses.size();
          accesses.push_back(*access);
        }
  }

  void insertYields() {
    DenseMap<BasicBlock *, BitVector> atEnd, skipped = findSkipped();
    for (bool changed = true; std::exchange(changed, false);)
      for (BasicBlock *block : order) {
        BitVector recent = skipped[block];
        for (BasicBlock *before : predecessors(block))
          recent |= atEnd[before];
        pass(*block, recent);
        changed |= recent.test(atEnd[block]);
        atEnd[block] |= recent;
      }
    for (Loop *loop : loops.getLoopsInPreorder())
      if (letsThreadsRunAhead(*loop))
        if (BasicBlock *end = simt::addEndOfIteration(*loop, loops, dominators))
          yields.insert(end->getTerminator());
    for (Instruction *before : yields) {
      simt::Builder b(before);
      b.emit(Op::Yield, {b.getInt32(0)});
    }
  }

  /// Numbers the sites in the order in which a warp passes them.
  void numberSites(uint32_t &site) const {
    for (BasicBlock *block : simt::inWarpOrder(function, loops))
      for (Instruction &instruction : *block)
        if (const std::optional<Op> op = simt::operationOf(instruction);
            op == Op::Yield || op == Op::Converge)
          instruction.setOperand(
              0,
              ConstantInt::get(instruction.getOperand(0)->getType(), ++site));
  }

private:
  /// Returns, for each block, the accesses that a thread may have jumped over
  /// on its way in. Others may still be making those, whatever yields they
  /// pass.
  DenseMap<BasicBlock *, BitVector> findSkipped() const {
    // Counting in warp order, each block has a range of accesses.
    DenseMap<const BasicBlock *, std::pair<unsigned, unsigned>> ranges;
    DenseMap<const Loop *, unsigned> ends;
    unsigned next = 0;
    for (const BasicBlock *block : order) {
      const unsigned first = next;
      next += count_if(*block, [&](const Instruction &each) {
        return numbers.contains(&each);
      });
      ranges[block] = {first, next};
      for (const Loop *loop = loops.getLoopFor(block); loop;
           loop = loop->getParentLoop())
        ends[loop] = next;
    }
    DenseMap<BasicBlock *, BitVector> skipped;
    for (BasicBlock *block : order) {
      BitVector &own = skipped[block] = BitVector(accesses.size());
      for (BasicBlock *before : predecessors(block)) {
        if (!ranges.contains(before))
          continue;
        unsigned first = ranges[before].second;
        // A thread that leaves a loop skips the iterations that others have
        // left.
        for (const Loop *loop = loops.getLoopFor(before);
             loop && !loop->contains(block); loop = loop->getParentLoop())
          first = ranges[loop->getHeader()].first;
        const Loop *loop = loops.getLoopFor(block);
        const bool repeats =
            loops.isLoopHeader(block) && loop->contains(before);
        own.set(first,
                std::max(first, repeats ? ends[loop] : ranges[block].first));
      }
    }
    return skipped;
  }

  /// Takes the accesses since the last barrier or yield through a block.
  void pass(BasicBlock &block, BitVector &recent) {
    for (Instruction &instruction : block) {
      if (isBarrier(instruction))
        recent.reset();
      const auto found = numbers.find(&instruction);
      if (found == numbers.end())
        continue;
      if (yields.contains(&instruction) ||
          any_of(recent.set_bits(), [&](unsigned earlier) {
            return mayDepend(accesses[earlier], accesses[found->second]);
          })) {
        yields.insert(&instruction);
        recent.reset();
      }
      recent.set(found->second);
    }
  }

  bool mayDepend(const Access &earlier, const Access &later) const {
    if (commute(*earlier.instruction, *later.instruction) ||
        !(earlier.writes || later.writes) ||
        (earlier.buffer && later.buffer && earlier.buffer != later.buffer))
      return false;
    if (!earlier.reads && !later.reads)
      return !isRepeatedStore(earlier, later);
    return earlier.instruction->isAtomic() || later.instruction->isAtomic() ||
           !isOwnCell(earlier, later);
  }

  /// Whether a thread only stores to one cell again and again, which a GPU's
  /// compiler does just once, after the loop.
  bool isRepeatedStore(const Access &earlier, const Access &later) const {
    const auto *store = dyn_cast<StoreInst>(later.instruction);
    const Loop *loop = loops.getLoopFor(later.instruction->getParent());
    return store == earlier.instruction && store->isSimple() && loop &&
           isInvariant(later.address, *loop->getOutermostLoop(), kMostDepth);
  }

  /// Whether a thread reads only what it writes itself.
  bool isOwnCell(const Access &earlier, const Access &later) const {
    if (!earlier.address || !later.address ||
        getLoadStoreType(earlier.instruction) !=
            getLoadStoreType(later.instruction) ||
        !isSame(earlier.address, later.address, kMostDepth))
      return false;
    const Instruction *first = earlier.instruction, *second = later.instruction;
    const Instruction *store = earlier.writes ? first : second;
    if (first->getParent() != second->getParent() &&
        !dominators.dominates(store, earlier.writes ? second : first))
      return false;
    const Loop *loop = loops.getLoopFor(first->getParent());
    return dominators.dominates(first, second) || !loop ||
           isInvariant(earlier.address, *loop->getOutermostLoop(), kMostDepth);
  }

  /// Whether some threads could begin the next iteration, and come to a yield
  /// that is as early as the one where others still wait in this iteration.
  bool letsThreadsRunAhead(const Loop &loop) const {
    SmallVector<BasicBlock *> latches;
    loop.getLoopLatches(latches);
    const auto isPassedByAll = [&](const Instruction &instruction) {
      return all_of(latches, [&](BasicBlock *latch) {
        return dominators.dominates(instruction.getParent(), latch);
      });
    };
    for (const BasicBlock *block : loop.blocks())
      for (const Instruction &instruction : *block)
        if (isBarrier(instruction) && isPassedByAll(instruction))
          return false;
    return any_of(yields, [&](const Instruction *before) {
      return loop.contains(before) &&
             (!isPassedByAll(*before) ||
              loops.getLoopFor(before->getParent()) != &loop);
    });
  }

  Function &function;
  DominatorTree dominators;
  LoopInfo loops;
  /// The blocks before any yield is added. `accesses` is in this order too.
  const SmallVector<BasicBlock *> order;
  std::vector<Access> accesses;
  DenseMap<const Instruction *, unsigned> numbers;
  /// The instructions that get a yield before them.
  SetVector<Instruction *> yields;
};

} // namespace

void insertYields(Module &module) {
  const Sharing sharing(module);
  uint32_t site = 0;
  // Threads that are in a call go before those that have returned from it.
  for (const bool isCalled : {true, false})
    for (Function &function : module)
      if (sharing.functions.contains(&function) &&
          function.use_empty() != isCalled) {
        Hazards hazards(function, sharing);
        hazards.insertYields();
        hazards.numberSites(site);
      }
}

} // namespace gantry::cpu::jit
