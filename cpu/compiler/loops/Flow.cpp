// Orders the basic blocks, finds where the lanes of a divergent branch join
// again, and works out where lanes may be pending.
//
// The schedule is after Moll and Hack, "Partial control-flow linearization"
// (PLDI 2018), with a test that skips blocks which no lane wants.

#include "cpu/compiler/loops/Flow.h"

#include "cpu/compiler/loops/Passes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"

#include <map>

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

using simt::Op;

SetVector<const BasicBlock *> blocksThatReachBarriers(Function &thread) {
  SetVector<const BasicBlock *> found;
  for (const BasicBlock &block : thread)
    if (any_of(block, isWait))
      found.insert(&block);
  for (size_t i = 0; i < found.size(); ++i)
    found.insert_range(predecessors(found[i]));
  return found;
}

/// Whether a thread at `start` can come to an instruction that `matches` before
/// it comes to one that `stops` it.
bool reaches(const BasicBlock *start,
             function_ref<bool(const Instruction &)> matches,
             function_ref<bool(const Value &)> stops = isBarrier) {
  SetVector<const BasicBlock *> seen;
  seen.insert(start);
  for (size_t i = 0; i < seen.size(); ++i) {
    const auto found = find_if(*seen[i], [&](const Instruction &instruction) {
      return matches(instruction) || stops(instruction);
    });
    if (found == seen[i]->end())
      seen.insert_range(successors(seen[i]));
    else if (matches(*found))
      return true;
  }
  return false;
}

/// Whether a lane cannot pass it before all the others of its warp come to it.
bool holdsWarp(const Value &value) {
  const std::optional<Op> op = operationOf(value);
  if (op != Op::Ballot && op != Op::Shuffle && op != Op::Collective)
    return op == Op::Barrier || op == Op::NamedBarrier;
  const auto *mask = dyn_cast<ConstantInt>(cast<CallInst>(value).getOperand(0));
  return mask && mask->getValue().countr_one() >= 32;
}

/// Whether no other thread can tell that the instruction has run.
bool isUnseen(const Instruction &instruction) {
  if (const auto *store = dyn_cast<StoreInst>(&instruction))
    return getUnderlyingObject(store->getPointerOperand()) ==
           store->getFunction()->getArg(Private);
  return isa<LoadInst, FenceInst>(instruction) ||
         operationOf(instruction) == Op::Converge ||
         simt::isMarked(instruction, simt::kOnlyObserves);
}

bool isFailure(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const StringRef name = call ? call->getCalledOperand()->getName() : "";
  return name == kAssertSymbol || name == kTrapSymbol;
}

} // namespace

Flow::Flow(Function &thread) : dominators(thread), loops(dominators) {
  sort(thread);
  if (blocks.size() != thread.size())
    fail("it has a loop with more than one entry");
  facts.resize(blocks.size());
}

/// Sorts the blocks topologically. Blocks that cannot reach a barrier come as
/// early as they can, because a barrier waits for the threads in them to end.
void Flow::sort(Function &thread) {
  const auto later = blocksThatReachBarriers(thread);
  DenseMap<const BasicBlock *, unsigned> unseenEdges;
  for (BasicBlock &block : thread)
    for (BasicBlock *successor : successors(&block))
      unseenEdges[successor] += !dominators.dominates(successor, &block);

  SmallVector<BasicBlock *> ready = {&thread.getEntryBlock()};
  const Loop *open = nullptr;
  while (!ready.empty()) {
    auto *best = std::ranges::min_element(ready, {}, [&](BasicBlock *&block) {
      return std::tuple(open && !open->contains(block), later.contains(block),
                        ready.end() - &block);
    });
    BasicBlock *block = *best;
    ready.erase(best);
    positions[block] = blocks.size();
    blocks.push_back(block);
    open = loops.getLoopFor(block);
    if (open && open->getLoopLatch() == block)
      open = open->getParentLoop();
    for (BasicBlock *successor : reverse(successors(block)))
      if (!positions.contains(successor) && --unseenEdges[successor] == 0)
        ready.push_back(successor);
  }
}

/// Finds the joins of one divergent branch, which is known as sync dependence
/// analysis. It labels the lanes on each side as a group, and propagates the
/// labels until only one is left. A block that two groups reach is a join, and
/// starts a new group.
class Flow::JoinFinder {
public:
  JoinFinder(Flow &flow, BasicBlock &branch)
      : flow(flow), origin(flow.positionOf(&branch)),
        loop(flow.loops.getLoopFor(&branch)) {
    for (BasicBlock *successor : successors(&branch))
      send(++groups, &branch, successor);
  }

