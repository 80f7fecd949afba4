// Marks the accesses that the user wrote, with the names of their buffers, so
// that a checked program can test their indices and report in the source's
// terms. A mark is part of the operation's location, which is all that survives
// bufferization. The engine's own accesses have none.

#ifndef GANTRY_ENGINE_LOWERING_CHECKS_ACCESSES_H
#define GANTRY_ENGINE_LOWERING_CHECKS_ACCESSES_H

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Operation.h"

namespace mlir {
class AsmParserState;
} // namespace mlir

namespace gantry::engine {

/// Returns the value's name in the source, such as "%tile". The result is empty
/// if `parsed` is null or has no name for it.
std::string nameInSource(mlir::Value value, const mlir::AsmParserState *parsed);

/// Returns the memref or the dense tensor that `op` loads, stores or updates at
/// indices, or null if it does nothing of the kind.
mlir::TypedValue<mlir::ShapedType> accessedBuffer(mlir::Operation *op);

struct AccessMark {
  /// The buffer as the source has it. The name is empty if it is not known.
  llvm::StringRef name;
  mlir::ShapedType type;
  /// The largest named buffer of static shape and row-major layout of which
  /// that buffer is a view, or the buffer itself. The type is null if there is
  /// none.
  llvm::StringRef wholeName;
  mlir::MemRefType wholeType;
  /// The offset of that whole buffer in dynamic workgroup memory, or -1 if it
  /// is elsewhere.
  int64_t dynamicOffset;
};

/// Marks each access below `root` that has no mark yet. `parsed` supplies the
/// names, and may be null.
void markAccesses(mlir::Operation *root, const mlir::AsmParserState *parsed);

std::optional<AccessMark> markOf(mlir::Operation *op);

/// Gives all the operations below `root` their plain locations back.
void eraseMarks(mlir::Operation *root);

/// Returns the operation's "file:line:column", or an empty string.
std::string placeOf(mlir::Operation *op);

/// Spells a type as MLIR does, with no layout or memory space, and with
/// `dynamic` for each dynamic size.
std::string spellShape(mlir::ShapedType type, bool isTensor,
                       llvm::StringRef dynamic = "?");

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_CHECKS_ACCESSES_H
