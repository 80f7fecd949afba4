// Declares the passes that lower tensors, and the attributes by which they talk
// to each other. Stages.cpp in this folder says when each runs.

#ifndef GANTRY_ENGINE_LOWERING_TENSORS_PASSES_H
#define GANTRY_ENGINE_LOWERING_TENSORS_PASSES_H

#include "llvm/ADT/StringRef.h"

namespace gantry::engine {

/// This attribute marks the allocations that hold tensors. They belong to the
/// engine, which frees them. All other memory belongs to the program.
constexpr llvm::StringLiteral kTemporary = "gantry.temporary";

/// This attribute marks the arguments, results and constants that were tensors.
/// On an argument, its value says whether the program has declared it
/// bufferization.writable.
constexpr llvm::StringLiteral kWasTensor = "gantry.tensor";

/// This attribute marks the program's own allocations, casts and globals while
/// bufferization adds others.
constexpr llvm::StringLiteral kProgramsOwn = "gantry.own";

/// This attribute marks a function that neither keeps nor returns the buffers
/// it is given, and that gives none to the device.
constexpr llvm::StringLiteral kBorrows = "gantry.borrows";

void registerBoundariesPass();
void registerBufferizePasses();
void registerDecomposePass();
void registerGridPass();
void registerMarkPasses();
void registerOutlinePass();
void registerOwnershipPass();
void registerPlacementPass();
void registerSparsePasses();
void registerTosaPasses();

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_TENSORS_PASSES_H
