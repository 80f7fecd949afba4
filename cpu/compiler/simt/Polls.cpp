// Recognises the instructions through which one thread can wait for another.

#include "cpu/compiler/simt/Polls.h"

#include "cpu/compiler/simt/Builder.h"

using namespace llvm;

namespace gantry::cpu::simt {
namespace {

bool isPoll(const Instruction &instruction) {
  if (isRuntimeAccess(instruction))
    return false;
  if (!instruction.isAtomic() && !instruction.isVolatile())
    return operationOf(instruction) == Op::Spin;
  return isa<LoadInst, FenceInst>(instruction) || !instruction.use_empty();
}

} // namespace

bool isRuntimeAccess(const Instruction &instruction) {
  return !isa<CallInst>(instruction) &&
         instruction.hasMetadata(LLVMContext::MD_nosanitize);
}

SmallVector<Instruction *> findPolls(ArrayRef<BasicBlock *> blocks) {
  SmallVector<Instruction *> polls;
  for (BasicBlock *block : blocks)
    for (Instruction &instruction : *block)
      if (isPoll(instruction))
        polls.push_back(&instruction);
  return polls;
}

} // namespace gantry::cpu::simt
