// Drives the AMDGPU front end. It finds the kernels, runs the passes, replaces
// each intrinsic that it knows, and rejects the rest.

#include "cpu/compiler/amdgpu/Passes.h"
#include "cpu/compiler/simt/Input.h"
#include "cpu/compiler/simt/Probes.h"
#include "runtime/image/Globals.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/MemoryModelRelaxationAnnotations.h"

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

using simt::Builder;
using simt::Op;

simt::Form::Kernel describeKernel(Function &kernel) {
  for (Argument &parameter : kernel.args()) {
    if (Type *type = parameter.getParamByRefType()) {
      parameter.removeAttr(Attribute::ByRef);
      parameter.addAttr(Attribute::getWithByValType(kernel.getContext(), type));
    }
  }
  unsigned most = simt::kMaxThreadsPerBlock;
  kernel.getFnAttribute("amdgpu-flat-work-group-size")
      .getValueAsString()
      .split(',')
      .second.trim()
      .getAsInteger(10, most);
  return {&kernel, std::min(most, simt::kMaxThreadsPerBlock)};
}

void listKernelNames(const simt::Form &form) {
  std::string names;
  for (const simt::Form::Kernel &kernel : form.kernels)
    names += kernel.function->getName().str() + '\0';
  Constant *text =
      ConstantDataArray::getString(form.module.getContext(), names);
  form.module.insertGlobalVariable(
      new GlobalVariable(text->getType(), true, GlobalValue::ExternalLinkage,
                         text, image::kKernelNamesMarker));
}

/// MLIR and the device libraries use assembly for waits, barriers, and to hide
/// a value from the optimiser.
void lowerAssembly(CallInst &call) {
  Builder b(&call);
  const auto &assembly = *cast<InlineAsm>(call.getCalledOperand());
  for (StringRef line : split(assembly.getAsmString(), '\n')) {
    line = line.split(';').first.trim();
    if (line == "s_barrier" || line == "s_barrier_wait -1")
      b.emit(Op::Barrier, {b.getInt32(0)});
    else if (!line.empty() && !line.starts_with("s_wait") &&
             !line.starts_with("s_nop") && line != "s_barrier_signal -1")
      refuse(call, "the inline assembly \"" + line.take_front(80) + "\"");
  }
  if (!call.getType()->isVoidTy()) {
    if (call.arg_size() != 1 ||
        call.getArgOperand(0)->getType() != call.getType() ||
        !StringRef(assembly.getConstraintString()).contains(",0"))
      refuse(call, "inline assembly that reads a register");
    call.replaceAllUsesWith(call.getArgOperand(0));
  }
  call.eraseFromParent();
}

Value *nothing(Builder &, CallInst &) { return nullptr; }

Rewrite readId(uint32_t which) {
  return [=](Builder &b, CallInst &) { return b.id(which); };
}

/// Counts the mask's bits below this lane, in one half of a wave of 64.
Rewrite countLowerLanes(unsigned firstLane) {
  return [=](Builder &b, CallInst &call) {
    Value *own = b.CreateShl(b.getInt64(1),
                             b.CreateZExt(b.id(simt::Lane), b.getInt64Ty()));
    Value *lower =
        b.CreateTrunc(b.CreateLShr(b.CreateSub(own, b.getInt64(1)), firstLane),
                      b.getInt32Ty());
    return b.CreateAdd(
        b.CreateUnaryIntrinsic(Intrinsic::ctpop,
                               b.CreateAnd(call.getArgOperand(0), lower)),
        call.getArgOperand(1));
  };
}

