// Computes a shadow beside each value that comes from a load, as
// MemorySanitizer does. A vector has a shadow for each element, and the result
// of two operands gets the greater of theirs.

#include "cpu/compiler/instrument/PrivateArrays.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

#include <map>

using namespace llvm;

namespace gantry::cpu::check {
namespace {

using simt::Builder;

/// Loads this close together may be parts of one.
constexpr int64_t kRecordBytes = 16;

Type *shadowTypeOf(const Value &value) {
  return value.getType()->getWithNewType(Type::getInt32Ty(value.getContext()));
}

/// Whether it only computes a value. Any other instruction uses its operands.
bool propagates(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return call->doesNotAccessMemory() && !call->getType()->isVoidTy();
  return !instruction.mayReadOrWriteMemory() && !instruction.isTerminator() &&
         !isa<AllocaInst>(instruction);
}

/// Whether the program may want only some of an integer's bytes.
bool isTakenApart(const LoadInst &load) {
  return load.getType()->isIntegerTy() &&
         all_of(load.users(), [](const User *user) {
           const unsigned opcode = cast<Instruction>(user)->getOpcode();
           return opcode == Instruction::Trunc ||
                  Instruction::isShift(opcode) || opcode == Instruction::And ||
                  (opcode == Instruction::BitCast &&
                   user->getType()->isVectorTy());
         });
}

/// Whether two values are computed alike, from the same operands.
bool areAlike(const Value *a, const Value *b, unsigned depth = 8) {
  const auto *x = dyn_cast<Instruction>(a), *y = dyn_cast<Instruction>(b);
  return a == b ||
         (depth != 0 && x && y && propagates(*x) && !isa<PHINode>(x) &&
          x->isSameOperationAs(y) &&
          all_of(zip(x->operand_values(), y->operand_values()), [&](auto pair) {
            return areAlike(std::get<0>(pair), std::get<1>(pair), depth - 1);
          }));
}

/// Whether a value is only masked, merged with others, and stored at `address`.
/// That is how a bit-field is set, and its neighbours may be uninitialised.
bool isMergedBack(const Value &value, const Value *address,
                  bool isMasked = false) {
  return all_of(value.users(), [&](const User *user) {
    if (const auto *store = dyn_cast<StoreInst>(user))
      return isMasked && areAlike(store->getPointerOperand(), address);
    const unsigned opcode = cast<Instruction>(user)->getOpcode();
    const bool masks =
        opcode == Instruction::And && isa<Constant>(user->getOperand(1));
    return (masks || opcode == Instruction::Or ||
            isa<ZExtInst, TruncInst>(user)) &&
           isMergedBack(*user, address, isMasked || masks);
  });
}

class ShadowPropagation {
public:
  ShadowPropagation(Emitter &emitter, const PrivateArrays &privateArrays,
                    const MapVector<LoadInst *, Value *> &verdicts)
      : emitter(emitter), privateArrays(privateArrays), verdicts(verdicts),
        layout(emitter.function.getDataLayout()) {}

  void run() {
    findReached();
    findPieces();
    SmallVector<PHINode *> phis;
    for (BasicBlock *block :
         ReversePostOrderTraversal<Function *>(&emitter.function))
      for (Instruction &instruction : make_early_inc_range(*block)) {
        if (!reached.contains(&instruction))
          continue;
        Builder b(&instruction);
        Value *shadow = compute(b, instruction);
        shadows[&instruction] = shadow;
        if (auto *phi = dyn_cast<PHINode>(&instruction))
          phis.push_back(phi);
        else if (emitter.isShuffle(instruction) ||
                 (!isa<LoadInst>(instruction) &&
                  any_of(instruction.operands(),
                         [&](Value *v) { return isComputed(instruction, v); })))
          computed.insert(&instruction);
      }
    for (PHINode *phi : phis)
      for (const auto [value, from] :
           zip(phi->incoming_values(), phi->blocks()))
        cast<PHINode>(shadows[phi])->addIncoming(of(value), from);
    for (Instruction *user : users)
      reportAt(*user);
  }

private:
  void findReached() {
    for (const auto &[load, verdict] : verdicts)
      reached.insert(load);
    for (Instruction &instruction : instructions(emitter.function))
      if (emitter.isShuffle(instruction))
        reached.insert(&instruction);
    size_t done = 0;
    while (done < reached.size())
      for (User *user : reached[done++]->users()) {
        auto *instruction = cast<Instruction>(user);
        (propagates(*instruction) ? reached : users).insert(instruction);
      }
  }

