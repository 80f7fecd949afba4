// Tells the CPU device which buffer of the source each of a kernel's accesses
// is to, so that its findings can name an element.

#ifndef GANTRY_ENGINE_LOWERING_CHECKS_BUFFERNAMES_H
#define GANTRY_ENGINE_LOWERING_CHECKS_BUFFERNAMES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace gantry::engine {

/// The address space of the constants that checks add to a kernel's module. It
/// is global memory for every vendor.
inline constexpr unsigned kGlobalSpace = 1;

/// Adds the global kBufferNamesGlobal, from the marks that Accesses.h has put
/// on the module's accesses.
void addBufferNames(mlir::gpu::GPUModuleOp kernels);

/// Adds a global for the CPU device to read, unless the text is empty.
void addText(mlir::gpu::GPUModuleOp kernels, llvm::StringRef name,
             llvm::StringRef text);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_LOWERING_CHECKS_BUFFERNAMES_H