/// mbcnt.hi(-1, mbcnt.lo(-1, 0)) is how every lane learns its number.
void simplifyLaneIds(Module &module) {
  const auto countsAll = [](Value *value, Intrinsic::ID id) {
    auto *call = dyn_cast<IntrinsicInst>(value);
    auto *mask = call && call->getIntrinsicID() == id
                     ? dyn_cast<ConstantInt>(call->getArgOperand(0))
                     : nullptr;
    return mask && mask->isMinusOne() ? call : nullptr;
  };
  Function *high =
      Intrinsic::getDeclarationIfExists(&module, Intrinsic::amdgcn_mbcnt_hi);
  if (!high)
    return;
  for (User *user : high->users()) {
    IntrinsicInst *outer = countsAll(user, Intrinsic::amdgcn_mbcnt_hi);
    if (IntrinsicInst *inner = outer ? countsAll(outer->getArgOperand(1),
                                                 Intrinsic::amdgcn_mbcnt_lo)
                                     : nullptr) {
      Builder b(outer);
      outer->replaceAllUsesWith(
          b.CreateAdd(b.id(simt::Lane), inner->getArgOperand(1)));
    }
  }
}

/// The tag that limits a fence to an address space.
constexpr StringLiteral kFencedSpace = "amdgpu-synchronize-as";

/// Rewrites a barrier, and drops the workgroup fences beside it. The barrier
/// orders memory by itself, and a fence in a loop would count as a poll (see
/// simt/Polls.h).
Value *barrier(Builder &b, CallInst &call) {
  if (call.arg_size() == 1 &&
      !cast<ConstantInt>(call.getArgOperand(0))->isMinusOne())
    refuse(call, "a named barrier");
  const SyncScope::ID workgroup =
      call.getContext().getOrInsertSyncScopeID("workgroup");
  bool isForLds = false;
  for (Instruction *beside : {call.getPrevNode(), call.getNextNode()})
    if (auto *fence = dyn_cast_or_null<FenceInst>(beside);
        fence && fence->getSyncScopeID() == workgroup) {
      const MMRAMetadata tags(*fence);
      isForLds = tags.hasTag(kFencedSpace, "local") &&
                 !tags.hasTag(kFencedSpace, "global");
      fence->eraseFromParent();
    }
  // gfx12 splits a barrier into a signal and a wait. Here the wait does both.
  if (call.getIntrinsicID() == Intrinsic::amdgcn_s_barrier_signal)
    return nullptr;
  CallInst *made = b.emit(Op::Barrier, {b.getInt32(0)});
  if (isForLds)
    simt::mark(*made, simt::kIsRelaxed);
  return made;
}

Rewrite threadRewrite(Intrinsic::ID id, const Chip &chip, bool hasHostcalls) {
  using namespace Intrinsic;
  switch (id) {
  case amdgcn_workitem_id_x:
  case amdgcn_workitem_id_y:
  case amdgcn_workitem_id_z:
    return readId(simt::ThreadId + (id - amdgcn_workitem_id_x));
  case amdgcn_workgroup_id_x:
  case amdgcn_workgroup_id_y:
  case amdgcn_workgroup_id_z:
    return readId(simt::BlockId + (id - amdgcn_workgroup_id_x));
  case amdgcn_wave_id:
    return readId(simt::Warp);
  case amdgcn_wavefrontsize:
    return [size = chip.waveSize()](Builder &b, CallInst &) {
      return b.getInt32(size);
    };
  case amdgcn_mbcnt_lo:
  case amdgcn_mbcnt_hi:
    return countLowerLanes(id == amdgcn_mbcnt_lo ? 0 : 32);
  case amdgcn_s_barrier:
  case amdgcn_s_barrier_signal:
  case amdgcn_s_barrier_wait:
    return barrier;
  case amdgcn_s_sleep:
    return [](Builder &b, CallInst &) { return b.emit(Op::Spin); };
  case amdgcn_s_sendmsg: // It would wake the host for a hostcall.
    return hasHostcalls ? nothing : Rewrite();
  case amdgcn_endpgm:
    return [](Builder &b, CallInst &) { return b.emit(Op::Exit); };
  case amdgcn_s_memtime:
  case amdgcn_s_memrealtime:
    return [](Builder &b, CallInst &) {
      return b.CreateIntrinsic(readcyclecounter, {});
    };
  case amdgcn_iglp_opt:
  case amdgcn_s_nop:
  case amdgcn_s_setprio:
  case amdgcn_s_wait_dscnt:
  case amdgcn_s_wait_expcnt:
  case amdgcn_s_wait_loadcnt:
  case amdgcn_s_wait_storecnt:
  case amdgcn_s_waitcnt:
  case amdgcn_sched_barrier:
  case amdgcn_sched_group_barrier:
    return nothing;
  default:
    return arithmeticRewrite(id);
  }
}

