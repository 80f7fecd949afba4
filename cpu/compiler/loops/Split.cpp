// Performs loop fission at barriers. It puts a gang's code inside three loops:
// over blocks, over rounds, and over the gangs of a block. In a round each gang
// has one turn, which ends at its next barrier; its next turn resumes just
// after that barrier. Values that live across a barrier are saved in memory.
//
// A yield ends a turn too. While any gang is at one, a round is only for the
// gangs at the earliest yield.

#include "cpu/compiler/loops/Passes.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

using simt::Builder;
using Uses = MapVector<Instruction *, SmallVector<Use *>>;

constexpr unsigned kSavedParameter = 4;
/// A gang's resume point is n for just after the nth stop, or one of these.
constexpr uint16_t kStart = 0, kEnded = UINT16_MAX;

Function &declareRun(Module &module) {
  Function &run =
      *Function::Create(simt::functionType(module.getContext(), "vppppp"),
                        GlobalValue::ExternalLinkage, "run", module);
  for (Argument &parameter : run.args())
    parameter.addAttr(Attribute::NoAlias);
  run.setDoesNotThrow();
  return run;
}

/// A phi's edges from one block must all bring the same value.
void replace(Use &use, Value *value) {
  if (auto *phi = dyn_cast<PHINode>(use.getUser()))
    phi->setIncomingValueForBlock(phi->getIncomingBlock(use), value);
  else
    use.set(value);
}

class Splitter {
public:
  Splitter(Function &gang, const Gangs &gangs, unsigned blocksAtOnce)
      : gang(gang), run(declareRun(*gang.getParent())), perBlock(gangs.count()),
        blocksAtOnce(blocksAtOnce), count(perBlock * blocksAtOnce),
        b(newBlock()) {
    for (Instruction &instruction : make_early_inc_range(instructions(gang))) {
      const bool isYield = operationOf(instruction) == simt::Op::Yield;
      if (isYield && count == 1)
        instruction.eraseFromParent();
      else if (isYield || isBarrier(instruction))
        stops.push_back(&instruction);
      else if (isa<ReturnInst>(instruction))
        returns.push_back(&instruction);
    }
    std::ranges::sort(stops, {}, [](const Instruction *stop) {
      return isBarrier(*stop)
                 ? UINT64_MAX
                 : cast<ConstantInt>(stop->getOperand(0))->getZExtValue();
    });
    yields = count_if(stops, [](auto *stop) { return !isBarrier(*stop); });
  }

  Function &split(size_t privateBytes, Code &code) {
    // With no stop, each gang finishes in one turn, so the next can reuse
    // its private memory.
    const size_t privateStep = stops.empty() ? 0 : privateBytes;
    emitHeads(privateStep);
    emitTails();
    adoptGang();
    code.privateBytes = privateBytes + privateStep * (count - 1);
    code.savedBytes = saveValues() * count;
    return run;
  }

private:
  BasicBlock *newBlock() {
    return BasicBlock::Create(run.getContext(), "", &run);
  }

  BasicBlock *fallInto(BasicBlock *next) {
    b.CreateBr(next);
    b.SetInsertPoint(next);
    return next;
  }

  Value *field(size_t offset) {
    return b.CreatePtrAdd(run.getArg(ProgressRecord), b.getInt64(offset));
  }

  Value *load(Value *address) { return b.CreateLoad(b.getInt32Ty(), address); }

  void bind(unsigned input, Value *value) {
    gang.getArg(input)->replaceAllUsesWith(value);
  }

  void enterBlock(Value *x) {
    bind(BlockId, x);
    b.CreateStore(x, field(offsetof(Progress, block)), /*isVolatile=*/true);
  }

