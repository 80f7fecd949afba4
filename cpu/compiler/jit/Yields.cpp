// Keeps a block's threads side by side where they share memory with no barrier.
//
// On a GPU, threads that run the same code pass each instruction at about the
// same time, and programs rely on that. Here one thread, or one gang, could run
// to its next barrier before another began. So a forward data-flow analysis
// tracks the accesses of shared memory since the last barrier, and an access
// that may depend on one of those in another thread gets an Op::Yield first.

#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/simt/Builder.h"
#include "cpu/compiler/simt/Sites.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

using simt::Op;
using Functions = SetVector<const Function *>;

/// How far an address is followed back through the arithmetic that makes it.
constexpr unsigned kMostDepth = 10;

struct Access {
  Instruction *instruction;
  bool reads, writes;
  /// These are null if they are not known.
  const Value *address = nullptr;
  const GlobalVariable *buffer = nullptr;
};

std::optional<Access> accessThrough(Instruction &instruction,
                                    const Value *address, bool reads,
                                    bool writes) {
  const Value *object = getUnderlyingObjectAggressive(address);
  if (none_of(std::array{address, object}, [](const Value *pointer) {
        return pointer->getType()->getPointerAddressSpace() ==
               simt::kSharedAddressSpace;
      }))
    return std::nullopt;
  // The buffers with no size all stand for the same dynamic memory.
  const auto *buffer = dyn_cast<GlobalVariable>(object);
  const bool isApart = buffer && !buffer->isDeclaration() &&
                       !buffer->getValueType()->isEmptyTy();
  return Access{&instruction, reads, writes, address,
                isApart ? buffer : nullptr};
}

/// `sharing` has the functions whose calls may access shared memory.
std::optional<Access> accessOf(Instruction &each, const Functions &sharing) {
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
    access.reads =
        accessThrough(each, copy->getRawSource(), true, false).has_value();
  if (const auto *fill = dyn_cast<MemIntrinsic>(call))
    access.writes =
        accessThrough(each, fill->getRawDest(), false, true).has_value();
  if (sharing.contains(call->getCalledFunction()))
    access.reads = access.writes = true;
  return access.reads || access.writes ? std::optional(access) : std::nullopt;
}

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

class Hazards {
public:
  Hazards(Function &function, const Functions &sharing)
      : function(function), dominators(function), loops(dominators) {
    for (Instruction &instruction : instructions(function))
      if (const std::optional<Access> access = accessOf(instruction, sharing)) {
        numbers[&instruction] = accesses.size();
        accesses.push_back(*access);
      }
  }

  void insertYields() {
    const SmallVector<BasicBlock *> order = simt::inWarpOrder(function, loops);
    DenseMap<BasicBlock *, BitVector> atEnd;
    for (bool changed = true; std::exchange(changed, false);)
      for (BasicBlock *block : order) {
        BitVector recent(accesses.size());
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
    const bool areUpdates = earlier.instruction->isAtomic() && earlier.reads &&
                            earlier.writes && later.instruction->isAtomic() &&
                            later.reads && later.writes;
    if (areUpdates || !(earlier.writes || later.writes) ||
        (earlier.buffer && later.buffer && earlier.buffer != later.buffer))
      return false;
    if (!earlier.reads && !later.reads)
      return !arePartsOfOneFill(earlier, later);
    return earlier.instruction->isAtomic() || later.instruction->isAtomic() ||
           !isOwnCell(earlier, later);
  }

  /// Whether two writes are taken never to overwrite each other, because they
  /// are copies, or one store in a loop, or stores a constant distance apart.
  /// Tiles are filled in those ways, and a yield for each would be slow.
  bool arePartsOfOneFill(const Access &earlier, const Access &later) const {
    const auto baseOf = [&](const Access &access) {
      int64_t offset = 0;
      return GetPointerBaseWithConstantOffset(access.address, offset,
                                              function.getDataLayout());
    };
    return !earlier.address || !later.address ||
           (!isa<GlobalVariable>(baseOf(earlier)) &&
            isSame(baseOf(earlier), baseOf(later), kMostDepth)) ||
           earlier.instruction == later.instruction;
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
  std::vector<Access> accesses;
  DenseMap<const Instruction *, unsigned> numbers;
  /// The instructions that get a yield before them.
  SetVector<Instruction *> yields;
};

Functions functionsThatShare(Module &module) {
  Functions found;
  for (Function &function : module)
    if (any_of(instructions(function), [&](Instruction &instruction) {
          return accessOf(instruction, found).has_value();
        }))
      found.insert(&function);
  for (size_t i = 0; i < found.size(); ++i)
    for (const User *user : found[i]->users())
      if (const auto *call = dyn_cast<CallInst>(user))
        found.insert(call->getFunction());
  return found;
}

} // namespace

void insertYields(Module &module) {
  const Functions sharing = functionsThatShare(module);
  uint32_t site = 0;
  // Threads that are in a call go before those that have returned from it.
  for (const bool isCalled : {true, false})
    for (Function &function : module)
      if (sharing.contains(&function) && function.use_empty() != isCalled) {
        Hazards hazards(function, sharing);
        hazards.insertYields();
        hazards.numberSites(site);
      }
}

} // namespace gantry::cpu::jit
