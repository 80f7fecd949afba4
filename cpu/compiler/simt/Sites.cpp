// Orders a function's blocks by its nest of loops.

#include "cpu/compiler/simt/Sites.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace gantry::cpu::simt {
namespace {

void appendInOrder(const Loop *loop, const LoopInfo &loops,
                   ArrayRef<BasicBlock *> blocks,
                   SmallVectorImpl<BasicBlock *> &order) {
  for (BasicBlock *block : blocks) {
    const Loop *innermost = loops.getLoopFor(block);
    if (innermost == loop)
      order.push_back(block);
    else if (innermost && innermost->getHeader() == block &&
             innermost->getParentLoop() == loop)
      appendInOrder(innermost, loops, blocks, order);
  }
}

} // namespace

SmallVector<BasicBlock *> inWarpOrder(Function &function,
                                      const LoopInfo &loops) {
  SmallVector<BasicBlock *> order;
  appendInOrder(nullptr, loops, to_vector(ReversePostOrderTraversal(&function)),
                order);
  return order;
}

BasicBlock *addEndOfIteration(Loop &loop, LoopInfo &loops,
                              DominatorTree &dominators) {
  SmallVector<BasicBlock *> latches;
  loop.getLoopLatches(latches);
  return SplitBlockPredecessors(loop.getHeader(), latches, "", &dominators,
                                &loops);
}

} // namespace gantry::cpu::simt
