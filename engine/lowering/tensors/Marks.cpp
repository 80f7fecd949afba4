// Keeps the mark of a temporary through the user's passes.
//
// A pass that rebuilds an allocation, as `canonicalize` does when a size turns
// out to be constant, drops its attributes but keeps its location. So while
// those passes run, the location carries the mark too.

#include "engine/lowering/tensors/Passes.h"

#include "engine/lowering/StepsPass.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace gantry::engine {
namespace {

LogicalResult saveMarks(Operation *root) {
  const auto mark = StringAttr::get(root->getContext(), kTemporary);
  root->walk([&](memref::AllocOp alloc) {
    if (alloc->hasAttr(kTemporary))
      alloc->setLoc(FusedLoc::get(root->getContext(), {alloc.getLoc()}, mark));
  });
  return success();
}

LogicalResult restoreMarks(Operation *root) {
  const auto mark = StringAttr::get(root->getContext(), kTemporary);
  AttrTypeReplacer remover;
  remover.addReplacement([&](FusedLoc place) -> std::optional<Attribute> {
    if (place.getMetadata() != mark)
      return std::nullopt;
    return LocationAttr(
        FusedLoc::get(root->getContext(), place.getLocations()));
  });
  root->walk([&](Operation *op) {
    const LocationAttr marked = op->getLoc();
    const auto plain = cast<LocationAttr>(remover.replace(marked));
    op->setLoc(plain);
    if (plain != marked && isa<memref::AllocOp>(op))
      op->setAttr(kTemporary, UnitAttr::get(op->getContext()));
  });
  return success();
}

} // namespace

void registerMarkPasses() {
  StepsPass<>::add("gantry-save-marks", {saveMarks});
  StepsPass<>::add("gantry-restore-marks", {restoreMarks});
}

} // namespace gantry::engine
