// Drives the NVVM front end. It finds the kernels, expands inline PTX and
// intrinsics, resolves the remaining declarations, and rejects the rest.

#include "cpu/compiler/nvvm/FrontEnd.h"

#include "cpu/abi/NvidiaChips.h"
#include "cpu/compiler/simt/Builder.h"
#include "cpu/compiler/simt/Input.h"
#include "cpu/compiler/simt/Probes.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace gantry::cpu::nvvm {
namespace {

constexpr const char *kUseGpu =
    "; run it on a GPU, with cubin-format=isa, bin or fatbin";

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

/// Returns the shape in an attribute, or zeros if the kernel lacks it.
std::array<uint32_t, 3> shapeOf(const Function &kernel, StringRef attribute) {
  if (!kernel.hasFnAttribute(attribute))
    return {};
  std::array<uint32_t, 3> shape = {1, 1, 1};
  StringRef rest = kernel.getFnAttribute(attribute).getValueAsString();
  for (uint32_t &extent : shape) {
    rest.split(',').first.trim().getAsInteger(10, extent);
    rest = rest.split(',').second;
  }
  return shape;
}

simt::ClusterAttributes clusterOf(const Function &kernel) {
  const std::array<uint32_t, 3> size = shapeOf(kernel, "nvvm.cluster_dim");
  return {size, /*isRequired=*/size[0] != 0};
}

/// Returns the chip that a kernel names, or an empty string.
StringRef targetOf(const Module &module) {
  for (const Function &function : module)
    if (function.getCallingConv() == CallingConv::PTX_Kernel)
      return function.getFnAttribute("target-cpu").getValueAsString();
  return {};
}

/// Whether the call is a tensor load of sm_100 that signals another block's
/// mbarrier.
bool isForBlockPair(const CallInst &call) {
  if (!call.getCalledOperand()->getName().contains("bulk.tensor.g2s.tile") ||
      call.arg_empty())
    return false;
  const auto *group = dyn_cast<ConstantInt>(*std::prev(call.arg_end()));
  return group && group->equalsInt(2);
}

/// Replaces the calls of __nvvm_reflect, with which libdevice asks about its
/// target, where the optimiser has not already done so.
void answerReflection(Function &reflect) {
  simt::requireSignature(reflect, "ip");
  const auto *flushes = mdconst::dyn_extract_or_null<ConstantInt>(
      reflect.getParent()->getModuleFlag("nvvm-reflect-ftz"));
  simt::replaceCalls(reflect, [&](simt::Builder &b, CallInst &call) {
    StringRef question;
    if (!getConstantStringInfo(call.getArgOperand(0)->stripPointerCasts(),
                               question))
      fail(simt::firstUserOf(reflect), " calls __nvvm_reflect with a variable");
    if (question == "__CUDA_ARCH")
      return b.getInt32(10 * std::min(80U, ownChip().number));
    return b.getInt32(question == "__CUDA_FTZ" && flushes &&
                      !flushes->isZero());
  });
}

void resolve(Function &declaration, simt::HostSymbols &symbols) {
  const std::string name = declaration.getName().str();
  if (name == "__nvvm_reflect" || name == "llvm.nvvm.reflect") {
    answerReflection(declaration);
  } else if (name.starts_with("llvm.nvvm.") ||
             declaration.isTargetIntrinsic()) {
    fail(simt::firstUserOf(declaration), " calls ", name,
         ", which the CPU device cannot run", kUseGpu);
  } else if (name.starts_with("__nv_")) {
    if (!translateLibdevice(declaration, symbols))
      fail(simt::firstUserOf(declaration), " calls libdevice's ", name,
           ", which the CPU device does not have. To link libdevice, lower "
           "with CUDA_ROOT set to the toolkit");
  } else if (ptx::systemCallSignature(name)) {
    ptx::translateSystemCall(declaration, symbols);
  } else if (declaration.getIntrinsicID() == Intrinsic::not_intrinsic) {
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
  DenseMap<const Value *, std::string> spellings;
  for (Function &function : module) {
    if (function.isDeclaration()) {
      declarations.push_back(&function);
      if (!function.use_empty())
        spellings[&function] = spellIntrinsic(function);
    } else if (function.getCallingConv() == CallingConv::PTX_Kernel) {
      if (function.hasFnAttribute("nvvm.blocksareclusters"))
        fail('\'', function.getName().str(),
             "' has nvvm.blocksareclusters, which the CPU device cannot run",
             kUseGpu);
      form.kernels.push_back({&function, maxThreadsOf(function),
                              clusterOf(function),
                              shapeOf(function, "nvvm.reqntid")});
    }
  }
  form.isProfiled = simt::isProfiled(module);
  if (form.isProfiled)
    simt::probeBitcode(module, [&](const CallInst &call) {
      return call.isInlineAsm() ||
             !spellings.lookup(call.getCalledOperand()).empty();
    });
  ptx::expandInline(form, targetOf(module), [&](const CallInst &call) {
    return isForBlockPair(call) ? ""
                                : spellings.lookup(call.getCalledOperand());
  });
  for (Function *declaration : declarations)
    if (declaration->use_empty())
      declaration->eraseFromParent();
    else
      resolve(*declaration, form.symbols);
  return form;
}

} // namespace gantry::cpu::nvvm