  void follow() {
    while (!meetsAgain() && loop)
      leaveLoop();
  }

private:
  void send(unsigned group, const BasicBlock *from, const BasicBlock *to) {
    const unsigned position = flow.positionOf(to);
    if (loop && to == loop->getHeader()) {
      repeating = group;
    } else if (loop && !loop->contains(to)) {
      leaving.emplace_back(to, group);
    } else if (position > flow.positionOf(from)) {
      unsigned &there = ahead.try_emplace(position, group).first->second;
      if (there != group) {
        flow.facts[position].isJoin = true;
        there = ++groups;
      }
    }
  }

  void notePartial(unsigned position) {
    unsigned &divergedAt = flow.facts[position].divergedAt;
    divergedAt = std::max(divergedAt, origin + 1);
  }

  /// Propagates the groups to the end of the loop's iteration, or of the
  /// function. Returns whether they have all merged by then.
  bool meetsAgain() {
    bool someReturned = false;
    while (!ahead.empty()) {
      const auto [position, group] = *ahead.begin();
      ahead.erase(ahead.begin());
      if (ahead.empty() && leaving.empty() && !repeating && !someReturned)
        return true;
      notePartial(position);
      const BasicBlock *block = flow.blocks[position];
      someReturned |= succ_empty(block);
      for (const BasicBlock *successor : successors(block))
        send(group, block, successor);
    }
    return false;
  }

  /// Moves out to the enclosing loop, for the case where some lanes iterate
  /// again while others have left.
  void leaveLoop() {
    const BasicBlock *header = loop->getHeader();
    notePartial(flow.positionOf(header));
    const unsigned staying = std::exchange(repeating, 0);
    const auto left = std::exchange(leaving, {});
    SmallVector<BasicBlock *> exits;
    loop->getUniqueExitBlocks(exits);
    loop = loop->getParentLoop();
    for (const BasicBlock *exit : exits) {
      const bool isLate = any_of(left, [&](const auto &edge) {
        return edge.first == exit && edge.second != staying;
      });
      Facts &facts = flow.facts[flow.positionOf(exit)];
      facts.isJoin |= isLate;
      facts.isDivergentExit |= isLate;
      send(isLate ? ++groups : staying, header, exit);
    }
  }

  Flow &flow;
  const unsigned origin;
  const Loop *loop;
  unsigned groups = 0;
  /// The group at each position in `loop`, on its back edge, and on its exits.
  std::map<unsigned, unsigned> ahead;
  unsigned repeating = 0;
  std::vector<std::pair<const BasicBlock *, unsigned>> leaving;
};

bool Flow::noteDivergent(BasicBlock &block) {
  if (std::exchange(facts[positionOf(&block)].isDivergent, true))
    return false;
  JoinFinder(*this, block).follow();
  return true;
}

bool Flow::mixesLanes(const PHINode &phi) const {
  const Facts &here = facts[positionOf(phi.getParent())];
  if (!here.isJoin)
    return false;
  const Value *only = nullptr;
  for (const Value *value : phi.incoming_values()) {
    if (isa<UndefValue>(value))
      continue;
    if (only && value != only)
      return true;
    only = value;
  }
  const auto *made = dyn_cast_or_null<Instruction>(only);
  const Loop *loop = made ? loops.getLoopFor(made->getParent()) : nullptr;
  return here.isDivergentExit && loop && !loop->contains(&phi);
}

const BasicBlock *Flow::leaderOf(const BasicBlock *block) const {
  for (const DomTreeNode *node = dominators[block]->getIDom(); node;
       node = node->getIDom()) {
    const Loop *loop = loops.getLoopFor(node->getBlock());
    if (loop && !loop->contains(block))
      continue;
    if (facts[positionOf(block)].divergedAt > positionOf(node->getBlock()))
      break;
    block = node->getBlock();
  }
  return block;
}

bool Schedule::Point::merge(const PendingBlocks &more) {
  if (!std::exchange(isReached, true)) {
    pending = more;
    return true;
  }
  const size_t before = pending.may.size();
  pending.may.insert(more.may.begin(), more.may.end());
  const size_t dropped = std::erase_if(
      pending.sure, [&](unsigned each) { return !more.sure.contains(each); });
  return dropped != 0 || pending.may.size() != before;
}

