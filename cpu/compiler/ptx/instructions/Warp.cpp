// Translates special registers, barriers, and the exchanges between a warp's
// lanes.

#include "cpu/abi/NvidiaChips.h"
#include "cpu/abi/PtxFunctions.h"
#include "cpu/compiler/ptx/Operation.h"

#include "llvm/ADT/StringSwitch.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;
using simt::Op;

Value *laneMask(Builder &b, StringRef relation) {
  Value *own = b.CreateShl(b.getInt32(1), b.id(simt::Lane));
  Value *below = b.CreateSub(own, b.getInt32(1));
  if (relation == "eq")
    return own;
  if (relation == "lt" || relation == "ge")
    return relation == "lt" ? below : b.CreateNot(below);
  Value *upTo = b.CreateOr(below, own);
  if (relation == "le")
    return upTo;
  return relation == "gt" ? b.CreateNot(upTo) : nullptr;
}

/// A clock, or its upper half.
Value *timeOf(Operation &op, StringRef name) {
  Builder &b = op.b;
  Value *time = nullptr;
  if (is_contained({"%clock", "%clock_hi", "%clock64"}, name))
    time = b.CreateIntrinsic(Intrinsic::readcyclecounter, {});
  else if (is_contained({"%globaltimer", "%globaltimer_lo", "%globaltimer_hi"},
                        name))
    time = op.callHost("ptx.globaltimer", reinterpret_cast<void *>(nanoseconds),
                       b.getInt64Ty(), {});
  return name.ends_with("_hi") && time ? b.CreateLShr(time, 32) : time;
}

void barrier(Operation &op) {
  Builder &b = op.b;
  if (op.has("cluster"))
    return clusterBarrier(op);
  op.has("cta");
  const bool isAligned = op.has("aligned");
  if (op.has("warp") && op.has("sync"))
    return static_cast<void>(
        b.emit(Op::Ballot, {op.read(0, kB32), b.getInt32(0)}));

  const std::string_view kind = op.requireOneOf({"sync", "arrive", "red"});
  const size_t reduces = kind == "red";
  const std::string_view how =
      reduces ? op.requireOneOf({"popc", "and", "or"}) : "";
  const bool hasCount = op.operandCount() > 1 + 2 * reduces || kind == "arrive";
  Value *id = op.read(reduces, kB32);
  Value *flag = reduces ? op.read(2 + hasCount, kPred) : b.getFalse();
  if (how == "and")
    flag = b.CreateNot(flag);
  // Which barrier it is makes no difference when all must come to the same one.
  Value *count =
      hasCount ? b.emit(Op::NamedBarrier, {id, op.read(reduces + 1, kB32), flag,
                                           b.getInt32(kind != "arrive")})
               : b.emit(Op::Barrier, {flag});
  if (op.name == "barrier" && !isAligned) // Threads may be at different ones.
    cast<Instruction>(count)->setNoSanitizeMetadata();
  if (!reduces)
    return;
  if ((op.type() == kPred) == (how == "popc"))
    fail(".popc gives a .u32, and the others a .pred");
  if (how != "popc")
    count = how == "and" ? b.CreateIsNull(count) : b.CreateIsNotNull(count);
  op.write(count);
}

Value *activeLanes(Operation &op) {
  Value *site = op.b.getInt32(++op.body.unit.convergenceSites);
  return op.b.CreateTrunc(op.b.emit(Op::Converge, {site}), op.b.getInt32Ty());
}

/// The forms from before .sync have no mask, and take the lanes that are there.
Value *membersOf(Operation &op, size_t index) {
  return op.has("sync") ? op.read(index, kB32) : activeLanes(op);
}

Value *ballot(Builder &b, Value *members, Value *flag) {
  return b.CreateTrunc(b.emit(Op::Ballot, {members, flag}), b.getInt32Ty());
}

/// The lane arithmetic is that of shfl.sync in the PTX manual. Its third source
/// packs a clamp in bits 0 to 4, and in bits 8 to 12 a mask of the lane bits
/// that select a segment.
void shuffle(Operation &op) {
  Builder &b = op.b;
  const std::string_view mode = op.requireOneOf({"up", "down", "bfly", "idx"});
  Value *lane = b.id(simt::Lane);
  Value *operand = b.CreateAnd(op.read(2), 31), *packed = op.read(3);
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
  op.writePair(b.emit(Op::Shuffle, {membersOf(op, 4), op.read(1),
                                    b.CreateSelect(inRange, source, lane)}),
               inRange);
}

void vote(Operation &op) {
  Builder &b = op.b;
  const std::string_view kind = op.type() == kPred
                                    ? op.requireOneOf({"all", "any", "uni"})
                                    : op.requireOneOf({"ballot"});
  Value *members = membersOf(op, 2), *flag = op.read(1, kPred);
  const auto nobody = [&](Value *claim) {
    return b.CreateIsNull(ballot(b, members, claim));
  };
  if (kind == "ballot")
    op.write(ballot(b, members, flag));
  else if (kind == "any")
    op.write(b.CreateNot(nobody(flag)));
  else if (Value *all = nobody(b.CreateNot(flag)); kind == "all")
    op.write(all);
  else
    op.write(b.CreateOr(all, nobody(flag)));
}

