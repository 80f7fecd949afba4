// Turns the NVVM IR of cubin-format=llvm into the SIMT form.

#ifndef GANTRY_CPU_NVVM_FRONTEND_H
#define GANTRY_CPU_NVVM_FRONTEND_H

#include "cpu/simt/Form.h"

namespace gantry::cpu::nvvm {

inline constexpr unsigned kWarpSize = 32;

/// Throws an Error that names the first thing in the module that cannot run
/// here.
simt::Form translate(std::string_view bitcode, llvm::LLVMContext &context);

/// Each replaces or binds one declaration. False if it does not know the name.
bool translateIntrinsic(llvm::Function &intrinsic);
bool translateLibdevice(llvm::Function &function, simt::HostSymbols &symbols);

} // namespace gantry::cpu::nvvm

#endif // GANTRY_CPU_NVVM_FRONTEND_H
