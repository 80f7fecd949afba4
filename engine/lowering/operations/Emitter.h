// Defines the IR builder and the worklist driver that this folder's expansions
// share.

#ifndef GANTRY_ENGINE_LOWERING_OPERATIONS_EMITTER_H
#define GANTRY_ENGINE_LOWERING_OPERATIONS_EMITTER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

namespace gantry::engine {

using Position = llvm::SmallVector<int64_t>;

/// Builds the replacement of one operation, in front of it and at its location.
/// Where a helper takes a type, that may be a vector type too. Nothing is
/// folded, because some of MLIR's folders change results.
class Emitter : public mlir::ImplicitLocOpBuilder,
                private mlir::OpBuilder::Listener {
public:
  using Rule = llvm::function_ref<void(Emitter &, mlir::Operation *)>;

  /// Calls `rule` on each operation below `root`, inner ones first, and on each
  /// one that the rule creates. Fails if the rule has refused any.
  static mlir::LogicalResult expandEach(mlir::Operation *root, Rule rule);

  template <typename Op, typename... Arguments>
  Op emit(Arguments &&...arguments) {
    return Op::create(*this, getLoc(), std::forward<Arguments>(arguments)...);
  }

  /// Creates an operation as emit does, and returns its first result.
  template <typename Op, typename... Arguments>
  mlir::Value make(Arguments &&...arguments) {
    return emit<Op>(std::forward<Arguments>(arguments)...)->getResult(0);
  }

  /// Replaces the results of `op` by `values`, and erases it.
  void replace(mlir::Operation *op, mlir::ValueRange values);

  /// Makes the users of `op` take `value` where `condition` holds. Later
  /// operations are built after `op`.
  void replaceWhere(mlir::Operation *op, mlir::Value condition,
                    mlir::Value value);

  /// Reports that `op` cannot be lowered, which makes expandEach fail. `reason`
  /// must be a whole clause.
  void refuse(mlir::Operation *op, const llvm::Twine &reason);

  mlir::Value integer(mlir::Type type, const llvm::APInt &value);
  mlir::Value integer(mlir::Type type, int64_t value);
  mlir::Value index(int64_t value) { return integer(getIndexType(), value); }
  mlir::Value real(mlir::Type type, llvm::APFloat value);
  mlir::Value real(mlir::Type type, double value) {
    return real(type, llvm::APFloat(value));
  }

  mlir::Value compare(mlir::arith::CmpIPredicate, mlir::Value, mlir::Value);
  mlir::Value compare(mlir::arith::CmpIPredicate, mlir::Value, int64_t);
  mlir::Value compare(mlir::arith::CmpFPredicate, mlir::Value, mlir::Value);

  // In these two, a null condition stands for true. `both` is a logical and.
  mlir::Value select(mlir::Value condition, mlir::Value yes, mlir::Value no);
  mlir::Value both(mlir::Value first, mlir::Value second);

  /// Sign-extends or truncates to another integer or index type.
  mlir::Value resize(mlir::Value value, mlir::Type element);

  /// Extracts the element or the smaller vector at `position`. A scalar or a
  /// null value is returned as it is.
  mlir::Value extract(mlir::Value vector, llvm::ArrayRef<int64_t> position);
  mlir::Value broadcast(mlir::Value value, mlir::Type type);
  mlir::Value transpose(mlir::Value vector, llvm::ArrayRef<int64_t> order);

  /// Joins `pieces`, which are all scalars or all trailing parts of `type`, in
  /// row-major order.
  mlir::Value assemble(mlir::Type type, llvm::ArrayRef<mlir::Value> pieces);

  /// Creates a copy of `op` with other operands and result types.
  mlir::Operation *recreate(mlir::Operation *op, mlir::ValueRange operands,
                            mlir::TypeRange results);

  /// Replaces an elementwise operation on vectors with one for each element.
  /// Returns false, and does nothing, if it is on scalars already.
  bool scalarize(mlir::Operation *op);

private:
  explicit Emitter(mlir::Operation *root);

  void notifyOperationInserted(mlir::Operation *op, InsertPoint) override;

  std::vector<mlir::Operation *> queue;
  /// The operations of `queue` that have been neither visited nor erased.
  llvm::DenseSet<mlir::Operation *> pending;
  bool refused = false;
};

/// Returns `type` with `element` as its element type, or `element` if `type` is
/// a scalar.
mlir::Type withElement(mlir::Type type, mlir::Type element);

/// Returns all the positions in `shape`, in row-major order.
std::vector<Position> positionsIn(llvm::ArrayRef<int64_t> shape);

/// Whether `root` has a value, a function or a global whose type, or a part of
/// whose type, satisfies `test`.
bool hasType(mlir::Operation *root, llvm::function_ref<bool(mlir::Type)> test);

bool isInKernel(mlir::Operation *op);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_OPERATIONS_EMITTER_H
