// Emulates the reconvergence of a wave. On the GPU its lanes share one program
// counter, and a cross-lane operation involves just the lanes that are active
// there. On the CPU each lane runs by itself. So this pass numbers the places
// where that matters in the order in which a wave passes them, and the executor
// lets the lanes at the lowest number go first.

#include "cpu/compiler/amdgpu/Passes.h"
#include "cpu/compiler/simt/Sites.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

constexpr size_t kMaxInlinedInstructions = 2'000'000;

using ActiveLanes = DenseMap<BasicBlock *, Value *>;
/// For each block that needs one, the instruction before which the lanes meet.
using Meetings = DenseMap<BasicBlock *, Instruction *>;

bool isLeaf(Function &function) {
  return none_of(instructions(function), [](Instruction &instruction) {
    auto *call = dyn_cast<CallBase>(&instruction);
    return call && call->getCalledFunction() &&
           !call->getCalledFunction()->isDeclaration();
  });
}

SmallVector<CallBase *> callsOf(Function &callee) {
  SmallVector<CallBase *> calls;
  for (User *user : callee.users())
    if (auto *call = dyn_cast<CallBase>(user);
        call && call->getCalledFunction() == &callee)
      calls.push_back(call);
  return calls;
}

/// Adds a meeting at the end of each iteration of a loop that has one inside,
/// so that a lane which skips the rest of an iteration does not begin the next
/// alone.
void meetAtEndsOfRounds(LoopInfo &loops, DominatorTree &dominators,
                        Meetings &meetings) {
  for (Loop *loop : loops.getLoopsInPreorder()) {
    if (none_of(loop->blocks(),
                [&](BasicBlock *block) { return meetings.contains(block); }))
      continue;
    if (BasicBlock *end = simt::addEndOfIteration(*loop, loops, dominators))
      meetings[end] = end->getTerminator();
  }
}

void numberMeetings(Function &kernel, Meetings &meetings, ActiveLanes &active) {
  EliminateUnreachableBlocks(kernel);
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  meetAtEndsOfRounds(loops, dominators, meetings);
  uint32_t site = 0;
  for (BasicBlock *block : simt::inWarpOrder(kernel, loops)) {
    if (Instruction *before = meetings.lookup(block)) {
      simt::Builder b(before);
      active[block] = b.emit(simt::Op::Converge, {b.getInt32(++site)});
    }
  }
}

} // namespace

void inlineCalls(Module &module) {
  size_t added = 0;
  for (bool changed = true; std::exchange(changed, false);) {
    for (Function &callee : make_early_inc_range(module)) {
      if (callee.isDeclaration() || !isLeaf(callee))
        continue;
      for (CallBase *call : callsOf(callee)) {
        added += callee.getInstructionCount();
        if (added > kMaxInlinedInstructions)
          refuse(*call,
                 "lane or buffer operations, and calls that expand to over " +
                     Twine(kMaxInlinedInstructions) + " instructions");
        InlineFunctionInfo info;
        changed |= InlineFunction(*call, info, false, nullptr,
                                  /*InsertLifetime=*/false)
                       .isSuccess();
      }
      if (callee.use_empty() &&
          callee.getCallingConv() != CallingConv::AMDGPU_KERNEL)
        callee.eraseFromParent();
    }
  }
}

ActiveLanes insertConvergence(ArrayRef<Function *> laneOperations) {
  MapVector<Function *, Meetings> functions;
  for (Function *operation : laneOperations) {
    for (CallBase *call : callsOf(*operation)) {
      if (!call->getFunction()->use_empty() &&
          call->getFunction()->getCallingConv() != CallingConv::AMDGPU_KERNEL)
        refuse(
            *call,
            "a lane operation, and is recursive or called through a pointer");
      Instruction *&first = functions[call->getFunction()][call->getParent()];
      if (!first || call->comesBefore(first))
        first = call;
    }
  }
  ActiveLanes active;
  for (auto &[function, meetings] : functions)
    numberMeetings(*function, meetings, active);
  return active;
}

} // namespace gantry::cpu::amdgpu
