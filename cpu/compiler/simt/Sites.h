// Helps to place and number the sites at which threads let each other catch up,
// which are those of Op::Converge and Op::Yield.

#ifndef GANTRY_CPU_COMPILER_SIMT_SITES_H
#define GANTRY_CPU_COMPILER_SIMT_SITES_H

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace gantry::cpu::simt {

/// Returns the reachable blocks in the order in which a warp passes them: each
/// comes after those that lead to it, and a whole loop comes before its exits.
llvm::SmallVector<llvm::BasicBlock *> inWarpOrder(llvm::Function &function,
                                                  const llvm::LoopInfo &loops);

/// Adds a block through which every iteration of the loop ends. Returns it, or
/// null if LLVM cannot.
llvm::BasicBlock *addEndOfIteration(llvm::Loop &loop, llvm::LoopInfo &loops,
                                    llvm::DominatorTree &dominators);

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_SITES_H
