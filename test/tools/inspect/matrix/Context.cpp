// Brings in libLLVMCore, and with it LLVM's own global options.

#include "llvm/IR/LLVMContext.h"

extern "C" void useContext() { const llvm::LLVMContext context; }
