// Keeps the mark of a temporary through the user's passes.
//
// A pass that rebuilds an allocation, as `canonicalize` does when a size turns
// out to be constant, drops its attributes but keeps its location. So while
// those passes run, the location carries the mark too.

#include "engine/lowering/tensors/Passes.h"

#include "engine/lowering/StepsPass.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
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
  const WalkResult walk = root->walk([&](Operation *op) -> WalkResult {
    const LocationAttr marked = op->getLoc();
    const auto plain = cast<LocationAttr>(remover.replace(marked));
    op->setLoc(plain);
    // A buffer that a pass has moved to the stack needs no freeing.
    if (!isa<memref::AllocOp>(op))
      op->removeAttr(kTemporary);
    else if (plain != marked)
      op->setAttr(kTemporary, UnitAttr::get(op->getContext()));
    if (plain != marked && isa<LLVM::CallOp>(op))
      return emitError(plain, "the pass pipeline lowers this tensor's buffer "
                              "to LLVM before the engine can free it or put it "
                              "on the device; end the list before that pass, "
                              "and the engine lowers the rest");
    return WalkResult::advance();
  });
  return failure(walk.wasInterrupted());
}

} // namespace

void registerMarkPasses() {
  StepsPass<>::add("gantry-save-marks", {saveMarks});
  StepsPass<>::add("gantry-restore-marks", {restoreMarks});
}

} // namespace gantry::engine
