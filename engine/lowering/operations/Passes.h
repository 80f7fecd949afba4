// Declares the expansions of arithmetic, vectors and memrefs, grouped by file.
// Stages.cpp in this folder says when each runs. A function that takes an
// Emitter and an operation is a rule for Emitter::expandEach: it is given every
// operation of its dialects, and leaves alone those that need no change.

#ifndef GANTRY_ENGINE_LOWERING_OPERATIONS_PASSES_H
#define GANTRY_ENGINE_LOWERING_OPERATIONS_PASSES_H

#include "engine/lowering/operations/Emitter.h"

namespace gantry::engine {

// Arithmetic.cpp

/// Expands the operations of the arith, complex, index and math dialects that
/// MLIR does not convert, or converts inexactly.
void expandArithmetic(Emitter &b, mlir::Operation *op);

/// Widens small floats before they are rounded to integers. MLIR folds that
/// with a constant too large for some of those types.
mlir::LogicalResult preventRoundingFolds(mlir::Operation *function);

// Complex.cpp

/// These take a complex number apart, and put one together.
std::pair<mlir::Value, mlir::Value> partsOf(Emitter &b, mlir::Value number);
mlir::Value complexOf(Emitter &b, mlir::Value real, mlir::Value imaginary);

/// Expands the complex operations that MLIR has no formula for, or an inexact
/// one. expandArithmetic calls it, once it has widened any narrow floats.
void expandComplex(Emitter &b, mlir::Operation *op);

/// Turns complex arithmetic into real arithmetic, with MLIR's formulas.
mlir::LogicalResult convertComplex(mlir::Operation *root);

/// Converts, ahead of any pass that folds, the complex operations that MLIR
/// would fold by an identity that floating point does not have.
mlir::LogicalResult preventComplexFolds(mlir::Operation *function);

// ControlFlow.cpp

/// Corrects the scf loops and switches that MLIR's conversion gets wrong.
void correctControlFlow(Emitter &b, mlir::Operation *op);

/// Refuses the reductions of affine.parallel that have no neutral value.
mlir::LogicalResult checkAffineReductions(mlir::Operation *root);

// Floats.cpp

/// Whether the type, or its element, is a float of 8 bits or fewer.
bool isSmallFloat(mlir::Type type);

/// Converts to any other type of float, and rounds to nearest.
mlir::Value convertFloat(Emitter &b, mlir::Value value, mlir::Type element);

/// Rounds to a narrower type of float, in integer arithmetic.
mlir::Value roundFloat(Emitter &b, mlir::Value value, mlir::Type element,
                       mlir::arith::RoundingMode mode);

/// Expands the forms of arith.extf and arith.truncf that LLVM lacks.
void expandFloatConversion(Emitter &b, mlir::Operation *op);

// Library.cpp

/// Calls the C library for the host's math that LLVM has no intrinsic for.
mlir::LogicalResult callMathLibrary(mlir::Operation *module);

/// Renames the program's symbols that are named as a function that MLIR's
/// conversions call, such as `free`, so that those declare their own.
mlir::LogicalResult hideLibraryNames(mlir::Operation *module);

/// Gives those symbols their names back, once the module is in the LLVM
/// dialect. Where the library's function is a different one, it gets the prefix
/// of LibraryNames.h.
mlir::LogicalResult restoreLibraryNames(mlir::Operation *module);

// MemRefs.cpp

/// Expands the operations of the memref dialect that MLIR does not convert.
void expandMemRef(Emitter &b, mlir::Operation *op);

/// Makes every layout strided, and takes the layout off every allocation.
mlir::LogicalResult lowerLayouts(mlir::Operation *module);

/// Withdraws, in the LLVM dialect, MLIR's promise that no address wraps around
/// as an unsigned number. That promise makes an access with a negative stride
/// undefined.
mlir::LogicalResult allowNegativeStrides(mlir::Operation *root);

// Vectors.cpp

/// Expands the operations of the vector dialect that do not convert to LLVM.
void expandVector(Emitter &b, mlir::Operation *op);

/// Gives scalable vectors their least size, which is that for a vscale of 1.
mlir::LogicalResult fixVectorScale(mlir::Operation *module);

/// Makes the mask of a vector.mask an operand of the write to a tensor within.
/// Bufferization cannot put a copy of the tensor into such a region.
mlir::LogicalResult unmaskTensorWrites(mlir::Operation *function);

/// Unrolls what only rearranges vectors, down to the forms that LLVM has.
mlir::LogicalResult unrollVectors(mlir::Operation *root);

// VectorMemory.cpp

/// If `op` moves a vector to or from memory in a way that LLVM has no
/// instruction for, builds its replacement and returns the results of that.
/// `mask` and `passthru` are those of a vector.mask around it, or null.
std::optional<llvm::SmallVector<mlir::Value>>
expandVectorAccess(Emitter &b, mlir::Operation *op, mlir::Value mask,
                   mlir::Value passthru);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_OPERATIONS_PASSES_H
