// Classifies symbols and libraries by their names. A symbol is given in its
// mangled form, and a library by its soname or file name.

#ifndef GANTRY_TOOLS_INSPECT_NAMES_H
#define GANTRY_TOOLS_INSPECT_NAMES_H

#include <string_view>

namespace gantry::inspect {

/// Whether it is in the namespace llvm or mlir, which includes vtables and
/// local statics, or is one of LLVM's internal C functions.
bool isLlvmInternal(std::string_view symbol);
/// Whether it has a type of LLVM or MLIR anywhere in it, as a member of
/// std::vector<llvm::Value *> has.
bool mentionsLlvm(std::string_view symbol);
/// The name directly inside llvm or mlir that a symbol belongs to.
struct OuterName {
  /// This is "4llvm5Twine" for llvm::Twine::str, and empty for a symbol that
  /// has no such name.
  std::string_view mangled;
  bool isTemplate = false;
};
OuterName outerName(std::string_view symbol);
/// Recognises a few functions of LLVMSupport that most users of LLVM call, and
/// that no header defines. Returns the function's name, or an empty string for
/// any other symbol.
std::string_view supportPart(std::string_view symbol);
bool isLlvmCApi(std::string_view symbol);
/// Whether it is of MLIR's C API. The runtime libraries' functions, such as
/// mlirAlloc, are not.
bool isMlirCApi(std::string_view symbol);
/// Whether it is in mlir::python, among the helpers that MLIR's bindings build
/// on the C API and share on purpose.
bool isMlirBindingHelper(std::string_view symbol);

/// Whether it is a function of llvm::cl that registers something, or leads to
/// the registry. That includes template code, since a copy of that calls its
/// own file's LLVM.
bool touchesOptionRegistry(std::string_view symbol);
/// Whether it is a function of llvm::cl whose first argument is an option's
/// name.
bool takesOptionName(std::string_view symbol);

bool isPythonEntry(std::string_view symbol);
/// Whether it is in the C++ library's namespaces, or describes a function type.
bool isStandardCxx(std::string_view symbol);
/// Whether the linker or the start-up files define it in every library.
bool isLinkerMade(std::string_view symbol);
/// Whether several libraries export it on purpose.
bool isSharedByDesign(std::string_view symbol);

/// Whether it is the library of a shared LLVM that has the option registry.
bool isSharedLlvm(std::string_view library);
/// Whether it is such a library, libMLIR or libclang-cpp.
bool isLlvmsOwn(std::string_view library);
/// Whether isLlvmsOwn holds, or it is named like a part of those libraries, as
/// libMLIRIR.so.22.1 is.
bool isNamedLikeLlvm(std::string_view library);
/// Returns "14" for libLLVM-14.so.1, and "22.1" for libMLIR.so.22.1. The result
/// is empty for a library that is not LLVM's or MLIR's, or whose name does not
/// say.
std::string_view llvmVersionInName(std::string_view library);

/// Returns the version number, such as "22.1.8", that `text` begins with, or an
/// empty string.
std::string_view leadingVersion(std::string_view text);

} // namespace gantry::inspect

#endif // GANTRY_TOOLS_INSPECT_NAMES_H
