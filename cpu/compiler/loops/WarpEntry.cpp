// Connects the function of a gang that is one warp to the fiber executor, which
// then gives each warp a fiber, in place of each thread.

#include "cpu/compiler/loops/Passes.h"

#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace gantry::cpu::loops {

Function &addWarpEntry(Function &gang, size_t privateBytes) {
  Module &module = *gang.getParent();
  Function &entry =
      *Function::Create(simt::functionType(module.getContext(), "vp"),
                        GlobalValue::ExternalLinkage, "warp", module);
  entry.setDoesNotThrow();
  simt::Builder b(BasicBlock::Create(module.getContext(), "", &entry));
  AllocaInst *privates = b.CreateAlloca(
      ArrayType::get(b.getInt8Ty(), privateBytes + 2 * kSlackBytes));
  privates->setAlignment(Align(kSlackBytes));
  Value *state = b.emit(simt::Op::Thread);
  const auto field = [&](Type *type, size_t offset) {
    return b.CreateLoad(type, b.CreatePtrAdd(state, b.getInt64(offset)));
  };
  SmallVector<Value *> inputs = {
      entry.getArg(0), ConstantPointerNull::get(b.getPtrTy()),
      field(b.getPtrTy(), offsetof(simt::ThreadState, shared)),
      b.CreatePtrAdd(privates, b.getInt64(kSlackBytes))};
  const auto addId = [&](unsigned id) {
    inputs.push_back(field(b.getInt32Ty(), offsetof(simt::ThreadState, ids) +
                                               sizeof(uint32_t) * id));
  };
  for (const unsigned first : {simt::BlockId, simt::GridSize})
    for (unsigned axis = 0; axis < 3; ++axis)
      addId(first + axis);
  addId(simt::Warp);
  addId(simt::Lane);
  CallInst *call = b.CreateCall(&gang, inputs);
  b.CreateRetVoid();
  InlineFunctionInfo info;
  if (!InlineFunction(*call, info, false, nullptr, /*InsertLifetime=*/false)
           .isSuccess())
    fail("LLVM cannot inline its warp's function");
  gang.eraseFromParent();
  return entry;
}

} // namespace gantry::cpu::loops
