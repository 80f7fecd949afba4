// The compiler front end for PTX, NVIDIA's virtual instruction set. It
// translates a whole PTX module, or the inline PTX in an LLVM module, into the
// SIMT form.

#ifndef GANTRY_CPU_COMPILER_PTX_FRONTEND_H
#define GANTRY_CPU_COMPILER_PTX_FRONTEND_H

#include "cpu/abi/Ptx.h"
#include "cpu/compiler/simt/Form.h"
#include "runtime/support/Error.h"

#include <functional>
#include <string_view>

namespace llvm {
class CallInst;
} // namespace llvm

namespace gantry::cpu::ptx {

/// Thrown for PTX that a GPU would run, but that the CPU device cannot.
struct Unsupported : Error {
  using Error::Error;
};

/// Translates a module into `context`, which owns the result. Throws an Error
/// that gives the line and text of the first thing that is wrong, or that the
/// CPU device cannot run.
simt::Form translate(std::string_view text, llvm::LLVMContext &context);

/// A callback that returns the PTX that a call stands for, or an empty string
/// for an ordinary call. As in inline assembly, $0, $1 and so on are the call's
/// results and then its arguments.
using Spelling = std::function<std::string(const llvm::CallInst &)>;

/// Replaces the module's inline PTX, and each call that has a spelling, by the
/// LLVM IR that the PTX translates to. `target` is the module's chip, such as
/// "sm_90", or is empty.
void expandInline(simt::Form &form, std::string_view target,
                  const Spelling &spelling);

/// A system call is a function that the driver provides to device code, such as
/// vprintf or malloc. Returns its type in the letters of simt::functionType, or
/// null for any other name.
const char *systemCallSignature(std::string_view name);

/// Implements a declared system call. It either replaces the calls by a SIMT
/// operation and erases `function`, or adds a host function to `symbols`.
void translateSystemCall(llvm::Function &function, simt::HostSymbols &symbols);

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_FRONTEND_H