/// Each lane copies to its own slot after the wave's LDS address. The operands
/// are the two addresses, a size, and an offset for both.
Value *loadToLds(Builder &b, CallInst &call) {
  const unsigned bytes = immediate(call, 2);
  Value *offset = call.getArgOperand(3);
  Value *value = b.CreateAlignedLoad(
      b.getIntNTy(8 * bytes), b.CreatePtrAdd(call.getArgOperand(0), offset),
      Align());
  Value *slot = b.CreateMul(b.id(simt::Lane), b.getInt32(bytes <= 4 ? 4 : 16));
  return b.CreateAlignedStore(
      bytes < 4 ? b.CreateZExt(value, b.getInt32Ty()) : value,
      b.CreatePtrAdd(call.getArgOperand(1), b.CreateAdd(slot, offset)),
      Align());
}

/// Returns the wave size that the code visibly assumes, or 0. Besides the
/// target features, a lone mbcnt.lo shows waves of 32, for which the optimiser
/// drops mbcnt.hi.
unsigned assumedWaveSize(const Module &module) {
  for (const Function &function : module)
    for (const unsigned size : {32, 64})
      if (function.getCallingConv() == CallingConv::AMDGPU_KERNEL &&
          function.getFnAttribute("target-features")
              .getValueAsString()
              .contains(concat("+wavefrontsize", size)))
        return size;
  const Function *low = module.getFunction("llvm.amdgcn.mbcnt.lo");
  return low && !low->use_empty() && !module.getFunction("llvm.amdgcn.mbcnt.hi")
             ? 32
             : 0;
}

Chip chipOf(const Module &module, const Chip &usual) {
  for (const Function &function : module) {
    const StringRef name =
        function.getFnAttribute("target-cpu").getValueAsString();
    if (function.getCallingConv() == CallingConv::AMDGPU_KERNEL &&
        name.starts_with("gfx") && name.size() >= 6 && name.size() <= 7 &&
        isDigit(name[3]))
      return Chip(name.str());
  }
  return usual;
}

SmallVector<Function *> declarationsInUse(Module &module) {
  SmallVector<Function *> found;
  for (Function &function : module)
    if (function.isDeclaration() && !function.use_empty())
      found.push_back(&function);
  return found;
}

LaneRewrite waveRewrite(const Function &intrinsic, const Chip &chip) {
  const LaneRewrite rewrite = laneRewrite(intrinsic.getIntrinsicID(), chip);
  return rewrite || !intrinsic.isTargetIntrinsic()
             ? rewrite
             : matrixRewrite(intrinsic.getName(), chip);
}

void lowerLaneOperations(Module &module, const Chip &chip) {
  SmallVector<Function *> operations = declarationsInUse(module);
  erase_if(operations,
           [&](Function *each) { return !waveRewrite(*each, chip); });
  const auto active = insertConvergence(operations);
  for (Function *operation : operations)
    simt::replaceCalls(*operation, [&, rewrite = waveRewrite(*operation, chip)](
                                       Builder &b, CallInst &call) {
      return rewrite(b, call, active.lookup(call.getParent()));
    });
}

/// No AMD GPU has CUDA's vprintf. The engine's index checks report through it
/// here, since AMD's printf would take far longer to compile than their kernel.
bool isVprintf(const Function &declaration) {
  return declaration.getName() == "vprintf" &&
         declaration.getFunctionType() ==
             simt::functionType(declaration.getContext(), "ipp");
}

