// Lets other fibers run wherever a thread may be waiting for another. A basic
// block gets a spin point if it polls and may be repeated, because it is in a
// cycle or in a function that is called.

#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/simt/Builder.h"
#include "cpu/compiler/simt/Polls.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

/// Removes the sleeps from a cycle that tests an mbarrier. The tests let other
/// fibers run by themselves, and a sleep would pass for progress.
void removeBackoff(ArrayRef<BasicBlock *> cycle) {
  if (none_of(cycle, [](const BasicBlock *block) {
        return any_of(*block, [](const Instruction &each) {
          return simt::isMarked(each, simt::kOnlyObserves);
        });
      }))
    return;
  for (Instruction *poll : simt::findPolls(cycle))
    if (simt::operationOf(*poll) == simt::Op::Spin)
      poll->eraseFromParent();
}

} // namespace

void insertSpinPoints(Module &module) {
  SmallVector<Instruction *> points;
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    const bool mayBeCalledInLoop = !function.use_empty();
    for (auto component = scc_begin(&function); !component.isAtEnd();
         ++component)
      if (mayBeCalledInLoop || component.hasCycle()) {
        removeBackoff(*component);
        for (BasicBlock *block : *component)
          if (const auto polls = simt::findPolls(block); !polls.empty())
            points.push_back(polls.front());
      }
  }
  for (Instruction *point : points)
    if (simt::operationOf(*point) != simt::Op::Spin)
      simt::Builder(point).emit(simt::Op::Spin);
}

} // namespace gantry::cpu::jit
