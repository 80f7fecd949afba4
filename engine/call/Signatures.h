// Describes a module's public functions for a caller from outside, such as
// Python or gantry-run --input, and makes them safe to call from there.

#ifndef GANTRY_ENGINE_CALL_SIGNATURES_H
#define GANTRY_ENGINE_CALL_SIGNATURES_H

#include <string>

namespace mlir {
class Operation;
} // namespace mlir

namespace gantry::engine {

/// Forbids bufferization to overwrite a caller's tensor, which is a value,
/// except for arguments that are marked `bufferization.writable`.
void protectTensorArguments(mlir::Operation *module);

/// Records which arguments must not overlap others, for `signaturesOf`. Call it
/// before the user's passes. They may remove the operations that say so, while
/// the code that they make still relies on it.
void noteRestrictedArguments(mlir::Operation *module);

/// Removes each public function's request for bare pointers, since callers lay
/// out whole memref descriptors.
void passMemrefsAsDescriptors(mlir::Operation *module);

/// Returns the types of each public function, and how it uses its buffers, as
/// the JSON that docs/gantry-run.md describes. Call it before the module is
/// lowered.
std::string signaturesOf(mlir::Operation *module);

/// Returns `signatures` without the functions that the `lowered` module lacks,
/// since only kernels can call them.
std::string keepHostFunctions(const std::string &signatures,
                              mlir::Operation *lowered);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_CALL_SIGNATURES_H
