// Describes what an access touches as a box of elements. A whole box is tested
// at its corners, and one with a mask lane by lane.

#include "engine/lowering/checks/Bounds.h"

#include "engine/lowering/checks/Accesses.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace gantry::engine {
namespace {

using Predicate = arith::CmpIPredicate;

/// What an access covers of one dimension.
struct Side {
  Value start, size;
  int64_t length = 1;
  /// Whether the operation itself leaves out what is beyond the dimension.
  bool isPadded = false;
};

struct Box {
  SmallVector<Side> sides;
  /// Each has a lane for each element of the box, in row-major order.
  SmallVector<Value> masks;
  /// Whether the lanes that are on are packed at the front, as by expandload.
  bool isCompact = false;
  /// For a gather or a scatter, what each lane adds to the last index.
  Value offsets;
};

class BoundsBuilder {
public:
  BoundsBuilder(ImplicitLocOpBuilder &b, Operation *op, ArrayRef<Value> sizes)
      : b(b), op(op), type(cast<MemRefType>(accessedBuffer(op).getType())),
        sizes(sizes) {}

  BoundsTest build() {
    if (auto view = dyn_cast<memref::SubViewOp>(op))
      return testView(view);
    describe();
    if (auto maskable = dyn_cast<vector::MaskableOpInterface>(op);
        maskable && maskable.isMasked())
      box.masks.push_back(maskable.getMaskingOp().getMask());
    return box.masks.empty() ? testCorners() : testLanes();
  }

private:
  void describe() {
    using namespace vector;
    llvm::TypeSwitch<Operation *>(op)
        .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
              memref::GenericAtomicRMWOp>(
            [&](auto typed) { startAt(typed.getIndices()); })
        .Case<affine::AffineLoadOp, affine::AffineStoreOp>(
            [&](auto typed) { startAtMapOf(typed); })
        .Case<affine::AffineVectorLoadOp, affine::AffineVectorStoreOp>(
            [&](auto typed) {
              startAtMapOf(typed);
              cover(typed.getVectorType());
            })
        .Case<LoadOp, StoreOp>([&](auto typed) {
          startAt(typed.getIndices());
          cover(typed.getVectorType());
        })
        .Case<MaskedLoadOp, MaskedStoreOp, ExpandLoadOp, CompressStoreOp>(
            [&](auto typed) {
              startAt(typed.getIndices());
              cover(typed.getVectorType());
              box.masks.push_back(typed.getMask());
              box.isCompact = isa<ExpandLoadOp, CompressStoreOp>(op);
            })
        .Case<GatherOp, ScatterOp>([&](auto typed) {
          startAt(typed.getOffsets());
          box.masks.push_back(typed.getMask());
          box.offsets = typed.getIndices();
        })
        .Case([&](VectorTransferOpInterface typed) { describeTransfer(typed); })
        .Case([&](gpu::SubgroupMmaLoadMatrixOp load) {
          describeMatrix(load, load.getRes());
        })
        .Case([&](gpu::SubgroupMmaStoreMatrixOp store) {
          describeMatrix(store, store.getSrc());
        });
  }

  void startAt(ValueRange indices) {
    for (const auto [index, size] : zip(indices, sizes))
      box.sides.push_back({index, size});
  }

  template <typename Op>
  void startAtMapOf(Op typed) {
    const AffineMap map = typed.getAffineMap();
    const ValueRange operands = typed.getMapOperands();
    SmallVector<Value> indices;
    for (const AffineExpr index : map.getResults())
      indices.push_back(affine::AffineApplyOp::create(
          b, AffineMap::get(map.getNumDims(), map.getNumSymbols(), index),
          operands));
    startAt(indices);
  }

  /// The vector's axes are the memref's last, unless it is one element.
  void cover(VectorType vector) {
    if (!isa<VectorType>(type.getElementType()))
      for (const auto [side, length] :
           zip(llvm::reverse(box.sides), llvm::reverse(vector.getShape())))
        side.length = length;
  }

  /// A transfer's mask has the memref's order of dimensions, and no broadcast
  /// axes.
  void describeTransfer(VectorTransferOpInterface transfer) {
    startAt(transfer.getIndices());
    const AffineMap map = transfer.getPermutationMap();
    for (const auto [axis, result] : enumerate(map.getResults()))
      if (const auto dimension = dyn_cast<AffineDimExpr>(result)) {
        Side &side = box.sides[dimension.getPosition()];
        side.length = transfer.getVectorType().getDimSize(axis);
        side.isPadded = !transfer.isDimInBounds(axis);
      }
    if (transfer.getMask())
      box.masks.push_back(transfer.getMask());
  }

