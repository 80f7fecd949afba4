// Builds the test that an access stays within each dimension of its memref.

#ifndef GANTRY_ENGINE_LOWERING_CHECKS_BOUNDS_H
#define GANTRY_ENGINE_LOWERING_CHECKS_BOUNDS_H

#include "mlir/IR/ImplicitLocOpBuilder.h"

#include <functional>

namespace gantry::engine {

struct BoundsTest {
  /// An i1 that is true if each element that the operation touches is in
  /// bounds.
  mlir::Value holds;
  /// Builds the indices of an element that is out of bounds. Call it in the
  /// branch where `holds` is false.
  std::function<llvm::SmallVector<mlir::Value>(mlir::ImplicitLocOpBuilder &)>
      culprit;
};

/// Builds the test for an operation whose accessedBuffer is a memref with these
/// `sizes`. Elements that a mask turns off do not count, nor do those that a
/// transfer without in_bounds pads.
BoundsTest testBounds(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op,
                      llvm::ArrayRef<mlir::Value> sizes);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_CHECKS_BOUNDS_H
