// Widens barriers and warp operations. In a kernel that has warp operations a
// gang is exactly one warp, so they become vector shuffles and reductions.

#include "cpu/compiler/loops/Widener.h"

using namespace llvm;

namespace gantry::cpu::loops {

using simt::Op;

Value *Widener::whereNotZero(Value *flag) {
  if (shapes.of(flag).isUniform())
    return b.CreateSelect(b.CreateIsNotNull(base(flag)), activeMask,
                          ConstantInt::get(maskType, 0));
  return both(activeMask,
              b.CreateBitCast(b.CreateFreeze(b.CreateIsNotNull(lanes(flag))),
                              maskType));
}

Value *Widener::emitBarrier(CallInst &call) {
  // Trap if a warp operation named lanes that have come to this barrier
  // instead. On a GPU the two would wait for each other.
  Value *stuck = b.CreateAnd(b.CreateLoad(maskType, missed), activeMask);
  choose(
      b.CreateIsNull(stuck), [] { return nullptr; },
      [&] {
        b.CreateIntrinsic(Intrinsic::trap, {});
        return nullptr;
      });
  const unsigned flag = isBarrier(call) ? 0 : 2;
  SmallVector<Value *> arguments;
  for (const auto [index, argument] : enumerate(call.args()))
    if (index == flag)
      arguments.push_back(b.CreateZExtOrTrunc(
          b.CreateUnaryIntrinsic(Intrinsic::ctpop, whereNotZero(argument)),
          b.getInt32Ty()));
    else if (shapes.of(argument).isUniform())
      arguments.push_back(base(argument));
    else
      fail("the lanes of a warp may name different barriers");
  return b.emit(isBarrier(call) ? Op::Barrier : Op::NamedBarrier, arguments);
}

/// The lanes' words are interleaved in private memory already, which is how the
/// function takes them.
void Widener::emitCollective(CallInst &call) {
  const auto isUniform = [&](Value *value) {
    return shapes.of(value).isUniform();
  };
  if (!isUniform(&call) || !all_of(call.args(), isUniform))
    fail("it has a matrix or match operation for part of a warp");
  b.CreateCall(simt::functionType(b.getContext(), "vppl"),
               base(call.getArgOperand(1)),
               {base(call.getArgOperand(2)), base(call.getArgOperand(3)),
                b.CreateZExt(activeMask, b.getInt64Ty())});
}

/// Returns, for each lane, the mask of the lanes that it exchanges with. Those
/// are the active lanes that its mask operand names, or itself alone if that
/// operand leaves it out.
Value *Widener::partners(CallInst &call) {
  Value *masks =
      b.CreateTrunc(lanes(call.getArgOperand(0)), wideType(maskType));
  Value *own =
      b.CreateShl(ConstantInt::get(masks->getType(), 1), steps(maskType, 1));
  return b.CreateSelect(b.CreateIsNull(b.CreateAnd(masks, own)), own,
                        b.CreateAnd(masks, splat(activeMask)));
}

Value *Widener::emitWarpOperation(CallInst &call) {
  const std::optional<Op> op = operationOf(call);
  if (op == Op::Converge)
    return b.CreateZExt(activeMask, call.getType());

  if (Value *mask = call.getArgOperand(0);
      shapes.of(mask).isUniform() && !isAllOnes(activeMask)) {
    Value *named = b.CreateTrunc(base(mask), maskType);
    Value *absent =
        b.CreateSelect(b.CreateIsNull(b.CreateAnd(named, activeMask)),
                       ConstantInt::get(maskType, 0),
                       b.CreateAnd(named, b.CreateNot(activeMask)));
    b.CreateStore(b.CreateOr(b.CreateLoad(maskType, missed), absent), missed);
  }
  if (op == Op::Collective) {
    emitCollective(call);
    return nullptr;
  }
  if (op == Op::Shuffle)
    return shapes.of(&call).isUniform() ? base(call.getArgOperand(1))
                                        : emitShuffle(call);
  if (op == Op::Reduce)
    return emitReduce(call);
  Value *set = whereNotZero(call.getArgOperand(1));
  if (shapes.of(&call).isUniform())
    return b.CreateZExt(set, call.getType());
  return b.CreateZExt(b.CreateAnd(partners(call), splat(set)),
                      wideType(call.getType()));
}

Value *Widener::emitShuffle(CallInst &call) {
  Value *values = lanes(call.getArgOperand(1));
  Value *wanted = lanes(call.getArgOperand(2));
  Value *sources = b.CreateAnd(
      isa<Constant>(wanted) ? wanted : b.CreateFreeze(wanted), width - 1);
  Value *moved = PoisonValue::get(values->getType());
  if (shapes.of(call.getArgOperand(2)).isUniform()) {
    moved = splat(b.CreateExtractElement(
        values, b.CreateAnd(base(call.getArgOperand(2)), width - 1)));
  } else if (isa<ConstantDataVector>(sources)) {
    moved = b.CreateShuffleVector(values, moved, sources);
  } else {
    Value *array = b.temporary(values->getType());
    b.CreateStore(values, array);
    for (unsigned lane = 0; lane < width; ++lane) {
      Value *from = b.CreateGEP(call.getType(), array,
                                b.CreateExtractElement(sources, lane));
      moved = b.CreateInsertElement(moved, b.CreateLoad(call.getType(), from),
                                    lane);
    }
  }
  Value *takesPart = b.CreateTrunc(
      b.CreateLShr(partners(call), b.CreateZExt(sources, wideType(maskType))),
      wideType(b.getInt1Ty()));
  return b.CreateSelect(b.CreateAnd(takesPart, b.CreateICmpEQ(sources, wanted)),
                        moved, values);
}

Value *Widener::emitReduce(CallInst &call) {
  struct Row {
    Intrinsic::ID reduce;
    uint32_t neutral;
  };
  // In the order of simt::Reduction.
  constexpr Row rows[] = {{Intrinsic::vector_reduce_add, 0},
                          {Intrinsic::vector_reduce_and, UINT32_MAX},
                          {Intrinsic::vector_reduce_or, 0},
                          {Intrinsic::vector_reduce_xor, 0},
                          {Intrinsic::vector_reduce_smin, INT32_MAX},
                          {Intrinsic::vector_reduce_smax, 1U << 31},
                          {Intrinsic::vector_reduce_umin, UINT32_MAX},
                          {Intrinsic::vector_reduce_umax, 0}};
  const auto *kind = dyn_cast<ConstantInt>(call.getArgOperand(2));
  if (!kind || !shapes.of(call.getArgOperand(0)).isUniform())
    fail("it reduces several groups of a warp's lanes at once");
  const Row &row = rows[kind->getZExtValue()];
  Value *named = b.CreateTrunc(base(call.getArgOperand(0)), maskType);
  Value *values = lanes(call.getArgOperand(1));
  Value *total = b.CreateUnaryIntrinsic(
      row.reduce, blend(both(named, activeMask), values,
                        ConstantInt::get(values->getType(), row.neutral)));
  return shapes.of(&call).isUniform() ? total
                                      : blend(named, splat(total), values);
}

} // namespace gantry::cpu::loops
