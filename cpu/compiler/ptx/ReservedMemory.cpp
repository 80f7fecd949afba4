// Provides the part of a block's shared memory that the system reserves for
// cooperative groups. They keep the barriers of tiles of several warps there.

#include "cpu/compiler/ptx/Body.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

constexpr const char *kName = "reserved shared memory";
/// The size that cooperative_groups/details/memory.h counts on, and that of the
/// barriers at its start, which it expects to be zero.
constexpr size_t kBytes = 288, kBarrierBytes = 32;

} // namespace

GlobalVariable *reservedSharedMemory(TranslationUnit &unit) {
  Module &module = unit.form.module;
  if (GlobalVariable *known = module.getNamedGlobal(kName))
    return known;
  Type *type = ArrayType::get(Type::getInt8Ty(module.getContext()), kBytes);
  auto *global = new GlobalVariable(
      module, type, false, GlobalValue::ExternalLinkage,
      Constant::getNullValue(type), kName, nullptr, GlobalValue::NotThreadLocal,
      simt::kSharedAddressSpace);
  global->setAlignment(Align(8));
  return global;
}

void clearReservedSharedMemory(simt::Form &form) {
  GlobalVariable *memory = form.module.getNamedGlobal(kName);
  if (!memory)
    return;
  SetVector<const User *> users(memory->user_begin(), memory->user_end());
  for (size_t i = 0; i < users.size(); ++i) {
    if (const auto *instruction = dyn_cast<Instruction>(users[i]))
      users.insert(instruction->getFunction());
    else
      users.insert_range(users[i]->users());
  }
  for (const simt::Form::Kernel &kernel : form.kernels) {
    if (!users.contains(kernel.function))
      continue;
    simt::Builder b(
        &*kernel.function->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    for (size_t offset = 0; offset < kBarrierBytes; offset += 8)
      b.CreateStore(b.getInt64(0), b.CreatePtrAdd(memory, b.getInt64(offset)));
    b.emit(simt::Op::Barrier, {b.getInt32(0)});
  }
}

} // namespace gantry::cpu::ptx
