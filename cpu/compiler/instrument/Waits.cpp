// Finds where a function's threads wait: at barriers, in warp operations, and
// in loops that can only be waiting.

#include "cpu/abi/PtxFiberCalls.h"
#include "cpu/compiler/instrument/Emitter.h"
#include "cpu/compiler/simt/Polls.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace gantry::cpu::check {
namespace {

using simt::Builder;
using simt::Op;

bool calls(const Instruction &instruction, StringRef name) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  const Function *callee = call ? call->getCalledFunction() : nullptr;
  return callee && callee->getName() == name;
}

bool isAnyOf(const Instruction &instruction, std::initializer_list<Op> ops) {
  return any_of(
      ops, [&](Op op) { return calls(instruction, simt::infoOf(op).name); });
}

Site::Kind kindOf(const Emitter &emitter, const Instruction &instruction) {
  using ptx::FiberCall;
  const auto isCallOf = [&](std::initializer_list<FiberCall> callees) {
    return any_of(callees, [&](FiberCall callee) {
      return calls(instruction, infoOf(callee).name);
    });
  };
  // A front end marks a barrier that threads may reach in different places.
  if (isAnyOf(instruction, {Op::Barrier}) &&
      !instruction.hasMetadata(LLVMContext::MD_nosanitize))
    return Site::BlockBarrier;
  if (simt::isMarked(instruction, simt::kIsAsynchronous))
    return Site::Wgmma;
  if (simt::isMarked(instruction, simt::kNeedsWholeWarp))
    return Site::WholeWarp;
  if (isCallOf({FiberCall::StartCopy}))
    return Site::AsyncCopy;
  if (isCallOf({FiberCall::CopyToShared, FiberCall::LoadTensor,
                FiberCall::StoreAsync}))
    return Site::BulkLoad;
  if (isCallOf({FiberCall::CopyToGlobal, FiberCall::StoreTensor}))
    return Site::BulkStore;
  return emitter.isShuffle(instruction) ? Site::Shuffle : Site::Plain;
}

/// A test of an mbarrier may fail on a GPU, so it orders nothing if its answer
/// is not used.
bool isIgnoredTest(const Instruction &instruction) {
  return calls(instruction, infoOf(ptx::FiberCall::Wait).name) &&
         all_of(instruction.users(), [](const User *user) {
           return isa<ICmpInst>(user) && user->use_empty();
         });
}

void markBarriers(Emitter &emitter) {
  for (Instruction &instruction : instructions(emitter.function)) {
    if (!isAnyOf(instruction, {Op::Barrier, Op::NamedBarrier, Op::Shuffle,
                               Op::Ballot, Op::Reduce, Op::Collective}) &&
        !calls(instruction, "free") && !simt::isFiberCall(instruction))
      continue;
    const uint32_t site =
        emitter.addSite(instruction, kindOf(emitter, instruction));
    const bool isRelaxed = simt::isMarked(instruction, simt::kIsRelaxed);
    emitter.moduleInfo.sites[site].isRelaxed =
        isRelaxed || isIgnoredTest(instruction);
    emitter.moduleInfo.hasAcquires |=
        isRelaxed && simt::isFiberCall(instruction);
    Builder b(&instruction);
    b.CreateStore(b.getInt32(site), emitter.threadRecord);
  }
}

/// Whether all that the loop carries from one turn to the next is in its
/// header's phis and in what it accesses atomically, or with `mayStore`, in
/// what it accesses at all.
bool onlyWaits(const Loop &loop, bool mayStore) {
  if (!loop.isInnermost() || any_of(loop.getHeader()->phis(), [](auto &phi) {
        return !phi.getType()->isPointerTy() &&
               (phi.getType()->isAggregateType() ||
                phi.getType()->isVectorTy() ||
                phi.getType()->getPrimitiveSizeInBits() > 64);
      }))
    return false;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      const std::optional<Access> access = accessOf(instruction);
      const bool isHarmless =
          access ? mayStore || *access != Access::Write
                 : !instruction.mayReadOrWriteMemory() ||
                       isa<FenceInst>(instruction) ||
                       isAnyOf(instruction, {Op::Spin, Op::Yield});
      if (!isHarmless && !instruction.hasMetadata(kIsTracing))
        return false;
    }
  return true;
}

/// Returns the loop's first observing access, or null.
Instruction *pollOf(const Loop &loop) {
  for (Instruction *poll : simt::findPolls(loop.getBlocks()))
    if (accessOf(*poll))
      return poll;
  return nullptr;
}

void markPollIterations(Emitter &emitter, const Loop &loop,
                        const Instruction &poll) {
  BasicBlock *header = loop.getHeader();
  Builder b(&*header->getFirstInsertionPt());
  Value *hash = b.getInt64(0);
  for (PHINode &phi : header->phis()) {
    Type *type = phi.getType();
    Value *bits =
        type->isPointerTy()
            ? b.CreatePtrToInt(&phi, b.getInt64Ty())
            : b.CreateBitCast(&phi, b.getIntNTy(type->getScalarSizeInBits()));
    hash = b.CreateMul(
        b.CreateAdd(hash, b.CreateZExt(b.CreateFreeze(bits), b.getInt64Ty())),
        b.getInt64(0xff51afd7ed558ccd));
  }
  PHINode *isFirst = PHINode::Create(b.getInt32Ty(), 2, "", header->begin());
  for (BasicBlock *from : predecessors(header))
    isFirst->addIncoming(b.getInt32(!loop.contains(from)), from);
  emitter.emit(b, Call::PollIteration,
               {b.getInt32(emitter.addSite(poll)), isFirst, hash});
}

} // namespace

void markWaits(Emitter &emitter) {
  const LoopInfo loops((DominatorTree(emitter.function)));
  for (const Loop *loop : loops.getLoopsInPreorder()) {
    const Instruction *poll = pollOf(*loop);
    if (poll && onlyWaits(*loop, /*mayStore=*/false))
      markPollIterations(emitter, *loop, *poll);
    // A loop that polls with plain loads lets its writer run, and race with it.
    if (!poll && loop->getHeader()->phis().empty() &&
        onlyWaits(*loop, /*mayStore=*/true))
      Builder(&loop->getHeader()->front()).emit(Op::Spin);
  }
  markBarriers(emitter);
}

} // namespace gantry::cpu::check
