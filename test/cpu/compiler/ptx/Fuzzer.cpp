// For libFuzzer: any fatbin or text gives valid IR, or an Error of our own.

#include "cpu/compiler/ptx/FrontEnd.h"
#include "cpu/compiler/ptx/syntax/Fatbin.h"
#include "runtime/image/Format.h"
#include "runtime/support/Error.h"

#include "llvm/IR/LLVMContext.h"

using namespace gantry;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  const std::string_view input(data, size);
  try {
    llvm::LLVMContext context;
    if (image::formatOf(input) != image::Format::Fatbin)
      cpu::ptx::translate(input, context);
    else if (const auto text = cpu::ptx::ptxOfFatbin(input, 80))
      cpu::ptx::translate(*text, context);
  } catch (const Error &error) {
    if (std::string_view(error.what()).starts_with("the PTX translates to"))
      throw;
  }
  return 0;
}
