// Finds the kernels, resolves every declaration, and refuses the rest.

#include "cpu/nvvm/FrontEnd.h"

#include "cpu/simt/Builder.h"
#include "cpu/simt/Input.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::cpu::nvvm {
namespace {

using simt::Op;
using simt::requireSignature;

constexpr const char *kUseGpu =
    "; run it on a GPU, with cubin-format=isa, bin or fatbin";
constexpr const char *kUnlinkLibdevice =
    ". If it comes from libdevice, lower with CUDA_HOME, CUDA_ROOT and "
    "CUDA_PATH unset, which leaves the math to the CPU device";

unsigned maxThreadsOf(const Function &kernel) {
  uint64_t most = simt::kMaxThreadsPerBlock;
  for (const char *attribute : {"nvvm.maxntid", "nvvm.reqntid"}) {
    if (!kernel.hasFnAttribute(attribute))
      continue;
    uint64_t product = 1;
    for (const StringRef text :
         split(kernel.getFnAttribute(attribute).getValueAsString(), ','))
      if (uint16_t extent = 0; !text.trim().getAsInteger(10, extent))
        product *= extent;
    most = std::min(most, product);
  }
  return most;
}

/// gpu.printf allocates its arguments where it stands, which in a loop would
/// use up the stack.
void hoistArguments(CallInst &call) {
  auto *buffer =
      dyn_cast<AllocaInst>(getUnderlyingObject(call.getArgOperand(1)));
  if (buffer && isa<Constant>(buffer->getArraySize()) &&
      !buffer->isStaticAlloca())
    buffer->moveBefore(call.getFunction()->getEntryBlock().begin());
}

/// The calls that the driver itself provides to device code.
bool translateSystemCall(Function &function, simt::HostSymbols &symbols) {
  const StringRef name = function.getName();
  if (name == "vprintf") {
    requireSignature(function, "ipp");
    simt::replaceCalls(function, [](simt::Builder &b, CallInst &call) {
      hoistArguments(call);
      return b.emit(Op::Printf, {call.getArgOperand(0), call.getArgOperand(1)});
    });
  } else if (name == "__assertfail") {
    requireSignature(function, "vppipl");
    simt::replaceCalls(function, [](simt::Builder &b, CallInst &call) {
      return b.emit(Op::AssertFail,
                    {call.getArgOperand(0), call.getArgOperand(1),
                     call.getArgOperand(2), call.getArgOperand(3)});
    });
  } else if (name == "malloc") {
    requireSignature(function, "pl");
    symbols["malloc"] = reinterpret_cast<void *>(&malloc);
  } else if (name == "free") {
    requireSignature(function, "vp");
    symbols["free"] = reinterpret_cast<void *>(&free);
  } else {
    return false;
  }
  return true;
}

void resolve(Function &declaration, simt::HostSymbols &symbols) {
  const std::string name = declaration.getName().str();
  if (name.starts_with("llvm.nvvm.") || declaration.isTargetIntrinsic()) {
    if (!translateIntrinsic(declaration))
      fail(simt::firstUserOf(declaration), " calls ", name,
           ", which the CPU device cannot run", kUseGpu, kUnlinkLibdevice);
  } else if (name.starts_with("__nv_")) {
    if (!translateLibdevice(declaration, symbols))
      fail(simt::firstUserOf(declaration), " calls libdevice's ", name,
           ", which the CPU device does not have", kUseGpu);
  } else if (declaration.getIntrinsicID() == Intrinsic::not_intrinsic &&
             !translateSystemCall(declaration, symbols)) {
    fail(simt::firstUserOf(declaration), " calls ", name,
         ", which the module does not define");
  }
}

} // namespace

simt::Form translate(std::string_view bitcode, LLVMContext &context) {
  Module &module = simt::readBitcode(bitcode, context);
  if (module.getTargetTriple().getArch() != Triple::nvptx64)
    fail("the bitcode is for '", module.getTargetTriple().str(),
         "'; the CUDA wrapper needs nvptx64, as from "
         "-gpu-lower-to-nvvm-pipeline");
  if (!module.getModuleInlineAsm().empty())
    fail("the module has top-level inline PTX, which the CPU device cannot run",
         kUseGpu);
  simt::checkGlobals(module);

  simt::Form form = {module, kWarpSize};
  SmallVector<Function *> declarations;
  for (Function &function : module) {
    if (const auto text = simt::firstInlineAssembly(function))
      fail('\'', function.getName().str(), "' has the inline PTX \"", *text,
           "\", which the CPU device cannot run", kUseGpu, kUnlinkLibdevice);
    if (function.isDeclaration()) {
      if (!function.use_empty())
        declarations.push_back(&function);
    } else if (function.getCallingConv() == CallingConv::PTX_Kernel) {
      if (function.hasFnAttribute("nvvm.cluster_dim"))
        fail('\'', function.getName().str(),
             "' has a cluster size, which the CPU device cannot run", kUseGpu);
      form.kernels.push_back({&function, maxThreadsOf(function)});
    }
  }
  for (Function *declaration : declarations)
    resolve(*declaration, form.symbols);
  return form;
}

} // namespace gantry::cpu::nvvm