  /// A matrix has a stride of its own. Only if that is the memref's does it
  /// cover a box, and otherwise just its first element is tested.
  template <typename Op>
  void describeMatrix(Op typed, Value matrix) {
    startAt(typed.getIndices());
    const int64_t rank = type.getRank();
    if (rank < 2 || !type.isStrided() ||
        isa<VectorType>(type.getElementType()) ||
        type.getStridesAndOffset().first[rank - 2] !=
            typed.getLeadDimension().getSExtValue())
      return;
    const auto shape = cast<gpu::MMAMatrixType>(matrix.getType()).getShape();
    const bool isTransposed = typed.getTransposeAttr() != nullptr;
    box.sides[rank - 2].length = shape[isTransposed];
    box.sides[rank - 1].length = shape[!isTransposed];
  }

  /// An empty view may be anywhere.
  BoundsTest testView(memref::SubViewOp view) {
    Value fits = arith::ConstantIntOp::create(b, 1, 1);
    Value isEmpty = arith::ConstantIntOp::create(b, 0, 1);
    SmallVector<Value> corner;
    for (const auto [range, size] :
         zip(getOrCreateRanges(view, b, b.getLoc()), sizes)) {
      const Value start = cast<Value>(range.offset),
                  length = cast<Value>(range.size);
      const Value last = b.createOrFold<arith::AddIOp>(
          start, b.createOrFold<arith::MulIOp>(
                     b.createOrFold<arith::SubIOp>(length, index(1)),
                     cast<Value>(range.stride)));
      const Value beginsInside = compare(Predicate::ult, start, size);
      fits =
          both(fits, both(beginsInside, compare(Predicate::ult, last, size)));
      isEmpty = either(isEmpty, compare(Predicate::sle, length, index(0)));
      corner.push_back(
          b.createOrFold<arith::SelectOp>(beginsInside, last, start));
    }
    return {either(fits, isEmpty),
            [corner](ImplicitLocOpBuilder &) { return corner; }};
  }

  BoundsTest testCorners() {
    Value fits = arith::ConstantIntOp::create(b, 1, 1);
    Value isEmpty = arith::ConstantIntOp::create(b, 0, 1);
    for (const Side &side : box.sides) {
      const Value last =
          b.createOrFold<arith::AddIOp>(side.start, index(side.length - 1));
      if (side.isPadded)
        isEmpty = either(
            isEmpty,
            either(compare(Predicate::slt, last, index(0)),
                   compare(Predicate::sge,
                           b.createOrFold<arith::MaxSIOp>(side.start, index(0)),
                           side.size)));
      else
        fits = both(fits, both(compare(Predicate::ult, side.start, side.size),
                               compare(Predicate::ult, last, side.size)));
    }
    return {either(fits, isEmpty),
            [sides = box.sides](ImplicitLocOpBuilder &b) {
              return firstOutside(b, sides);
            }};
  }

  /// A side that begins inside and ends outside leaves at the size.
  static SmallVector<Value> firstOutside(ImplicitLocOpBuilder &b,
                                         ArrayRef<Side> sides) {
    SmallVector<Value> indices;
    for (const Side &side : sides) {
      indices.push_back(side.start);
      if (side.isPadded || side.length == 1)
        continue;
      const Value room = arith::SubIOp::create(b, side.size, side.start);
      const Value leaves = arith::AndIOp::create(
          b, arith::CmpIOp::create(b, Predicate::ult, side.start, side.size),
          arith::CmpIOp::create(
              b, Predicate::ult, room,
              arith::ConstantIndexOp::create(b, side.length)));
      indices.back() =
          arith::SelectOp::create(b, leaves, side.size, side.start);
    }
    return indices;
  }