Schedule::Schedule(const Flow &flow)
    : flow(flow), guards(flow.order().size()), bodies(flow.order().size()) {
  bodies[0].isReached = true;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const auto [position, block] : enumerate(flow.order())) {
      if (guards[position].isReached) {
        changed |= bodies[position].merge(guards[position].pending);
        changed |= goOn(guards[position].pending);
      }
      if (!bodies[position].isReached)
        continue;
      if (succ_empty(block))
        changed |= goOn(duringBody(position));
      for (const Arm &arm : armsOf(*block))
        changed |= goOn(after(position, arm));
    }
  }
  for (const auto [position, block] : enumerate(flow.order()))
    for (const Instruction &instruction : *block)
      if (isWait(instruction) || isWarpOperation(instruction))
        for (const unsigned waiter : duringBody(position).may)
          checkInStep(instruction, waiter);
}

bool Schedule::goOn(PendingBlocks pending) {
  if (pending.may.empty())
    return false;
  const unsigned next = pending.may.extract(pending.may.begin()).value();
  return (pending.sure.erase(next) ? bodies : guards)[next].merge(pending);
}

SmallVector<Schedule::Arm, 2> Schedule::armsOf(const BasicBlock &block) const {
  const Instruction &branch = *block.getTerminator();
  if (branch.getNumSuccessors() == 0)
    return {};
  BasicBlock *first = branch.getSuccessor(0);
  if (branch.getNumSuccessors() == 1 || branch.getSuccessor(1) == first)
    return {{first, nullptr}};
  BasicBlock *second = branch.getSuccessor(1);
  if (std::pair(onlyReturns(second), flow.positionOf(second)) <
      std::pair(onlyReturns(first), flow.positionOf(first)))
    std::swap(first, second);
  return {{first, flow.isDivergent(block) ? second : nullptr},
          {second, nullptr}};
}

PendingBlocks Schedule::after(unsigned position, const Arm &arm) const {
  PendingBlocks pending = duringBody(position);
  if (!onlyReturns(arm.taken)) {
    pending.may.insert(flow.positionOf(arm.taken));
    pending.sure.insert(flow.positionOf(arm.taken));
  }
  if (arm.other && !onlyReturns(arm.other))
    pending.may.insert(flow.positionOf(arm.other));
  return pending;
}

/// Throws unless it is safe for the gang to pass `operation` while other lanes
/// are pending at position `waiter`.
void Schedule::checkInStep(const Instruction &operation,
                           unsigned waiter) const {
  const BasicBlock *start = flow.order()[waiter];
  const std::optional<Op> op = operationOf(operation);
  if (isWait(operation)) {
    // Lanes that are held until the waiting ones come cannot be what those wait
    // for.
    const bool mayBeHeld = simt::isMarked(operation, simt::kOnlyObserves);
    const auto isWork = [&](const Instruction &instruction) {
      return instruction.mayHaveSideEffects() && !isFailure(instruction) &&
             operationOf(instruction) != Op::Yield &&
             !(mayBeHeld && (holdsWarp(instruction) || isUnseen(instruction)));
    };
    if (!reaches(start, isWork, mayBeHeld ? holdsWarp : isBarrier))
      return;
    if (op != Op::Barrier)
      fail("some lanes of a warp may wait while others have work to do");
    throw NeedsSingleThreads(
        "neighbouring threads may not come to a barrier together");
  }
  if (op == Op::Converge || namesRunningLanes(cast<CallInst>(operation), flow))
    return;
  const Value *mask = operation.getOperand(0);
  if (reaches(start, [&](const Instruction &other) {
        return operationOf(other) == op &&
               !namesRunningLanes(cast<CallInst>(other), flow) &&
               (other.getOperand(0) == mask || !isa<Constant>(mask) ||
                !isa<Constant>(other.getOperand(0)));
      }))
    fail("the lanes of a warp operation may come to it at different places");
}

bool namesRunningLanes(const CallInst &operation, const Flow &flow) {
  const auto *mask = dyn_cast<Instruction>(operation.getArgOperand(0));
  return mask && operationOf(*mask) == Op::Converge &&
         flow.leaderOf(mask->getParent()) ==
             flow.leaderOf(operation.getParent());
}

} // namespace gantry::cpu::loops
