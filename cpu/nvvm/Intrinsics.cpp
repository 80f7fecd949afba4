// NVVM's intrinsics in terms of the SIMT operations.

#include "cpu/nvvm/FrontEnd.h"
#include "cpu/simt/Builder.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace gantry::cpu::nvvm {
namespace {

using simt::Builder;
using simt::Op;

/// Empty for a name that the family does not have. The verifier has checked the
/// type of every intrinsic that LLVM knows.
using Rewrite = std::function<Value *(Builder &, CallInst &)>;

Rewrite readId(uint32_t which) {
  return [=](Builder &b, CallInst &) { return b.id(which); };
}

Rewrite laneMask(StringRef relation) {
  // Each mask is (scale << lane) - less, or its complement.
  struct Shape {
    uint32_t scale, less;
    bool complement;
  };
  const Shape shape = StringSwitch<Shape>(relation)
                          .Case("lt", {1, 1, false})
                          .Case("le", {2, 1, false})
                          .Case("ge", {1, 1, true})
                          .Case("gt", {2, 1, true})
                          .Default({1, 0, false});
  return [=](Builder &b, CallInst &) {
    Value *mask =
        b.CreateSub(b.CreateShl(b.getInt32(shape.scale), b.id(simt::Lane)),
                    b.getInt32(shape.less));
    return shape.complement ? b.CreateNot(mask) : mask;
  };
}

Rewrite specialRegister(StringRef name) {
  if (name == "laneid" || name == "warpid")
    return readId(name == "laneid" ? simt::Lane : simt::Warp);
  if (name == "warpsize")
    return [](Builder &b, CallInst &) { return b.getInt32(kWarpSize); };
  if (name == "clock" || name == "clock64")
    return [](Builder &b, CallInst &call) {
      return b.CreateTrunc(b.CreateIntrinsic(Intrinsic::readcyclecounter, {}),
                           call.getType());
    };
  if (name.consume_front("lanemask."))
    return laneMask(name);
  const auto [group, axisName] = name.split('.');
  const uint32_t first = StringSwitch<uint32_t>(group)
                             .Case("tid", simt::ThreadId)
                             .Case("ntid", simt::BlockSize)
                             .Case("ctaid", simt::BlockId)
                             .Case("nctaid", simt::GridSize)
                             .Default(simt::IdCount);
  const size_t axis = StringRef("xyz").find(axisName);
  return first == simt::IdCount || axis > 2 ? Rewrite() : readId(first + axis);
}

/// Those that wait for the whole block. Which of the 16 barriers it is makes no
/// difference when every thread must come to the same one.
Rewrite barrier(StringRef name) {
  if (!name.ends_with(".all"))
    return {};
  if (name.starts_with("sync."))
    return [](Builder &b, CallInst &) {
      return b.emit(Op::Barrier, {b.getInt32(0)});
    };
  const bool isAnd = name.starts_with("red.and.");
  return [=](Builder &b, CallInst &call) -> Value * {
    Value *flag = call.getArgOperand(1);
    Value *count = b.emit(Op::Barrier, {isAnd ? b.CreateNot(flag) : flag});
    if (!call.getType()->isIntegerTy(1))
      return count;
    return isAnd ? b.CreateIsNull(count) : b.CreateIsNotNull(count);
  };
}

/// The lane arithmetic is that of shfl.sync in the PTX manual. Its last operand
/// packs a clamp in bits 0 to 4, and in bits 8 to 12 a mask of the lane bits
/// that select a segment.
Rewrite shuffle(StringRef name) {
  const std::string mode = name.split('.').first.str();
  return [=](Builder &b, CallInst &call) -> Value * {
    Value *lane = b.id(simt::Lane);
    Value *operand = b.CreateAnd(call.getArgOperand(2), 31);
    Value *packed = call.getArgOperand(3);
    Value *segmentBits = b.CreateAnd(b.CreateLShr(packed, 8), 31);
    Value *innerBits = b.CreateXor(segmentBits, 31);
    Value *segment = b.CreateAnd(lane, segmentBits);
    Value *bound = b.CreateOr(segment, b.CreateAnd(packed, innerBits));
    Value *source = mode == "up"     ? b.CreateSub(lane, operand)
                    : mode == "down" ? b.CreateAdd(lane, operand)
                    : mode == "bfly"
                        ? b.CreateXor(lane, operand)
                        : b.CreateOr(segment, b.CreateAnd(operand, innerBits));
    Value *inRange = mode == "up" ? b.CreateICmpSGE(source, bound)
                                  : b.CreateICmpSLE(source, bound);
    Value *value = call.getArgOperand(1);
    Value *result = b.CreateBitCast(
        b.emit(Op::Shuffle, {call.getArgOperand(0), value,
                             b.CreateSelect(inRange, source, lane)}),
        value->getType());
    if (!call.getType()->isStructTy())
      return result;
    return b.CreateInsertValue(
        b.CreateInsertValue(PoisonValue::get(call.getType()), result, 0),
        inRange, 1);
  };
}

Rewrite vote(StringRef name) {
  if (!name.consume_back(".sync"))
    return {};
  return [kind = name.str()](Builder &b, CallInst &call) -> Value * {
    const auto ballot = [&](Value *flag) {
      return b.emit(Op::Ballot, {call.getArgOperand(0), flag});
    };
    Value *flag = call.getArgOperand(1);
    if (kind == "all")
      return b.CreateIsNull(ballot(b.CreateNot(flag)));
    Value *yes = ballot(flag);
    if (kind == "ballot")
      return b.CreateTrunc(yes, call.getType());
    if (kind == "any")
      return b.CreateIsNotNull(yes);
    Value *no = ballot(b.CreateNot(flag));
    return b.CreateOr(b.CreateIsNull(yes), b.CreateIsNull(no));
  };
}

Rewrite reduction(StringRef name) {
  using enum simt::Reduction;
  const auto kind = StringSwitch<std::optional<simt::Reduction>>(name)
                        .Case("add", Add)
                        .Case("and", And)
                        .Case("or", Or)
                        .Case("xor", Xor)
                        .Case("min", Min)
                        .Case("max", Max)
                        .Case("umin", UMin)
                        .Case("umax", UMax)
                        .Default(std::nullopt);
  if (!kind)
    return {};
  return [code = static_cast<uint32_t>(*kind)](Builder &b, CallInst &call) {
    return b.emit(Op::Reduce, {call.getArgOperand(1), call.getArgOperand(0),
                               b.getInt32(code)});
  };
}

Rewrite activeMask() {
  return [site = 0U](Builder &b, CallInst &) mutable {
    return b.CreateTrunc(b.emit(Op::Converge, {b.getInt32(++site)}),
                         b.getInt32Ty());
  };
}

Rewrite rewriteOf(StringRef name) {
  if (name.consume_front("read.ptx.sreg."))
    return specialRegister(name);
  if (name.consume_front("barrier.cta."))
    return barrier(name);
  if (name.consume_front("shfl.sync."))
    return shuffle(name);
  if (name.consume_front("vote."))
    return vote(name);
  if (name.consume_front("redux.sync."))
    return reduction(name);
  if (name == "activemask")
    return activeMask();
  if (name == "bar.warp.sync")
    return [](Builder &b, CallInst &call) {
      return b.emit(Op::Ballot, {call.getArgOperand(0), b.getInt32(0)});
    };
  if (name.starts_with("membar."))
    return [](Builder &b, CallInst &) {
      return b.CreateFence(AtomicOrdering::SequentiallyConsistent);
    };
  if (name == "nanosleep" || name == "exit")
    return [op = name == "exit" ? Op::Exit : Op::Spin](Builder &b, CallInst &) {
      return b.emit(op);
    };
  if (name == "rcp.approx.ftz.f") // MLIR divides f16 with it.
    return [](Builder &b, CallInst &call) {
      return b.CreateFDiv(ConstantFP::get(call.getType(), 1.0),
                          call.getArgOperand(0));
    };
  return {};
}

} // namespace

bool translateIntrinsic(Function &intrinsic) {
  StringRef name = intrinsic.getName();
  if (!intrinsic.isTargetIntrinsic() || !name.consume_front("llvm.nvvm."))
    return false;
  const Rewrite rewrite = rewriteOf(name);
  if (rewrite)
    simt::replaceCalls(intrinsic, rewrite);
  return static_cast<bool>(rewrite);
}

} // namespace gantry::cpu::nvvm