  void emitHeads(size_t privateStep) {
    for (const unsigned input : {Arguments, ProgressRecord, Shared})
      bind(input, run.getArg(input));
    for (unsigned axis = 0; axis < 3; ++axis) {
      bind(GridSize + axis, load(field(offsetof(Progress, grid) + 4 * axis)));
      if (axis != 0)
        bind(BlockId + axis, load(field(offsetof(Progress, block) + 4 * axis)));
    }
    places = b.temporary(ArrayType::get(b.getInt16Ty(), count));
    for (AllocaInst **counter :
         {&blockX, &index, &earliest, &latestToRun, &flags, &result})
      *counter = b.temporary(b.getInt32Ty());
    b.CreateStore(load(field(offsetof(Progress, block))), blockX);

    blockHead = fallInto(newBlock());
    Value *x = load(blockX);
    running = b.getInt32(count);
    if (blocksAtOnce == 1)
      enterBlock(x);
    else
      running = b.CreateMul(
          b.getInt32(perBlock),
          b.CreateBinaryIntrinsic(
              Intrinsic::umin, b.getInt32(blocksAtOnce),
              b.CreateSub(load(field(offsetof(Progress, endX))), x)));
    if (!stops.empty())
      b.CreateMemSet(places, b.getInt8(kStart), 2 * count, Align(2));

    b.CreateStore(b.getInt32(0), flags);
    b.CreateStore(b.getInt32(kStart), latestToRun);

    roundHead = fallInto(newBlock());
    b.CreateStore(b.getInt32(0), index);
    b.CreateStore(b.getInt32(kEnded), earliest);

    gangHead = fallInto(newBlock());
    // The mask changes nothing, but tells LLVM the range.
    Value *number = b.CreateAnd(load(index), bit_ceil(count) - 1);
    offset = b.CreateZExt(number, b.getInt64Ty());
    if (blocksAtOnce != 1) {
      enterBlock(b.CreateAdd(x, b.CreateUDiv(number, b.getInt32(perBlock))));
      number = b.CreateURem(number, b.getInt32(perBlock));
    }
    bind(Gang, number);
    b.CreateStore(number, field(offsetof(Progress, gang)), /*isVolatile=*/true);
    bind(Private, b.CreatePtrAdd(run.getArg(Private),
                                 b.CreateMul(offset, b.getInt64(privateStep))));
    place = b.CreateGEP(b.getInt16Ty(), places, offset);
    gangTail = newBlock();
    Value *point = stops.empty() ? b.getInt32(kStart) : resumePoint();
    if (yields != 0)
      point = b.CreateSelect(b.CreateICmpULE(point, load(latestToRun)), point,
                             b.getInt32(kEnded));
    dispatch = b.CreateSwitch(point, gangTail);
    dispatch->addCase(b.getInt32(kStart), &gang.getEntryBlock());
  }

  Value *resumePoint() {
    return b.CreateZExt(b.CreateLoad(b.getInt16Ty(), place), b.getInt32Ty());
  }

  Value *increment(AllocaInst *counter, Value *step) {
    Value *next = b.CreateAdd(load(counter), step);
    b.CreateStore(next, counter);
    return next;
  }

  void repeatIf(Value *condition, BasicBlock *head) {
    BasicBlock *next = newBlock();
    b.CreateCondBr(condition, head, next);
    b.SetInsertPoint(next);
  }

  void emitTails() {
    b.SetInsertPoint(gangTail);
    if (!stops.empty())
      b.CreateStore(b.CreateBinaryIntrinsic(Intrinsic::umin, load(earliest),
                                            resumePoint()),
                    earliest);
    repeatIf(b.CreateICmpNE(increment(index, b.getInt32(1)), running),
             gangHead);
    Value *next = load(earliest);
    Value *opens =
        yields == 0 ? b.getTrue() : b.CreateICmpUGT(next, b.getInt32(yields));
    b.CreateStore(load(flags), result);
    b.CreateStore(b.CreateSelect(opens, b.getInt32(0), load(flags)), flags);
    b.CreateStore(b.CreateSelect(opens, b.getInt32(kEnded), next), latestToRun);
    repeatIf(b.CreateICmpNE(next, b.getInt32(kEnded)), roundHead);
    Value *end = load(field(offsetof(Progress, endX)));
    repeatIf(b.CreateICmpULT(increment(blockX, b.getInt32(blocksAtOnce)), end),
             blockHead);
    b.CreateRetVoid();
  }

  void endTurn(Instruction &terminator, uint16_t next) {
    b.SetInsertPoint(&terminator);
    if (!stops.empty())
      b.CreateStore(b.getInt16(next), place);
    b.CreateBr(gangTail);
    terminator.eraseFromParent();
  }

  void adoptGang() {
    for (Instruction &instruction : make_early_inc_range(gang.getEntryBlock()))
      if (isa<AllocaInst>(instruction))
        instruction.moveBefore(run.getEntryBlock().begin());
    run.splice(gangTail->getIterator(), &gang);
    gang.eraseFromParent();
    for (Instruction *end : returns)
      endTurn(*end, kEnded);
    for (const auto [number, stop] : enumerate(stops)) {
      BasicBlock *before = stop->getParent();
      dispatch->addCase(b.getInt32(number + 1), before->splitBasicBlock(stop));
      if (isBarrier(*stop)) {
        b.SetInsertPoint(before->getTerminator());
        increment(flags, stop->getOperand(0));
        b.SetInsertPoint(stop);
        stop->replaceAllUsesWith(load(result));
      }
      endTurn(*before->getTerminator(), number + 1);
      stop->eraseFromParent();
    }
  }

