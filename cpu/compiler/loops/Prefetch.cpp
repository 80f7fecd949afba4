// Prefetches the rows that a later block will access. The accesses of a block
// with several rows are short runs far apart, which the processor's own
// prefetcher cannot follow.

#include "cpu/compiler/loops/Passes.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace gantry::cpu::loops {
namespace {

constexpr int64_t kLineBytes = 64;
/// A kernel with more rows than this would only crowd the cache.
constexpr size_t kMostRows = 16;
constexpr unsigned kMostDepth = 16, kBlocksAhead = 2;

/// Computes a value again for a later block in x. What it cannot compute
/// again, such as a loaded index, it takes to be the same there.
Value *inLaterBlock(simt::Builder &b, Value *value,
                    DenseMap<Value *, Value *> &known, unsigned depth) {
  if (Value *found = known.lookup(value))
    return found;
  auto *made = dyn_cast<Instruction>(value);
  if (!made || depth == 0 || isa<PHINode>(made) ||
      made->mayReadOrWriteMemory() || !isSafeToSpeculativelyExecute(made))
    return value;
  SmallVector<Value *> operands;
  for (Value *operand : made->operands())
    operands.push_back(inLaterBlock(b, operand, known, depth - 1));
  if (equal(operands, made->operand_values()))
    return known[value] = value;
  Instruction *again = made->clone();
  for (auto [use, operand] : zip(again->operands(), operands))
    use.set(operand);
  again->dropPoisonGeneratingAnnotations();
  return known[value] = b.Insert(again);
}

/// Returns the accesses of whole vectors in global memory, outside any loop.
/// Of those that nearly coincide, it returns only the first.
SmallVector<Instruction *> findRows(Function &gang) {
  const LoopInfo loops((DominatorTree(gang)));
  SmallVector<Instruction *> rows;
  SmallVector<std::pair<const Value *, int64_t>> places;
  for (Instruction &access : instructions(gang)) {
    const Value *address = getLoadStorePointerOperand(&access);
    if (!address || !getLoadStoreType(&access)->isVectorTy() ||
        loops.getLoopFor(access.getParent()) || isLocal(address) ||
        isa<AllocaInst>(getUnderlyingObject(address)))
      continue;
    int64_t offset = 0;
    const Value *base =
        GetPointerBaseWithConstantOffset(address, offset, gang.getDataLayout());
    if (none_of(places, [&](const auto &place) {
          return place.first == base &&
                 std::abs(place.second - offset) < kLineBytes;
        }))
      rows.push_back(&access);
    places.emplace_back(base, offset);
  }
  return rows;
}

} // namespace

void prefetchRows(Function &gang) {
  const SmallVector<Instruction *> rows = findRows(gang);
  if (rows.size() > kMostRows)
    return;
  for (Instruction *access : rows) {
    simt::Builder b(access);
    Value *block = gang.getArg(BlockId);
    DenseMap<Value *, Value *> known = {
        {block, b.CreateAdd(block, b.getInt32(kBlocksAhead))}};
    Value *own = getLoadStorePointerOperand(access);
    Value *next = inLaterBlock(b, own, known, kMostDepth);
    const int64_t bytes =
        gang.getDataLayout().getTypeStoreSize(getLoadStoreType(access));
    for (int64_t at = 0; next != own && at < bytes; at += kLineBytes)
      b.CreateIntrinsic(Intrinsic::prefetch, next->getType(),
                        {b.CreatePtrAdd(next, b.getInt64(at)),
                         /*writes=*/b.getInt32(0),
                         /*locality=*/b.getInt32(2),
                         /*isData=*/b.getInt32(1)});
  }
}

} // namespace gantry::cpu::loops
