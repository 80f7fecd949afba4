// What a symbol's or a library's name says about it.

#ifndef GANTRY_TOOLS_INSPECT_NAMES_H
#define GANTRY_TOOLS_INSPECT_NAMES_H

#include <string_view>

namespace gantry::inspect {

/// In namespace llvm or mlir, vtables and local statics included, or one of
/// LLVM's internal C functions.
bool isLlvmInternal(std::string_view symbol);
/// Has a type of LLVM or MLIR anywhere in it, as std::vector<llvm::Value *>
/// has.
bool mentionsLlvm(std::string_view symbol);
bool isLlvmCApi(std::string_view symbol);
/// Not the run-time libraries' functions, such as mlirAlloc.
bool isMlirCApi(std::string_view symbol);
/// Of mlir::python, the helpers that MLIR's bindings build on the C API and
/// share on purpose.
bool isMlirBindingHelper(std::string_view symbol);

/// A function of llvm::cl that registers something, or leads to the registry.
/// That includes template code: a copy of it calls its own file's LLVM.
bool touchesOptionRegistry(std::string_view symbol);
/// A function of llvm::cl whose first argument is an option's name.
bool takesOptionName(std::string_view symbol);

bool isPythonEntry(std::string_view symbol);
/// In the C++ library's namespaces, or describing a function type.
bool isStandardCxx(std::string_view symbol);
/// Defined by the linker or the start-up files in any library.
bool isLinkerMade(std::string_view symbol);
/// Exported by several libraries on purpose.
bool isSharedByDesign(std::string_view symbol);

/// The library of a shared LLVM that has the option registry.
bool isSharedLlvm(std::string_view library);
/// That, libMLIR or libclang-cpp.
bool isLlvmsOwn(std::string_view library);
/// One of those, or named like a part of them, such as libMLIRIR.so.22.1.
bool isNamedLikeLlvm(std::string_view library);
/// "14" for libLLVM-14.so.1, "22.1" for libMLIR.so.22.1. Empty for a library
/// that is not LLVM's or MLIR's, or whose name does not say.
std::string_view llvmVersionInName(std::string_view library);

/// The version number, such as "22.1.8", that `text` begins with, if any.
std::string_view leadingVersion(std::string_view text);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_NAMES_H