  BoundsTest testLanes() {
    lanes = cast<VectorType>(box.masks[0].getType()).getNumElements();
    const Value numbers = laneNumbers(1, lanes);
    Value isOn = flatten(box.masks[0]);
    for (const Value mask : drop_begin(box.masks))
      isOn = both(isOn, flatten(mask));
    if (box.isCompact)
      isOn = compare(
          Predicate::ult, numbers,
          spread(reduce(vector::CombiningKind::ADD,
                        arith::ExtUIOp::create(b, numbers.getType(), isOn))));

    SmallVector<Value> indices(box.sides.size());
    Value isOutside = b.createOrFold<arith::XOrIOp>(isOn, isOn);
    int64_t step = 1;
    for (size_t i = indices.size(); i-- != 0;) {
      const Side &side = box.sides[i];
      const bool isIndexed = box.offsets && i + 1 == indices.size();
      indices[i] =
          arith::AddIOp::create(b, spread(side.start),
                                isIndexed ? widen(flatten(box.offsets))
                                          : laneNumbers(step, side.length));
      step *= side.length;
      if (side.isPadded)
        isOn =
            both(isOn, compare(Predicate::ult, indices[i], spread(side.size)));
      else if (!isIndexed || i == 0)
        isOutside = either(
            isOutside, compare(Predicate::uge, indices[i], spread(side.size)));
      else if (type.getLayout().isIdentity())
        isOutside = either(isOutside, leavesMemref(indices[i]));
    }

    const Value none = arith::ConstantIntOp::create(b, lanes, 64);
    const Value first =
        reduce(vector::CombiningKind::MINUI,
               arith::SelectOp::create(
                   b, isOn,
                   arith::SelectOp::create(b, isOutside, numbers, spread(none)),
                   spread(none)));
    return {compare(Predicate::eq, first, none), [=](ImplicitLocOpBuilder &b) {
              const Value lane =
                  arith::IndexCastOp::create(b, b.getIndexType(), first);
              SmallVector<Value> culprit;
              for (const Value all : indices)
                culprit.push_back(arith::IndexCastOp::create(
                    b, b.getIndexType(),
                    vector::ExtractOp::create(b, all, OpFoldResult(lane))));
              return culprit;
            }};
  }

  /// MLIR's vectoriser gathers from all the rows of a memref through the last
  /// index. So there that index need only stay within the whole.
  Value leavesMemref(Value lastIndices) {
    Value rows = index(1), row = index(0);
    for (const Side &side : drop_end(box.sides)) {
      rows = b.createOrFold<arith::MulIOp>(rows, side.size);
      row = b.createOrFold<arith::AddIOp>(
          b.createOrFold<arith::MulIOp>(row, side.size), side.start);
    }
    const auto elementsIn = [&](Value count) {
      return spread(b.createOrFold<arith::MulIOp>(count, sizes.back()));
    };
    return compare(Predicate::uge,
                   arith::AddIOp::create(b, elementsIn(row), lastIndices),
                   elementsIn(rows));
  }

  /// Returns each lane's place along a side whose elements are `step` lanes
  /// apart.
  Value laneNumbers(int64_t step, int64_t length) {
    SmallVector<int64_t> numbers(lanes);
    for (const auto [lane, number] : enumerate(numbers))
      number = static_cast<int64_t>(lane) / step % length;
    return arith::ConstantOp::create(b, b.getI64VectorAttr(numbers));
  }

  Value flatten(Value vector) {
    return b.createOrFold<vector::ShapeCastOp>(
        VectorType::get(lanes, getElementTypeOrSelf(vector)), vector);
  }

  /// Converts indices or signed integers to i64.
  Value widen(Value value) {
    const Type element = getElementTypeOrSelf(value);
    Type wide = b.getI64Type();
    if (element == wide)
      return value;
    if (isa<VectorType>(value.getType()))
      wide = VectorType::get(lanes, wide);
    if (element.isIndex())
      return arith::IndexCastOp::create(b, wide, value);
    if (element.getIntOrFloatBitWidth() > 64)
      return arith::TruncIOp::create(b, wide, value);
    return arith::ExtSIOp::create(b, wide, value);
  }

  Value spread(Value scalar) {
    return vector::BroadcastOp::create(
        b, VectorType::get(lanes, b.getI64Type()), widen(scalar));
  }

  Value reduce(vector::CombiningKind kind, Value vector) {
    return vector::ReductionOp::create(b, kind, vector);
  }

  Value index(int64_t number) {
    return arith::ConstantIndexOp::create(b, number);
  }

  Value compare(Predicate predicate, Value left, Value right) {
    return b.createOrFold<arith::CmpIOp>(predicate, left, right);
  }

  Value both(Value left, Value right) {
    return b.createOrFold<arith::AndIOp>(left, right);
  }

  Value either(Value left, Value right) {
    return b.createOrFold<arith::OrIOp>(left, right);
  }

  ImplicitLocOpBuilder &b;
  Operation *op;
  MemRefType type;
  ArrayRef<Value> sizes;
  Box box;
  int64_t lanes = 1;
};

} // namespace

BoundsTest testBounds(ImplicitLocOpBuilder &b, Operation *op,
                      ArrayRef<Value> sizes) {
  return BoundsBuilder(b, op, sizes).build();
}

} // namespace gantry::engine
