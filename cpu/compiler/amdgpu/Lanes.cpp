// Rewrites the cross-lane intrinsics, which move values between the lanes of a
// wave, as SIMT operations.

#include "cpu/compiler/amdgpu/Passes.h"

#include <bit>

using namespace llvm;

namespace gantry::cpu::amdgpu {
namespace {

using simt::Builder;
using simt::Op;

/// Returns `value` as lane `source` has it, by shuffling it a word at a time.
/// If that lane is inactive, the caller gets its own value.
Value *fetch(Builder &b, Value *active, Value *value, Value *source) {
  Type *type = value->getType();
  const unsigned bits =
      type->isPointerTy() ? 64 : type->getPrimitiveSizeInBits().getFixedValue();
  if (bits == 0)
    refuse(*b.GetInsertPoint(), "a lane operation on an aggregate");
  Type *wide = b.getIntNTy(alignTo(bits, 32));
  Value *whole =
      b.CreateZExt(b.CreateBitOrPointerCast(value, b.getIntNTy(bits)), wide);
  Value *result = Constant::getNullValue(wide);
  for (unsigned shift = 0; shift < bits; shift += 32) {
    Value *word = b.emit(
        Op::Shuffle,
        {active, b.CreateTrunc(b.CreateLShr(whole, shift), b.getInt32Ty()),
         source});
    result = b.CreateOr(b.CreateShl(b.CreateZExt(word, wide), shift), result);
  }
  return b.CreateBitOrPointerCast(b.CreateTrunc(result, b.getIntNTy(bits)),
                                  type);
}

Value *hasLane(Builder &b, Value *mask, Value *lane) {
  return b.CreateTrunc(b.CreateLShr(b.CreateZExt(mask, b.getInt64Ty()),
                                    b.CreateZExt(lane, b.getInt64Ty())),
                       b.getInt1Ty());
}

Value *fetchOr(Builder &b, Value *active, Value *value, Value *source,
               Value *ifInactive) {
  return b.CreateSelect(hasLane(b, active, source),
                        fetch(b, active, value, source), ifInactive);
}

/// Builds a constant table with an entry for each lane, and emits a load of the
/// running lane's entry.
Value *lookUpLane(Builder &b, function_ref<uint8_t(int lane)> entryOf) {
  uint8_t entries[simt::kMaxWarpSize];
  for (unsigned lane = 0; lane < simt::kMaxWarpSize; ++lane)
    entries[lane] = entryOf(lane);
  Constant *table = ConstantDataArray::get(b.getContext(), entries);
  auto *global =
      new GlobalVariable(*b.GetInsertBlock()->getModule(), table->getType(),
                         true, GlobalValue::PrivateLinkage, table, "lanes");
  return b.CreateZExt(
      b.CreateLoad(b.getInt8Ty(), b.CreatePtrAdd(global, b.id(simt::Lane))),
      b.getInt32Ty());
}

int inQuad(unsigned pattern, int lane) {
  return (lane & ~3) | (pattern >> 2 * (lane & 3) & 3);
}

/// Returns the lane that `lane` reads under a DPP (data-parallel primitives)
/// control. The result is negative if it reads none, and empty if the control
/// does not exist. A row is 16 lanes.
std::optional<int> dppSource(unsigned control, int lane) {
  const int row = lane & ~15, column = lane & 15, n = control & 15;
  if (control < 0x100)
    return inQuad(control, lane);
  switch (control & ~15) {
  case 0x100: // row_shl
    return column + n < 16 ? lane + n : -1;
  case 0x110: // row_shr
    return column >= n ? lane - n : -1;
  case 0x120: // row_ror
    return row | ((column - n) & 15);
  case 0x150: // row_share
    return row | n;
  case 0x160: // row_xmask
    return lane ^ n;
  default:
    break;
  }
  switch (control) {
  case 0x130: // wave_shl
    return lane < 63 ? lane + 1 : -1;
  case 0x134: // wave_rol
    return (lane + 1) & 63;
  case 0x138: // wave_shr
    return lane - 1;
  case 0x13c: // wave_ror
    return (lane - 1) & 63;
  case 0x140: // row_mirror
    return lane ^ 15;
  case 0x141: // row_half_mirror
    return lane ^ 7;
  case 0x142: // row_bcast15
    return row - 1;
  case 0x143: // row_bcast31
    return lane >= 32 ? 31 : -1;
  default:
    return std::nullopt;
  }
}

Value *dpp(Builder &b, CallInst &call, Value *active) {
  constexpr uint8_t noSource = 64, masked = 128;
  // mov.dpp lacks the first argument, which is what a lane keeps.
  const unsigned first = call.arg_size() - 5;
  Value *zero = Constant::getNullValue(call.getType());
  Value *old = first == 0 ? zero : call.getArgOperand(0);
  const unsigned control = immediate(call, first + 1);
  if (!dppSource(control, 0))
    refuse(call, "the DPP control " + Twine(control));
  Value *entry = lookUpLane(b, [&](int lane) -> uint8_t {
    if (!(immediate(call, first + 2) >> lane / 16 & 1) ||
        !(immediate(call, first + 3) >> lane / 4 % 4 & 1))
      return masked;
    const int source = dppSource(control, lane).value_or(-1);
    return source < 0 ? noSource : source;
  });
  Value *missing = immediate(call, first + 4) ? zero : old;
  Value *moved = fetchOr(b, active, call.getArgOperand(first),
                         b.CreateAnd(entry, 63), missing);
  return b.CreateSelect(
      b.CreateICmpEQ(entry, b.getInt32(masked)), old,
      b.CreateSelect(b.CreateICmpEQ(entry, b.getInt32(noSource)), missing,
                     moved));
}

Value *swizzle(Builder &b, CallInst &call, Value *active) {
  const unsigned pattern = immediate(call, 1);
  if (pattern >= 0xc000)
    refuse(call, "a ds.swizzle in rotate or FFT mode");
  Value *source = lookUpLane(b, [&](int lane) -> uint8_t {
    return pattern & 0x8000
               ? inQuad(pattern, lane)
               : (lane & 32) |
                     ((((lane & pattern) | pattern >> 5) ^ pattern >> 10) & 31);
  });
  return fetchOr(b, active, call.getArgOperand(0), source, b.getInt32(0));
}

/// Each lane picks a column with four bits of a selector, in its own row or in
/// the other of a pair.
Value *permuteRows(Builder &b, CallInst &call, Value *active) {
  Value *lane = b.id(simt::Lane);
  Value *selector =
      b.CreateSelect(b.CreateIsNull(b.CreateAnd(lane, 8)),
                     call.getArgOperand(2), call.getArgOperand(3));
  Value *column = b.CreateAnd(
      b.CreateLShr(selector, b.CreateShl(b.CreateAnd(lane, 7), 2)), 15);
  Value *row = b.CreateXor(
      b.CreateAnd(lane, 48),
      call.getIntrinsicID() == Intrinsic::amdgcn_permlanex16 ? 16 : 0);
  return fetchOr(b, active, call.getArgOperand(1), b.CreateOr(row, column),
                 immediate(call, 5) ? Constant::getNullValue(call.getType())
                                    : call.getArgOperand(0));
}

/// ds.permute: each lane's operands are a lane and a value, which it sends
/// there. The highest sender wins, and a lane that is sent nothing gets zero.
void sendToLanes(const void *waveSize, uint32_t *words, simt::LaneMask lanes) {
  const unsigned width = *static_cast<const unsigned *>(waveSize);
  uint32_t received[simt::kMaxWarpSize] = {};
  for (unsigned lane = 0; lane < width; ++lane)
    if (lanes >> lane & 1)
      received[words[lane]] = words[width + lane];
  std::copy_n(received, width, words);
}

Value *send(Builder &b, Value *active, Value *value, Value *target,
            unsigned waveSize) {
  return b.collective(active, sendToLanes, b.hostConstant(waveSize),
                      {target, value}, 1)[0];
}

Value *ballot(Builder &b, CallInst &call, Value *active) {
  Value *flag = call.getArgOperand(0);
  if (call.arg_size() == 3) // icmp and fcmp.
    flag = b.CreateCmp(static_cast<CmpInst::Predicate>(immediate(call, 2)),
                       flag, call.getArgOperand(1));
  return b.CreateZExtOrTrunc(b.emit(Op::Ballot, {active, flag}),
                             call.getType());
}

Value *readRegister(Builder &b, CallInst &call, Value *active) {
  const auto *names =
      cast<MDNode>(cast<MetadataAsValue>(call.getArgOperand(0))->getMetadata());
  const StringRef name = cast<MDString>(names->getOperand(0))->getString();
  if (name != "exec" && name != "exec_lo" && name != "exec_hi")
    refuse(call, "a read of the register " + name);
  return b.CreateZExtOrTrunc(b.CreateLShr(active, name == "exec_hi" ? 32 : 0),
                             call.getType());
}

LaneRewrite reduce(simt::Reduction kind) {
  return [=](Builder &b, CallInst &call, Value *active) {
    if (!call.getType()->isIntegerTy(32))
      refuse(call, "a wave.reduce that is not of i32");
    return b.emit(Op::Reduce, {active, call.getArgOperand(0),
                               b.getInt32(static_cast<uint32_t>(kind))});
  };
}

} // namespace

LaneRewrite laneRewrite(Intrinsic::ID id, const Chip &chip) {
  using namespace Intrinsic;
  using enum simt::Reduction;
  const unsigned lastLane = chip.waveSize() - 1;
  switch (id) {
  case amdgcn_readfirstlane:
    return [](Builder &b, CallInst &call, Value *active) {
      Value *first = b.CreateBinaryIntrinsic(cttz, active, b.getTrue());
      return fetch(b, active, call.getArgOperand(0),
                   b.CreateTrunc(first, b.getInt32Ty()));
    };
  case amdgcn_readlane:
  case amdgcn_wave_shuffle:
    return [=](Builder &b, CallInst &call, Value *active) {
      return fetch(b, active, call.getArgOperand(0),
                   b.CreateAnd(call.getArgOperand(1), lastLane));
    };
  case amdgcn_writelane:
    return [=](Builder &b, CallInst &call, Value *) {
      return b.CreateSelect(
          b.CreateICmpEQ(b.id(simt::Lane),
                         b.CreateAnd(call.getArgOperand(1), lastLane)),
          call.getArgOperand(0), call.getArgOperand(2));
    };
  case amdgcn_ds_bpermute:
  case amdgcn_ds_permute:
    return [=](Builder &b, CallInst &call, Value *active) {
      Value *lane =
          b.CreateAnd(b.CreateLShr(call.getArgOperand(0), 2), lastLane);
      return id == amdgcn_ds_permute
                 ? send(b, active, call.getArgOperand(1), lane, lastLane + 1)
                 : fetchOr(b, active, call.getArgOperand(1), lane,
                           b.getInt32(0));
    };
  case amdgcn_ds_swizzle:
    return swizzle;
  case amdgcn_mov_dpp:
  case amdgcn_update_dpp:
    return dpp;
  case amdgcn_permlane16:
  case amdgcn_permlanex16:
    return permuteRows;
  case amdgcn_permlane64: // It does nothing in a wave of 32.
    return [=](Builder &b, CallInst &call, Value *active) {
      return fetch(b, active, call.getArgOperand(0),
                   b.CreateXor(b.id(simt::Lane), 32 & lastLane));
    };
  case amdgcn_ballot:
  case amdgcn_fcmp:
  case amdgcn_icmp:
    return ballot;
  case amdgcn_inverse_ballot:
    return [](Builder &b, CallInst &call, Value *) {
      return hasLane(b, call.getArgOperand(0), b.id(simt::Lane));
    };
  case amdgcn_wave_barrier:
    return [](Builder &b, CallInst &, Value *active) {
      return b.emit(Op::Ballot, {active, b.getInt32(0)});
    };
  case read_register:
    return readRegister;
  case amdgcn_wave_reduce_add:
    return reduce(Add);
  case amdgcn_wave_reduce_and:
    return reduce(And);
  case amdgcn_wave_reduce_or:
    return reduce(Or);
  case amdgcn_wave_reduce_xor:
    return reduce(Xor);
  case amdgcn_wave_reduce_min:
    return reduce(Min);
  case amdgcn_wave_reduce_max:
    return reduce(Max);
  case amdgcn_wave_reduce_umin:
    return reduce(UMin);
  case amdgcn_wave_reduce_umax:
    return reduce(UMax);
  default:
    return {};
  }
}

} // namespace gantry::cpu::amdgpu
