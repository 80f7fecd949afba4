// Lets code that GCC compiles recognise the traits of an MLIR that clang built.
//
// MLIR identifies a trait by the name of a type, as the compiler spells it.
// Clang writes "IsTerminator<Empty>", but GCC puts the enclosing function's
// name before "Empty". Without this header, `hasTrait` is false for every
// operation. It must come before MLIR's other headers, so CMakeLists.txt makes
// it the first in the precompiled header.

#ifndef GANTRY_ENGINE_TRAITIDS_H
#define GANTRY_ENGINE_TRAITIDS_H

#include "mlir/Support/TypeID.h"

#include <string>
#include <string_view>

namespace gantry::engine {

/// Whether `T` is the local class to which `TypeID::get` applies a trait.
template <typename T>
constexpr bool kIsTraitArgument =
    std::string_view(llvm::getTypeName<T>()).ends_with("()::Empty");

} // namespace gantry::engine

template <template <typename> class Trait, typename Argument>
class mlir::detail::TypeIDResolver<
    Trait<Argument>,
    std::enable_if_t<gantry::engine::kIsTraitArgument<Argument>>>
    : public FallbackTypeIDResolver {
public:
  static TypeID resolveTypeID() {
    // MLIR keeps a reference to the name.
    static const std::string &name = *new std::string(
        llvm::getTypeName<Trait<Argument>>()
            .drop_back(llvm::getTypeName<Argument>().size() + 1)
            .str() +
        "Empty>");
    static const TypeID id = registerImplicitTypeID(name);
    return id;
  }
};

#endif // GANTRY_ENGINE_TRAITIDS_H