  /// Tries to move a value that is the same for the whole block out of the loop
  /// over gangs, so that it need not be saved. Returns whether the value is now
  /// outside.
  bool hoist(Value *value, const DominatorTree &dominators, unsigned depth) {
    auto *made = dyn_cast<Instruction>(value);
    if (!made || dominators.dominates(made->getParent(), blockHead))
      return true;
    int64_t position = 0;
    const bool canMove =
        isa<LoadInst>(made)
            ? GetPointerBaseWithConstantOffset(made->getOperand(0), position,
                                               run.getDataLayout()) ==
                  run.getArg(Arguments)
            : !isa<PHINode>(made) && isSafeToSpeculativelyExecute(made);
    if (!canMove || depth > 8 || !all_of(made->operands(), [&](Value *operand) {
          return hoist(operand, dominators, depth + 1);
        }))
      return false;
    made->moveBefore(blockHead->getTerminator()->getIterator());
    return true;
  }

  /// Finds the values that live across a barrier, with their uses. After the
  /// split, those are the uses that their definition no longer dominates.
  Uses usesInLaterTurns() {
    const DominatorTree dominators(run);
    SmallVector<Use *> pending;
    for (Instruction &instruction : instructions(run))
      for (Use &use : instruction.operands())
        pending.push_back(&use);
    Uses later;
    while (!pending.empty()) {
      Use &use = *pending.pop_back_val();
      if (dominators.dominates(use.get(), use))
        continue;
      // Recompute a constant offset and save only its base, since an unrolled
      // loop has many addresses at fixed distances from one.
      auto *address = dyn_cast<GetElementPtrInst>(use.get());
      if (address && address->hasAllConstantIndices()) {
        moveTo(use);
        Instruction *again = b.Insert(address->clone());
        replace(use, again);
        pending.push_back(&again->getOperandUse(0));
      } else {
        later[cast<Instruction>(use.get())].push_back(&use);
      }
    }
    for (const auto &[value, uses] : later)
      hoist(value, dominators, 0);
    later.remove_if([&](const auto &entry) {
      return entry.first->getParent() == blockHead;
    });
    return later;
  }

  void moveTo(Use &use) {
    const auto *phi = dyn_cast<PHINode>(use.getUser());
    b.SetInsertPoint(phi ? phi->getIncomingBlock(use)->getTerminator()
                         : cast<Instruction>(use.getUser()));
  }

  /// Stores each value that lives across a barrier, and reloads it at its uses.
  /// Returns how many bytes one gang needs for them.
  size_t saveValues() {
    const Uses later = usesInLaterTurns();
    b.SetInsertPoint(dispatch);
    auto *start = b.Insert(BinaryOperator::CreateMul(offset, b.getInt64(0)));
    Value *own = b.CreatePtrAdd(run.getArg(kSavedParameter), start);
    size_t end = 0;
    for (const auto &[value, uses] : later) {
      const size_t bytes =
          run.getDataLayout().getTypeAllocSize(value->getType());
      const Align align(std::min<size_t>(bit_ceil(bytes), 64));
      end = alignTo(end, align);
      const auto slot = [&] { return b.CreatePtrAdd(own, b.getInt64(end)); };
      for (Use *use : uses) {
        moveTo(*use);
        replace(*use, b.CreateAlignedLoad(value->getType(), slot(), align));
      }
      b.SetInsertPoint(isa<PHINode>(value)
                           ? &*value->getParent()->getFirstInsertionPt()
                           : value->getNextNode());
      b.CreateAlignedStore(value, slot(), align);
      end += bytes;
    }
    end = alignTo(end, 64);
    start->setOperand(1, b.getInt64(end));
    return end;
  }

  Function &gang, &run;
  /// `count` is the number of gangs that take turns, which is `perBlock` for
  /// each of `blocksAtOnce` blocks.
  const unsigned perBlock, blocksAtOnce, count;
  Builder b;
  /// The stops are the yields, in the order of their sites, and then the
  /// barriers.
  SmallVector<Instruction *> stops, returns;
  unsigned yields = 0;

  BasicBlock *blockHead = nullptr, *roundHead = nullptr, *gangHead = nullptr;
  BasicBlock *gangTail = nullptr;
  SwitchInst *dispatch = nullptr;
  /// How many gangs take turns this time, which is less than `count` for the
  /// last blocks.
  Value *running = nullptr;
  /// The array of resume points, the current gang's entry in it, and that
  /// gang's number as an i64.
  Value *places = nullptr, *place = nullptr, *offset = nullptr;
  AllocaInst *blockX = nullptr, *index = nullptr;
  /// The earliest resume point that a gang has after this round, and the latest
  /// from which one may go on in it.
  AllocaInst *earliest = nullptr, *latestToRun = nullptr;
  /// How many threads have set the flag of the barrier that has yet to open,
  /// and how many had when the last round ended.
  AllocaInst *flags = nullptr, *result = nullptr;
};

} // namespace

Function &splitAtBarriers(Function &gang, size_t privateBytes, Code &code) {
  return Splitter(gang, code.gangs, code.blocksAtOnce)
      .split(privateBytes, code);
}

} // namespace gantry::cpu::loops
