// Tells a module's mutable globals from the constants that compilers add.

#include "runtime/image/Globals.h"

#include "runtime/image/Format.h"
#include "runtime/image/Ptx.h"

#include <algorithm>

namespace gantry::image {
namespace {

/// PTX and cubins keep constants in writable memory. These are the names that
/// gpu.printf, cf.assert, libdevice and nvcc give to theirs.
bool isCompilerConstant(std::string_view name) {
  constexpr std::string_view prefixes[] = {"printfFormat_", "assert_message_",
                                           "assert_file_",  "assert_func_",
                                           "__cudart_",     "$str"};
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) {
    return name.starts_with(prefix);
  });
}

std::optional<Names> variablesOf(std::string_view image) {
  switch (formatOf(image)) {
  case Format::Text:
    return ptxVariables(image);
  case Format::Elf:
    return elfVariables(image);
  case Format::Fatbin:
    return fatbinVariables(image);
  case Format::Bitcode:
  case Format::Unknown:
    break;
  }
  return std::nullopt;
}

} // namespace

bool isStateless(std::string_view image) {
  const std::optional<Names> names = variablesOf(image);
  return names && std::ranges::all_of(*names, isCompilerConstant);
}

} // namespace gantry::image