  /// A memcpy, or a vector's load, may have been split into bytes or into loads
  /// of neighbouring words.
  void findPieces() {
    DenseMap<const Value *, std::map<int64_t, LoadInst *>> byBase;
    for (const auto &[load, verdict] : verdicts) {
      int64_t offset = 0;
      auto &loads = byBase[GetPointerBaseWithConstantOffset(
          load->getPointerOperand(), offset, layout)];
      loads[offset] = load;
      for (auto other = loads.upper_bound(offset - kRecordBytes);
           other != loads.end() && other->first < offset + kRecordBytes;
           ++other)
        if (other->second != load || load->getType()->isIntegerTy(8))
          pieces.insert_range(std::array{load, other->second});
    }
  }

  /// Whether an operand's shadow comes out of the instruction as more than a
  /// copy.
  bool isComputed(const Instruction &instruction, Value *operand) const {
    return shadows.contains(operand) &&
           (computed.contains(operand) || isa<PHINode>(operand) ||
            !isa<BitCastInst, ExtractElementInst, InsertElementInst,
                 ShuffleVectorInst, ExtractValueInst, InsertValueInst>(
                instruction));
  }

  Value *of(Value *value) const {
    Value *shadow = shadows.lookup(value);
    return shadow ? shadow : Constant::getNullValue(shadowTypeOf(*value));
  }

  static Value *fit(Builder &b, Value *shadow, Type *type) {
    if (shadow->getType() == type)
      return shadow;
    if (shadow->getType()->isVectorTy())
      shadow = b.CreateIntMaxReduce(shadow);
    auto *vector = dyn_cast<VectorType>(type);
    return vector ? b.CreateVectorSplat(vector->getElementCount(), shadow)
                  : shadow;
  }

  /// Adds the shadow of `operand` to `shadow`, which may be null.
  Value *merge(Builder &b, Value *shadow, Value *operand, Type *type) const {
    if (!shadows.contains(operand))
      return shadow;
    Value *more = fit(b, of(operand), type);
    return shadow ? b.CreateBinaryIntrinsic(Intrinsic::umax, shadow, more)
                  : more;
  }

  static Value *onlyIf(Builder &b, Value *condition, Value *shadow) {
    return b.CreateSelect(condition, shadow,
                          Constant::getNullValue(shadow->getType()));
  }

  Value *ofLoad(Builder &b, LoadInst &load) const {
    Value *verdict = verdicts.lookup(&load);
    Value *shadow = b.CreateTrunc(verdict, b.getInt32Ty());
    if (isMergedBack(load, load.getPointerOperand()))
      return onlyIf(b, b.CreateIsNeg(verdict), shadow); // Only a race counts.
    if (isTakenApart(load))
      return onlyIf(b, b.CreateIsNeg(shadow), shadow);
    auto *vector = dyn_cast<FixedVectorType>(load.getType());
    if (!vector)
      return shadow;
    const uint64_t bits = layout.getTypeSizeInBits(vector->getElementType());
    SmallVector<uint32_t> bytesOf;
    for (uint64_t i = 0; i < vector->getNumElements(); ++i)
      bytesOf.push_back(maskOf(i * bits / 8, divideCeil(bits, 8)));
    Type *type = shadowTypeOf(load);
    Value *hit = b.CreateAnd(fit(b, maskIn(b, verdict), type),
                             ConstantDataVector::get(b.getContext(), bytesOf));
    return onlyIf(b, b.CreateIsNotNull(hit), fit(b, shadow, type));
  }

  static Value *maskIn(Builder &b, Value *verdict) {
    return b.CreateTrunc(b.CreateLShr(verdict, 32), b.getInt32Ty());
  }