void reduce(Operation &op) {
  using enum simt::Reduction;
  op.requireOneOf({"sync"});
  const bool isSigned = op.type().isSigned();
  const simt::Reduction kind =
      StringSwitch<simt::Reduction>(
          op.requireOneOf({"add", "and", "or", "xor", "min", "max"}))
          .Case("and", And)
          .Case("or", Or)
          .Case("xor", Xor)
          .Case("min", isSigned ? Min : UMin)
          .Case("max", isSigned ? Max : UMax)
          .Default(Add);
  op.write(op.b.emit(Op::Reduce, {op.read(2, kB32), op.read(1),
                                  op.b.getInt32(static_cast<uint32_t>(kind))}));
}

/// Reduces integers that are in the same order as the floats. A NaN gets the
/// integer that always wins, or that never does.
void reduceFloats(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"sync"});
  const bool isMax = op.requireOneOf({"min", "max"}) == "max";
  const auto flipIf = [&](Value *isNegative, Value *bits) {
    return b.CreateXor(bits, b.CreateSelect(isNegative, b.getInt32(UINT32_MAX),
                                            b.getInt32(1U << 31)));
  };
  const auto isNan = [&](Value *bits) {
    return b.CreateICmpUGT(b.CreateAnd(bits, INT32_MAX),
                           b.getInt32(0x7f800000));
  };
  Value *bits =
      b.CreateAnd(op.read(1, kB32), op.has("abs") ? INT32_MAX : UINT32_MAX);
  Value *key = b.CreateSelect(
      isNan(bits), b.getInt32(isMax == op.has("NaN") ? UINT32_MAX : 0),
      flipIf(b.CreateIsNeg(bits), bits));
  const auto kind = isMax ? simt::Reduction::UMax : simt::Reduction::UMin;
  key = b.emit(Op::Reduce, {op.read(2, kB32), key,
                            b.getInt32(static_cast<uint32_t>(kind))});
  bits = flipIf(b.CreateIsNotNeg(key), key);
  op.write(b.CreateSelect(isNan(bits), b.getInt32(INT32_MAX), bits));
}

void match(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"sync"});
  Value *members = op.read(2, kB32);
  const SmallVector<Value *> found =
      b.collective(members, matchLanes, nullptr,
                   b.CreateZExt(op.read(1), b.getInt64Ty()), 2);
  if (op.requireOneOf({"any", "all"}) == "any")
    return op.write(found[0]);
  Value *agree = b.CreateICmpEQ(found[0], found[1]);
  op.writePair(b.CreateSelect(agree, found[0], b.getInt32(0)), agree);
}

void elect(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"sync"});
  Value *leader = b.CreateBinaryIntrinsic(
      Intrinsic::cttz, ballot(b, op.read(1, kB32), b.getTrue()), b.getFalse());
  op.writePair(leader, b.CreateICmpEQ(leader, b.id(simt::Lane)));
}

constexpr Row kWarpRows[] = {
    {"activemask", "b32", [](Operation &op) { op.write(activeLanes(op)); }},
    {"bar", nullptr, barrier},
    {"barrier", nullptr, barrier},
    {"elect", nullptr, elect},
    {"match", "b32 b64", match},
    {"redux", "s32 u32 b32", reduce},
    {"redux", "f32", reduceFloats},
    {"shfl", "b32", shuffle},
    {"vote", "pred b32", vote}};

} // namespace

Rows warpInstructions() { return kWarpRows; }

Value *readSpecialRegister(Operation &op, StringRef name) {
  Builder &b = op.b;
  const auto [group, axisName] = name.split('.');
  const uint32_t first = StringSwitch<uint32_t>(group)
                             .Case("%tid", simt::ThreadId)
                             .Case("%ntid", simt::BlockSize)
                             .Case("%ctaid", simt::BlockId)
                             .Case("%nctaid", simt::GridSize)
                             .Default(simt::IdCount);
  const size_t axis = StringRef("xyz").find(axisName);
  if (first != simt::IdCount && axisName.size() == 1 && axis < 3)
    return b.id(first + axis);
  if (name == "%laneid" || name == "%warpid")
    return b.id(name == "%laneid" ? simt::Lane : simt::Warp);
  if (name == "%nwarpid")
    return b.getInt32(simt::kMaxThreadsPerBlock / kWarpSize);
  // To a kernel, all blocks run on the first multiprocessor.
  if (name == "%smid" || name == "%nsmid")
    return b.getInt32(name == "%smid" ? 0 : ownChip().multiprocessors);
  if (name.consume_front("%lanemask_"))
    return laneMask(b, name);
  if (Value *value = readLaunchRegister(op, name))
    return value;
  return timeOf(op, name);
}

} // namespace gantry::cpu::ptx
