// Turns the NVVM IR of cubin-format=llvm into the SIMT form.

#ifndef GANTRY_CPU_NVVM_FRONTEND_H
#define GANTRY_CPU_NVVM_FRONTEND_H

#include "cpu/simt/Form.h"

namespace gantry::cpu::nvvm {

/// Rewrites the module in place. Throws an Error that names the first thing in
/// it that cannot run here.
simt::Form translate(llvm::Module &module);

/// Each replaces or binds one declaration. False if it does not know the name.
bool translateIntrinsic(llvm::Function &intrinsic);
bool translateLibdevice(llvm::Function &function, simt::HostSymbols &symbols);

/// Fails unless the declaration has this type, in the letters of functionType.
void requireSignature(const llvm::Function &function, const char *signature);

} // namespace gantry::cpu::nvvm

#endif // GANTRY_CPU_NVVM_FRONTEND_H
