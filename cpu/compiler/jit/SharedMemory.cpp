// Lays out each kernel's shared memory.

#include "cpu/abi/Instrumentation.h"
#include "cpu/abi/Probes.h"
#include "cpu/compiler/instrument/Instrument.h"
#include "cpu/compiler/jit/Passes.h"
#include "cpu/compiler/simt/Builder.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace gantry::cpu::jit {
namespace {

/// The indices of the kernels that may reach a use of `global`.
SmallVector<size_t> kernelsUsing(GlobalVariable &global,
                                 const simt::Form &form) {
  SetVector<Value *> reached;
  reached.insert(&global);
  bool throughPointer = false;
  for (size_t i = 0; i < reached.size(); ++i) {
    if (auto *function = dyn_cast<Function>(reached[i]))
      throughPointer |= function->hasAddressTaken(nullptr, false, true,
                                                  /*IgnoreLLVMUsed=*/true);
    for (User *user : reached[i]->users())
      if (auto *instruction = dyn_cast<Instruction>(user);
          instruction && !instruction->getFunction()->hasFnAttribute(
                             simt::kOnlyComparesAddresses))
        reached.insert(instruction->getFunction());
  }
  SmallVector<size_t> indices;
  for (const auto &[index, kernel] : enumerate(form.kernels))
    if (throughPointer || reached.contains(kernel.function))
      indices.push_back(index);
  return indices;
}

void replaceUses(GlobalVariable &global, bool isDynamic, size_t offset) {
  DenseMap<Function *, Value *> addresses;
  for (Use &use : make_early_inc_range(global.uses())) {
    auto *user = dyn_cast<Instruction>(use.getUser());
    if (!user)
      fail("the address of the workgroup buffer ", global.getName().str(),
           " initialises a global, but it differs from block to block");
    Value *&address = addresses[user->getFunction()];
    if (!address) {
      simt::Builder b(&user->getFunction()->getEntryBlock().front());
      Value *base = b.emit(simt::Op::Shared, {b.getInt32(isDynamic)});
      address = b.CreateAddrSpaceCast(b.CreatePtrAdd(base, b.getInt64(offset)),
                                      global.getType());
    }
    use.set(address);
  }
}

size_t bytesOf(const GlobalVariable &global) {
  return global.isDeclaration()
             ? 0
             : global.getDataLayout().getTypeAllocSize(global.getValueType());
}

/// Returns the shared buffers, sorted so that those whose size or alignment is
/// a multiple of the highest power of two come first. Programs rely on tiles
/// being aligned for TMA and its swizzles, and seldom declare that.
auto buffersOf(Module &module) {
  std::multimap<uint64_t, GlobalVariable *, std::greater<>> byRoundness;
  for (GlobalVariable &global : module.globals())
    if (global.getAddressSpace() == simt::kSharedAddressSpace)
      byRoundness.emplace(
          std::max(global.getAlign().valueOrOne().value(),
                   MinAlign(bytesOf(global), simt::kDynamicSharedAlignment)),
          &global);
  return to_vector(make_second_range(byRoundness));
}

} // namespace

std::vector<size_t> placeSharedMemory(simt::Form &form, Program &program) {
  const DataLayout &layout = form.module.getDataLayout();
  std::vector<size_t> sizes(form.kernels.size());
  for (GlobalVariable *buffer : buffersOf(form.module)) {
    GlobalVariable &global = *buffer;
    convertUsersOfConstantsToInstructions({&global});
    global.removeDeadConstantUsers();
    const size_t bytes = bytesOf(global);
    // Functions are shared between kernels, so a buffer has one offset in all.
    size_t offset = 0;
    if (bytes != 0) {
      const SmallVector<size_t> users = kernelsUsing(global, form);
      for (const size_t kernel : users)
        offset = std::max(offset, sizes[kernel]);
      offset = alignTo(offset, layout.getPreferredAlign(&global));
      for (const size_t kernel : users)
        sizes[kernel] = SaturatingAdd(offset, bytes);
      std::vector<std::string> names;
      for (const size_t kernel : users)
        names.emplace_back(form.kernels[kernel].function->getName());
      if (program.moduleInfo) {
        offset = check::relocateSharedBuffer(
            *program.moduleInfo, global.getName().str(), offset, bytes);
        program.moduleInfo->sharedBuffers.back().kernels = names;
      }
      if (program.probes)
        program.probes->buffers.push_back(
            {demangle(global.getName()), offset, bytes, names});
    }
    replaceUses(global, bytes == 0, offset);
    global.eraseFromParent();
  }
  for (const auto &[kernel, size] : zip(form.kernels, sizes))
    if (size > form.maxStaticSharedBytes)
      fail('\'', kernel.function->getName().str(), "' has ", size,
           " bytes of static workgroup memory; the limit is ",
           form.maxStaticSharedBytes,
           ". Use gpu.dynamic_shared_memory for more");
  return sizes;
}

} // namespace gantry::cpu::jit