  Value *ofShuffle(Builder &b, ShuffleVectorInst &shuffle) const {
    SmallVector<Constant *> isDefined;
    for (const int source : shuffle.getShuffleMask())
      isDefined.push_back(b.getInt1(source >= 0));
    return onlyIf(b, ConstantVector::get(isDefined),
                  b.CreateShuffleVector(of(shuffle.getOperand(0)),
                                        of(shuffle.getOperand(1)),
                                        shuffle.getShuffleMask()));
  }

  /// The checks pass the shadows from lane to lane, as the shuffle does values.
  Value *ofExchange(Builder &b, Instruction &shuffle) const {
    const auto field = [&](size_t offset) {
      return b.CreatePtrAdd(emitter.threadRecord, b.getInt64(offset));
    };
    Value *shadow = field(offsetof(ThreadRecord, shadow));
    b.CreateStore(b.CreateFreeze(of(shuffle.getOperand(1))), shadow);
    b.CreateStore(shuffle.getOperand(2),
                  field(offsetof(ThreadRecord, sourceLane)));
    b.SetInsertPoint(shuffle.getNextNode());
    return b.CreateLoad(b.getInt32Ty(), shadow);
  }

  /// A sound operand of a logical and, or an or, can decide it alone.
  Value *ofLogic(Builder &b, Instruction &logic, Value *shadow) const {
    for (Value *operand : logic.operands()) {
      Value *leavesOpen = b.CreateFreeze(operand);
      if (logic.getOpcode() == Instruction::Or)
        leavesOpen = b.CreateNot(leavesOpen);
      shadow = onlyIf(b, b.CreateOr(leavesOpen, b.CreateIsNotNull(of(operand))),
                      shadow);
    }
    return shadow;
  }

  Value *compute(Builder &b, Instruction &instruction) const {
    Type *type = shadowTypeOf(instruction);
    const auto operand = [&](unsigned i) { return instruction.getOperand(i); };
    if (emitter.isShuffle(instruction))
      return ofExchange(b, instruction);
    switch (instruction.getOpcode()) {
    case Instruction::Load:
      return ofLoad(b, cast<LoadInst>(instruction));
    case Instruction::PHI:
      return b.CreatePHI(type, instruction.getNumOperands());
    case Instruction::Select:
      return merge(b,
                   b.CreateSelect(b.CreateFreeze(operand(0)), of(operand(1)),
                                  of(operand(2))),
                   operand(0), type);
    case Instruction::ExtractElement:
      return merge(b, b.CreateExtractElement(of(operand(0)), operand(1)),
                   operand(1), type);
    case Instruction::InsertElement:
      return merge(
          b, b.CreateInsertElement(of(operand(0)), of(operand(1)), operand(2)),
          operand(2), type);
    case Instruction::ShuffleVector:
      return ofShuffle(b, cast<ShuffleVectorInst>(instruction));
    default:
      break;
    }
    Value *shadow = nullptr;
    for (Value *each : instruction.operands())
      shadow = merge(b, shadow, each, type);
    const bool isLogic = instruction.getType()->isIntOrIntVectorTy(1) &&
                         (instruction.getOpcode() == Instruction::And ||
                          instruction.getOpcode() == Instruction::Or);
    return isLogic ? ofLogic(b, instruction, shadow) : shadow;
  }

  /// A store of loaded bytes as they are may be copying padding.
  bool isCopy(const Instruction &user) const {
    return isa<StoreInst>(user) && !computed.contains(user.getOperand(0)) &&
           !isa<PHINode>(user.getOperand(0));
  }

  /// The load whose value it stores unchanged, or null.
  LoadInst *sourceOf(StoreInst &store) const {
    Value *value = store.getValueOperand();
    if (auto *cast = dyn_cast<BitCastInst>(value))
      value = cast->getOperand(0);
    auto *load = dyn_cast<LoadInst>(value);
    return verdicts.contains(load) ? load : nullptr;
  }

  /// A copy is wrong if it races, or if it is whole and has nothing written.
  Value *isWrongCopy(Builder &b, StoreInst &store, Value *shadow) const {
    LoadInst *load = sourceOf(store);
    return b.CreateIsNeg(pieces.contains(load) ? verdicts.lookup(load)
                                               : shadow);
  }

