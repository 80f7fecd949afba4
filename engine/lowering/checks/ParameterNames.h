// Tells the CPU device what the source calls each kernel's parameters, so that
// a debugger can print them by those names.

#ifndef GANTRY_ENGINE_LOWERING_CHECKS_PARAMETERNAMES_H
#define GANTRY_ENGINE_LOWERING_CHECKS_PARAMETERNAMES_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir {
class AsmParserState;
} // namespace mlir

namespace gantry::engine {

/// Saves the source name of every value in an attribute of `root`, keyed by the
/// value's location. All are saved because a gpu.launch's parameters are not
/// known until it is outlined.
void keepNames(mlir::Operation *root, const mlir::AsmParserState &parsed);
void dropNames(mlir::Operation *root);

/// Adds the global kParameterNamesGlobal to each gpu.module.
void addParameterNames(mlir::ModuleOp module);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_CHECKS_PARAMETERNAMES_H