void resolve(Function &declaration, const Chip &chip, bool hasHostcalls) {
  const std::string name = declaration.getName().str();
  if (const Rewrite rewrite =
          threadRewrite(declaration.getIntrinsicID(), chip, hasHostcalls))
    simt::replaceCalls(declaration, rewrite);
  else if (isVprintf(declaration))
    simt::replaceCalls(declaration, [](simt::Builder &b, CallInst &call) {
      return b.emit(simt::Op::Printf,
                    {call.getArgOperand(0), call.getArgOperand(1)});
    });
  else if (declaration.isTargetIntrinsic() || name.starts_with("llvm.amdgcn."))
    fail(simt::firstUserOf(declaration), " calls ", name, kUseGpu);
}

/// Refuses calls of what is not defined, and inlines all calls if the module
/// has wave operations or buffer descriptors, which are followed within one
/// function.
void prepareCalls(Module &module, const Chip &chip) {
  bool spansCalls = false;
  for (Function *declaration : declarationsInUse(module)) {
    if (declaration->getIntrinsicID() == Intrinsic::not_intrinsic &&
        !declaration->getName().starts_with("llvm.amdgcn.") &&
        !isVprintf(*declaration))
      fail(simt::firstUserOf(*declaration), " calls ",
           declaration->getName().str(), ", which the module does not define");
    spansCalls |=
        waveRewrite(*declaration, chip) ||
        declaration->getIntrinsicID() == Intrinsic::amdgcn_make_buffer_rsrc;
  }
  if (spansCalls)
    inlineCalls(module);
}

} // namespace

void refuse(const Instruction &user, const Twine &what) {
  fail('\'', user.getFunction()->getName().str(), "' has ", what.str(),
       kUseGpu);
}

simt::Form translate(std::string_view bitcode, LLVMContext &context,
                     const Chip &usual) {
  Module &module = simt::readBitcode(bitcode, context);
  const Chip chip = chipOf(module, usual);
  if (!module.getTargetTriple().isAMDGCN())
    fail("the bitcode is for '", module.getTargetTriple().str(),
         "'; the ROCm wrapper needs amdgcn, as from -rocdl-attach-target. NVVM "
         "needs libmlir_cuda_runtime.so");
  if (!module.getModuleInlineAsm().empty())
    fail("the module has top-level inline assembly", kUseGpu);
  simt::checkGlobals(module);

  if (const unsigned size = assumedWaveSize(module);
      size && size != chip.waveSize())
    fail("the bitcode is for waves of ", size, ", and those of ", chip.name,
         " have ", chip.waveSize(), kSetChip);

  lowerModeWrites(module);
  prepareCalls(module, chip);
  const bool isProfiled = simt::isProfiled(module);
  if (isProfiled)
    simt::probeBitcode(module, [](const CallInst &) { return false; });

  for (Function *declaration : declarationsInUse(module))
    if (is_contained(
            {Intrinsic::amdgcn_load_to_lds, Intrinsic::amdgcn_global_load_lds},
            declaration->getIntrinsicID()))
      simt::replaceCalls(*declaration, loadToLds);

  simt::Form form = {.module = module,
                     .warpSize = chip.waveSize(),
                     .isLockstep = true,
                     .maxStaticSharedBytes = kSharedBytes,
                     .isProfiled = isProfiled};
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    if (function.getCallingConv() == CallingConv::AMDGPU_KERNEL)
      form.kernels.push_back(describeKernel(function));
    // The memory effects that LLVM inferred hold for the intrinsics, but not
    // for the code that replaces them.
    function.removeFnAttr(Attribute::Memory);
    for (Instruction &instruction :
         make_early_inc_range(instructions(function)))
      if (auto *call = dyn_cast<CallInst>(&instruction);
          call && call->isInlineAsm())
        lowerAssembly(*call);
    widenPointers(function);
    lowerBuffers(function, chip);
  }
  listKernelNames(form);
  const bool hasHostcalls = lowerArguments(form);
  simplifyLaneIds(module);
  lowerLaneOperations(module, chip);
  for (Function *declaration : declarationsInUse(module))
    resolve(*declaration, chip, hasHostcalls);
  return form;
}

} // namespace gantry::cpu::amdgpu
