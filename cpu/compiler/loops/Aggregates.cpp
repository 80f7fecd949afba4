// Splits the phis and selects of structures and arrays into one for each field,
// since only scalars and vectors can be widened. MLIR makes such values of the
// matrix fragments that a loop carries.

#include "cpu/compiler/loops/Passes.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

/// A larger aggregate is left whole.
constexpr uint64_t kMostFields = 256;

/// Returns how many fields a phi or a select is to be split into, or zero.
unsigned fieldsToSplit(const Instruction &instruction) {
  const Type *type = instruction.getType();
  if (!isa<PHINode, SelectInst>(instruction) || !type->isAggregateType())
    return 0;
  const uint64_t count = type->isStructTy() ? type->getStructNumElements()
                                            : type->getArrayNumElements();
  return count <= kMostFields ? count : 0;
}

Instruction *fieldOf(Instruction &whole, unsigned index) {
  IRBuilder<> b(&whole);
  if (auto *choice = dyn_cast<SelectInst>(&whole))
    return b.Insert(
        SelectInst::Create(choice->getCondition(),
                           b.CreateExtractValue(whole.getOperand(1), index),
                           b.CreateExtractValue(whole.getOperand(2), index)));
  auto &phi = cast<PHINode>(whole);
  PHINode *field =
      b.CreatePHI(ExtractValueInst::getIndexedType(phi.getType(), index),
                  phi.getNumIncomingValues());
  for (const auto [from, value] : zip(phi.blocks(), phi.incoming_values())) {
    // The edges from one block must all bring the same value.
    const int known = field->getBasicBlockIndex(from);
    b.SetInsertPoint(from->getTerminator());
    field->addIncoming(known >= 0 ? field->getIncomingValue(known)
                                  : b.CreateExtractValue(value, index),
                       from);
  }
  return field;
}

} // namespace

void splitAggregates(Function &thread) {
  SmallVector<Instruction *> pending(make_pointer_range(instructions(thread)));
  while (!pending.empty()) {
    Instruction &old = *pending.pop_back_val();
    const unsigned count = fieldsToSplit(old);
    if (count == 0)
      continue;
    IRBuilder<> b(isa<PHINode>(old) ? &*old.getParent()->getFirstInsertionPt()
                                    : old.getNextNode());
    Value *whole = PoisonValue::get(old.getType());
    for (unsigned index = 0; index < count; ++index) {
      pending.push_back(fieldOf(old, index));
      whole = b.CreateInsertValue(whole, pending.back(), index);
    }
    old.replaceAllUsesWith(whole);
    old.eraseFromParent();
  }
  SmallVector<WeakTrackingVH> unused;
  for (Instruction &instruction : instructions(thread))
    if (Value *field =
            isa<ExtractValueInst>(instruction)
                ? simplifyInstruction(&instruction, thread.getDataLayout())
                : nullptr) {
      instruction.replaceAllUsesWith(field);
      unused.push_back(&instruction);
    }
  RecursivelyDeleteTriviallyDeadInstructions(unused);
}

} // namespace gantry::cpu::loops
