// Builds the replacements of operations, and drives the rules that do so.

#include "engine/lowering/operations/Emitter.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace gantry::engine {

Emitter::Emitter(Operation *root)
    : ImplicitLocOpBuilder(root->getLoc(), root->getContext()) {
  setListener(this);
  root->walk([&](Operation *op) {
    if (op != root)
      notifyOperationInserted(op, {});
  });
}

void Emitter::notifyOperationInserted(Operation *op, InsertPoint) {
  queue.push_back(op);
  pending.insert(op);
}

LogicalResult Emitter::expandEach(Operation *root, Rule rule) {
  Emitter emitter(root);
  // The queue grows as the rule creates operations.
  for (size_t next = 0; next != emitter.queue.size() && !emitter.refused;) {
    Operation *op = emitter.queue[next++];
    if (!emitter.pending.erase(op))
      continue;
    emitter.setLoc(op->getLoc());
    emitter.setInsertionPoint(op);
    rule(emitter, op);
  }
  return failure(emitter.refused);
}

void Emitter::replace(Operation *op, ValueRange values) {
  op->replaceAllUsesWith(values);
  op->walk([&](Operation *inner) { pending.erase(inner); });
  op->erase();
}

void Emitter::replaceWhere(Operation *op, Value condition, Value value) {
  setInsertionPointAfter(op);
  const Value chosen = select(condition, value, op->getResult(0));
  op->getResult(0).replaceAllUsesExcept(chosen, chosen.getDefiningOp());
}

void Emitter::refuse(Operation *op, const Twine &reason) {
  mlir::emitError(op->getLoc())
      << "this '" << op->getName() << "' cannot be lowered: " << reason;
  refused = true;
}

static Value constant(Emitter &b, Type type, TypedAttr scalar) {
  if (auto vector = dyn_cast<VectorType>(type))
    scalar = DenseElementsAttr::get(vector, scalar);
  return b.make<arith::ConstantOp>(scalar);
}

static unsigned widthOf(Type type) {
  const Type element = getElementTypeOrSelf(type);
  return element.isIndex() ? 64 : element.getIntOrFloatBitWidth();
}

Value Emitter::integer(Type type, const APInt &value) {
  return constant(*this, type,
                  getIntegerAttr(getElementTypeOrSelf(type),
                                 value.zextOrTrunc(widthOf(type))));
}

Value Emitter::integer(Type type, int64_t value) {
  return integer(
      type, APInt(64, value, /*isSigned=*/true).sextOrTrunc(widthOf(type)));
}

Value Emitter::real(Type type, APFloat value) {
  auto element = cast<FloatType>(getElementTypeOrSelf(type));
  bool inexact = false;
  value.convert(element.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &inexact);
  return constant(*this, type, getFloatAttr(element, value));
}

Value Emitter::compare(arith::CmpIPredicate predicate, Value a, Value b) {
  return make<arith::CmpIOp>(predicate, a, b);
}

Value Emitter::compare(arith::CmpIPredicate predicate, Value a, int64_t b) {
  return compare(predicate, a, integer(a.getType(), b));
}

Value Emitter::compare(arith::CmpFPredicate predicate, Value a, Value b) {
  return make<arith::CmpFOp>(predicate, a, b);
}

Value Emitter::select(Value condition, Value yes, Value no) {
  return condition ? make<arith::SelectOp>(condition, yes, no) : yes;
}

Value Emitter::both(Value first, Value second) {
  if (!first || !second)
    return first ? first : second;
  return make<arith::AndIOp>(first, second);
}

Value Emitter::resize(Value value, Type element) {
  const Type from = getElementTypeOrSelf(value);
  const Type type = withElement(value.getType(), element);
  if (from == element)
    return value;
  if (from.isIndex() || element.isIndex())
    return make<arith::IndexCastOp>(type, value);
  return widthOf(from) < widthOf(element) ? make<arith::ExtSIOp>(type, value)
                                          : make<arith::TruncIOp>(type, value);
}

Value Emitter::extract(Value vector, ArrayRef<int64_t> position) {
  const auto type = vector ? dyn_cast<VectorType>(vector.getType()) : nullptr;
  if (!type || (position.empty() && type.getRank() != 0))
    return vector;
  return make<vector::ExtractOp>(vector, position);
}

Value Emitter::broadcast(Value value, Type type) {
  return value.getType() == type ? value
                                 : make<vector::BroadcastOp>(type, value);
}

Value Emitter::transpose(Value vector, ArrayRef<int64_t> order) {
  return llvm::is_sorted(order) ? vector
                                : make<vector::TransposeOp>(vector, order);
}

Value Emitter::assemble(Type type, ArrayRef<Value> pieces) {
  if (pieces.size() == 1)
    return broadcast(pieces[0], type);
  const auto whole = cast<VectorType>(type);
  const auto piece = dyn_cast<VectorType>(pieces[0].getType());
  if (!piece)
    return make<vector::FromElementsOp>(whole, pieces);
  Value result = make<ub::PoisonOp>(type);
  for (const auto &[position, value] : llvm::zip_equal(
           positionsIn(whole.getShape().drop_back(piece.getRank())), pieces))
    result = make<vector::InsertOp>(value, result, position);
  return result;
}

Operation *Emitter::recreate(Operation *op, ValueRange operands,
                             TypeRange results) {
  Operation *copy = op->cloneWithoutRegions();
  copy->setOperands(operands);
  for (auto [result, type] : llvm::zip_equal(copy->getResults(), results))
    result.setType(type);
  return insert(copy);
}

bool Emitter::scalarize(Operation *op) {
  const auto type = dyn_cast<VectorType>(op->getResult(0).getType());
  if (!type)
    return false;
  SmallVector<Value> results;
  for (const Position &position : positionsIn(type.getShape())) {
    SmallVector<Value> operands;
    for (const Value operand : op->getOperands())
      operands.push_back(extract(operand, position));
    results.push_back(
        recreate(op, operands, type.getElementType())->getResult(0));
  }
  replace(op, assemble(type, results));
  return true;
}

Type withElement(Type type, Type element) {
  const auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.cloneWith(std::nullopt, element) : element;
}

std::vector<Position> positionsIn(ArrayRef<int64_t> shape) {
  std::vector<Position> positions(ShapedType::getNumElements(shape),
                                  Position(shape.size()));
  for (auto [number, position] : llvm::enumerate(positions)) {
    auto rest = static_cast<int64_t>(number);
    for (size_t dim = shape.size(); dim-- != 0; rest /= shape[dim])
      position[dim] = rest % shape[dim];
  }
  return positions;
}

bool hasType(Operation *root, llvm::function_ref<bool(Type)> test) {
  DenseSet<Type> seen;
  bool found = false;
  const auto visit = [&](TypeRange types) {
    for (Type type : types)
      if (seen.insert(type).second)
        type.walk([&](Type part) { found |= test(part); });
  };
  root->walk([&](Operation *op) {
    visit(op->getResultTypes());
    for (Region &region : op->getRegions())
      visit(region.getArgumentTypes());
    if (auto function = dyn_cast<FunctionOpInterface>(op))
      visit(function.getFunctionType());
    else if (auto global = dyn_cast<memref::GlobalOp>(op))
      visit(global.getType());
  });
  return found;
}

bool isInKernel(Operation *op) {
  return op->getParentOfType<gpu::GPUModuleOp>() ||
         op->getParentOfType<gpu::LaunchOp>();
}

} // namespace gantry::engine
