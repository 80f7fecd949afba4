// Takes the names of values from the parser, and keeps each mark as the
// metadata of a fused location.

#include "engine/lowering/checks/Accesses.h"

#include "runtime/support/Text.h"

#include "mlir/AsmParser/AsmParserState.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace gantry::engine {
namespace {

constexpr StringLiteral kMarkKey = "gantry.access";

std::string textOf(llvm::SMRange range) {
  return {range.Start.getPointer(), range.End.getPointer()};
}

/// Returns the value for AccessMark::wholeName, or null.
Value wholeBufferOf(Value buffer) {
  Value whole;
  int64_t mostElements = 0;
  for (;;) {
    if (const auto type = dyn_cast<MemRefType>(buffer.getType());
        type && type.hasStaticShape() && type.getLayout().isIdentity() &&
        type.getNumElements() > mostElements) {
      whole = buffer;
      mostElements = type.getNumElements();
    }
    auto view = buffer.getDefiningOp<ViewLikeOpInterface>();
    // The source of a memref.view is only bytes.
    if (!view || isa<memref::ViewOp>(*view))
      return whole;
    buffer = view.getViewSource();
  }
}

int64_t dynamicOffsetOf(Value buffer) {
  // These views of a whole buffer begin where it does.
  while (isa_and_nonnull<memref::CastOp, memref::CollapseShapeOp,
                         memref::ExpandShapeOp>(buffer.getDefiningOp()))
    buffer = buffer.getDefiningOp()->getOperand(0);
  auto view = buffer.getDefiningOp<memref::ViewOp>();
  return view && view.getSource().getDefiningOp<gpu::DynamicSharedMemoryOp>()
             ? getConstantIntValue(view.getByteShift()).value_or(-1)
             : -1;
}

ArrayAttr fieldsOf(Location place) {
  const auto fused = dyn_cast<FusedLoc>(place);
  const auto entries =
      fused ? dyn_cast_or_null<DictionaryAttr>(fused.getMetadata()) : nullptr;
  return entries ? entries.getAs<ArrayAttr>(kMarkKey) : nullptr;
}

} // namespace

std::string nameInSource(Value value, const AsmParserState *parsed) {
  if (!parsed)
    return "";
  if (const auto argument = dyn_cast<BlockArgument>(value)) {
    const auto *block = parsed->getBlockDef(argument.getOwner());
    return block && argument.getArgNumber() < block->arguments.size()
               ? textOf(block->arguments[argument.getArgNumber()].loc)
               : "";
  }
  const auto *op = parsed->getOpDef(value.getDefiningOp());
  if (!op)
    return "";
  const unsigned number = cast<OpResult>(value).getResultNumber();
  unsigned end = op->op->getNumResults();
  for (const auto &group : llvm::reverse(op->resultGroups)) {
    if (group.startIndex <= number)
      return textOf(group.definition.loc) +
             (end - group.startIndex == 1
                  ? ""
                  : concat('#', number - group.startIndex));
    end = group.startIndex;
  }
  return "";
}

TypedValue<ShapedType> accessedBuffer(Operation *op) {
  const Value buffer =
      llvm::TypeSwitch<Operation *, Value>(op)
          .Case<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
                memref::GenericAtomicRMWOp, affine::AffineLoadOp,
                affine::AffineStoreOp, affine::AffineVectorLoadOp,
                affine::AffineVectorStoreOp>(
              [](auto typed) { return typed.getMemref(); })
          .Case<vector::LoadOp, vector::StoreOp, vector::MaskedLoadOp,
                vector::MaskedStoreOp, vector::ExpandLoadOp,
                vector::CompressStoreOp, vector::GatherOp, vector::ScatterOp,
                vector::TransferReadOp, vector::TransferWriteOp>(
              [](auto typed) { return typed.getBase(); })
          .Case([](memref::SubViewOp view) { return view.getSource(); })
          .Case([](tensor::ExtractOp read) { return read.getTensor(); })
          .Case([](tensor::InsertOp write) { return write.getDest(); })
          .Case([](gpu::SubgroupMmaLoadMatrixOp load) {
            return load.getSrcMemref();
          })
          .Case([](gpu::SubgroupMmaStoreMatrixOp store) {
            return store.getDstMemref();
          })
          .Default([](Operation *) { return Value(); });
  const auto tensor =
      buffer ? dyn_cast<RankedTensorType>(buffer.getType()) : nullptr;
  return tensor && tensor.getEncoding()
             ? nullptr
             : cast_if_present<TypedValue<ShapedType>>(buffer);
}

void markAccesses(Operation *root, const AsmParserState *parsed) {
  Builder b(root->getContext());
  root->walk([&](Operation *op) {
    const Value buffer = accessedBuffer(op);
    if (!buffer || fieldsOf(op->getLoc()))
      return;
    const Value whole = wholeBufferOf(buffer);
    const std::string wholeName = whole ? nameInSource(whole, parsed) : "";
    const ArrayAttr fields = b.getArrayAttr(
        {b.getStringAttr(nameInSource(buffer, parsed)),
         TypeAttr::get(buffer.getType()), b.getStringAttr(wholeName),
         TypeAttr::get(wholeName.empty() ? b.getNoneType() : whole.getType()),
         b.getI64IntegerAttr(whole ? dynamicOffsetOf(whole) : -1)});
    op->setLoc(
        FusedLoc::get(b.getContext(), ArrayRef<Location>(op->getLoc()),
                      b.getDictionaryAttr(b.getNamedAttr(kMarkKey, fields))));
  });
}

std::optional<AccessMark> markOf(Operation *op) {
  const ArrayAttr fields = fieldsOf(op->getLoc());
  if (!fields)
    return std::nullopt;
  return AccessMark{cast<StringAttr>(fields[0]),
                    cast<ShapedType>(cast<TypeAttr>(fields[1]).getValue()),
                    cast<StringAttr>(fields[2]),
                    dyn_cast<MemRefType>(cast<TypeAttr>(fields[3]).getValue()),
                    cast<IntegerAttr>(fields[4]).getInt()};
}

void eraseMarks(Operation *root) {
  root->walk([](Operation *op) {
    if (fieldsOf(op->getLoc()))
      op->setLoc(cast<FusedLoc>(op->getLoc()).getLocations().front());
  });
}

std::string placeOf(Operation *op) {
  const auto place = op->getLoc()->findInstanceOf<FileLineColLoc>();
  return place ? concat(place.getFilename().str(), ':', place.getLine(), ':',
                        place.getColumn())
               : "";
}

std::string spellShape(ShapedType type, bool isTensor, StringRef dynamic) {
  std::string text = isTensor ? "tensor<" : "memref<";
  for (const int64_t size : type.getShape())
    text += (ShapedType::isDynamic(size) ? dynamic.str() : concat(size)) + 'x';
  return llvm::formatv("{0}{1}>", text, type.getElementType());
}

} // namespace gantry::engine
