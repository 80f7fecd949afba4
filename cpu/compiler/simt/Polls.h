// Answers the question "may this loop wait for another thread?".
//
// A loop that waits for another thread is a spin loop. It can end only if it
// polls: it must repeat an instruction that shows it the other thread's writes
// with no barrier between them. So a loop may wait exactly if findPolls finds
// something in it. Three passes start from that answer:
//
// - jit/SpinPoints.cpp lets other fibers run at the polls. A needless yield is
//   harmless, so it takes the answer as it is.
// - loops/SpinLoops.cpp lets other warps run at a poll, unless it can prove
//   that the poll does not affect where the loop goes.
// - The instrumentation of a checked run reports a deadlock, but only where it
//   can see that a polling loop makes no progress.

#ifndef GANTRY_CPU_COMPILER_SIMT_POLLS_H
#define GANTRY_CPU_COMPILER_SIMT_POLLS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/IR/BasicBlock.h"

namespace gantry::cpu::simt {

/// Whether the instruction accesses memory that is the runtime's, such as a
/// wave's hostcall buffer. Nothing waits through it, and it is never checked.
bool isRuntimeAccess(const llvm::Instruction &instruction);

/// Returns the instructions through which a thread that repeats `blocks` may
/// wait for another, in the order of `blocks`. They are:
///
/// - atomic and volatile loads;
/// - atomic updates whose result is used;
/// - fences, after which a plain load may see a new value;
/// - Op::Spin, which is what a sleep instruction becomes.
///
/// It does not look into the functions that the blocks call.
llvm::SmallVector<llvm::Instruction *>
findPolls(llvm::ArrayRef<llvm::BasicBlock *> blocks);

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_POLLS_H
