// Helps to place and number reconvergence points, at which threads let each
// other catch up. They are the sites of Op::Converge and Op::Yield.

#ifndef GANTRY_CPU_COMPILER_SIMT_SITES_H
#define GANTRY_CPU_COMPILER_SIMT_SITES_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace gantry::cpu::simt {

/// Returns the reachable blocks in the order in which a warp passes them. That
/// is reverse post-order, except that a whole loop comes before its exits.
llvm::SmallVector<llvm::BasicBlock *> inWarpOrder(llvm::Function &function,
                                                  const llvm::LoopInfo &loops);

/// Gives the loop a new block as its only latch. Returns that block, or null if
/// LLVM cannot split the back edges.
llvm::BasicBlock *addEndOfIteration(llvm::Loop &loop, llvm::LoopInfo &loops,
                                    llvm::DominatorTree &dominators);

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_SITES_H