  /// What a plain copy takes from unwritten bytes stays unwritten.
  void carryMask(StoreInst &store) {
    LoadInst *load = sourceOf(store);
    if (!load || layout.getTypeStoreSize(load->getType()) > kLastMaskBit)
      return;
    Builder b(store.getNextNode());
    Value *mask = maskIn(b, verdicts.lookup(load));
    // The mask of a race has every bit, and its bytes have been written.
    Value *hasAny = b.CreateICmpSGT(mask, b.getInt32(0));
    b.SetInsertPoint(insertColdBlock(hasAny, &*b.GetInsertPoint(), true));
    emitter.emit(b, Call::Poison, {store.getPointerOperand(), mask});
  }

  /// What is copied to a private array counts only when it is loaded and used.
  void carryToArray(StoreInst &store, Value *shadow) {
    Builder b(store.getNextNode());
    Value *isPoisoned = b.CreateIsNotNull(shadow);
    b.SetInsertPoint(insertColdBlock(isPoisoned, &*b.GetInsertPoint(), true));
    emitter.emit(b, Call::ReportRace, {shadow});
    Value *value = store.getValueOperand();
    const uint64_t bytes = layout.getTypeStoreSize(value->getType());
    Value *isUnwritten = b.getTrue();
    if (LoadInst *load = sourceOf(store); load && bytes <= kLastMaskBit)
      isUnwritten = b.CreateBitCast(
          b.CreateTrunc(maskIn(b, verdicts.lookup(load)), b.getIntNTy(bytes)),
          FixedVectorType::get(b.getInt1Ty(), bytes));
    else if (value->getType()->getScalarSizeInBits() % 8 == 0)
      isUnwritten = b.CreateIsNotNull(b.CreateFreeze(of(value)));
    privateArrays.setShadow(b, store, isUnwritten);
  }

  void reportAt(Instruction &user) {
    const auto *call = dyn_cast<CallInst>(&user);
    if (isa<AssumeInst>(user) ||
        (call &&
         is_contained({nameOf(Call::PollIteration), nameOf(Call::AfterAtomic)},
                      call->getCalledOperand()->getName())))
      return;
    Builder b(&user);
    Value *shadow = nullptr;
    for (llvm::Use &use : user.operands())
      // The check of an access has already used its address.
      if (emitter.isShuffle(user)
              ? use.getOperandNo() != 1
              : !isa<LoadInst, StoreInst>(user) ||
                    (isa<StoreInst>(user) && use.getOperandNo() == 0))
        shadow = merge(b, shadow, use, b.getInt32Ty());
    if (!shadow)
      return;
    shadow = b.CreateFreeze(shadow);
    if (isCopy(user) && privateArrays.defersReports(user.getOperand(1)))
      return carryToArray(cast<StoreInst>(user), shadow);
    Value *counts = isCopy(user) ? isWrongCopy(b, cast<StoreInst>(user), shadow)
                                 : b.CreateIsNotNull(shadow);
    b.SetInsertPoint(insertColdBlock(counts, &user, true));
    emitter.emit(b, Call::Report, {shadow});
    if (auto *store = dyn_cast<StoreInst>(&user))
      carryMask(*store);
  }

  Emitter &emitter;
  const PrivateArrays &privateArrays;
  const MapVector<LoadInst *, Value *> &verdicts;
  const DataLayout &layout;
  /// The values that can have a shadow, and the instructions that use them.
  SetVector<Instruction *> reached, users;
  DenseMap<Value *, Value *> shadows;
  DenseSet<LoadInst *> pieces;
  /// Those of `reached` that are more than loaded bytes, moved about.
  DenseSet<const Value *> computed;
};

} // namespace

void propagateShadow(Emitter &emitter, const PrivateArrays &privateArrays,
                     const MapVector<LoadInst *, Value *> &verdicts) {
  ShadowPropagation(emitter, privateArrays, verdicts).run();
}

} // namespace gantry::cpu::check
