// Translates moves, loads, stores, atomics, asynchronous copies and fences.

#include "cpu/abi/PtxFiberCalls.h"
#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

void moveVector(Operation &op, size_t count) {
  SmallVector<Value *> values;
  for (const Operand &source : op.elements(1, count))
    values.push_back(op.read(source, op.type()));
  for (auto [target, value] : zip_equal(op.elements(0, count), values))
    op.write(target, value);
}

void move(Operation &op) {
  if (const std::string_view width = op.oneOf({"v2", "v4"}); !width.empty())
    return moveVector(op, width[1] - '0');
  const auto partType = [&](const Operand &vector) {
    const size_t count = vector.parts.size();
    if (op.type().kind != DataType::Bits || !isPowerOf2_64(count) ||
        op.type().bits < 8 * count)
      fail("its type cannot be split into ", count, " parts");
    return op.type().withBits(op.type().bits / count);
  };
  const Operand &target = op.operand(0), &source = op.operand(1);
  Value *value = nullptr;
  if (source.kind == Operand::Vector) {
    SmallVector<Value *> parts;
    for (const Operand &part : source.parts)
      parts.push_back(op.read(part, partType(source)));
    value = op.pack(parts);
  } else {
    value = op.read(1);
  }
  if (target.kind != Operand::Vector)
    return op.write(value);
  for (auto [part, piece] :
       zip_equal(target.parts, op.unpack(value, op.llvmType(partType(target)))))
    op.write(part, piece);
}

/// Takes the hints about caches. True if one of them has an operand.
bool takeCacheHints(Operation &op) {
  const bool hasPolicy = op.has("L2::cache_hint");
  op.oneOf({"ca", "cg", "cs", "lu", "wb", "wt"});
  while (!op.take([](StringRef each) {
              return each.starts_with("L1::") || each.starts_with("L2::");
            }).empty()) {
  }
  return hasPolicy;
}

/// Only the checks tell scopes apart. The names are those of LLVM's NVPTX
/// target.
SyncScope::ID takeScope(Operation &op) {
  const std::string_view scope = op.oneOf({"cta", "cluster", "gpu", "sys"});
  if (scope != "cta" && scope != "cluster")
    return SyncScope::System;
  return op.b.getContext().getOrInsertSyncScopeID(scope == "cta" ? "block"
                                                                 : "cluster");
}

AtomicOrdering takeOrdering(Operation &op, AtomicOrdering otherwise) {
  using enum AtomicOrdering;
  constexpr std::pair<std::string_view, AtomicOrdering> orderings[] = {
      {"weak", NotAtomic},
      {"relaxed", Monotonic},
      {"acquire", Acquire},
      {"release", Release},
      {"acq_rel", AcquireRelease}};
  for (const auto &[name, ordering] : orderings)
    if (op.has(name))
      return ordering;
  return otherwise;
}

/// The memory that an instruction touches, as `count` scalars. The threads of a
/// block can be vectorised best if each of them works on scalars.
struct Access {
  Access(Operation &op, size_t addressIndex, size_t operandCount)
      : b(op.b), space(op.space()), bytes(op.type().totalBits() / 8),
        start(op.address(op.operand(addressIndex), space)) {
    const std::string_view width = op.oneOf({"v2", "v4", "v8"});
    count = width.empty() ? 1 : width[1] - '0';
    if (takeCacheHints(op))
      op.operand(operandCount);
  }

  Value *pointer(size_t index) const {
    return index == 0 ? start
                      : b.CreatePtrAdd(start, b.getInt64(index * bytes));
  }

  /// A parameter is aligned only as it is declared.
  Align alignment(size_t index) const {
    return commonAlignment(Align(space == Space::Param ? 1 : count * bytes),
                           index * bytes);
  }

  Builder &b;
  Space space;
  size_t bytes, count;
  Value *start;
};

/// A scalar parameter is kept as an integer, and becomes a register only if it
/// is always accessed as one.
DataType storedType(Operation &op, const Access &access) {
  return access.space == Space::Param ? kB32.withBits(op.type().bits)
                                      : op.type();
}

/// PTX lets a vector tear, but a card moves up to 16 bytes at once, and CUB's
/// scans publish a flag together with its value that way. So a volatile or
/// atomic vector in memory that other host threads can reach becomes one atomic
/// integer. Returns whether it has.
bool joinIfStrong(Access &access, bool isVolatile, AtomicOrdering &ordering) {
  const bool isAtomic = ordering != AtomicOrdering::NotAtomic;
  if (!(isVolatile || isAtomic) || access.count == 1 ||
      access.count * access.bytes > 16 ||
      (access.space != Space::Global && access.space != Space::Generic))
    return false;
  access.bytes *= std::exchange(access.count, 1);
  ordering = isAtomic ? ordering : AtomicOrdering::Monotonic;
  return true;
}

void load(Operation &op) {
  Access access(op, 1, 2);
  const SyncScope::ID scope = takeScope(op);
  AtomicOrdering ordering = takeOrdering(op, AtomicOrdering::NotAtomic);
  const bool isVolatile = !op.oneOf({"volatile", "mmio", "cv"}).empty();
  const bool isReadOnly = op.has("nc");
  if (isReleaseOrStronger(ordering))
    fail("a load cannot release");
  const ArrayRef<Operand> targets = op.elements(0, access.count);
  Type *type = op.llvmType(storedType(op, access));
  const bool isJoined = joinIfStrong(access, isVolatile, ordering);
  SmallVector<Value *> values;
  for (size_t index = 0; index < access.count; ++index) {
    LoadInst *loaded = op.b.CreateAlignedLoad(
        isJoined ? op.b.getIntNTy(8 * access.bytes) : type,
        access.pointer(index), access.alignment(index), isVolatile);
    if (ordering != AtomicOrdering::NotAtomic)
      loaded->setAtomic(ordering, scope);
    if (isReadOnly && op.isChecked())
      loaded->setMetadata(simt::kIsReadOnly,
                          MDNode::get(op.b.getContext(), {}));
    values.push_back(loaded);
  }
  if (isJoined)
    values = op.unpack(values[0], type);
  for (const auto [target, value] : zip_equal(targets, values))
    op.write(target, value, op.type().isSigned());
}

void store(Operation &op) {
  if (op.has("async"))
    return storeAsync(op);
  Access access(op, 0, 2);
  const SyncScope::ID scope = takeScope(op);
  AtomicOrdering ordering = takeOrdering(op, AtomicOrdering::NotAtomic);
  const bool isVolatile = !op.oneOf({"volatile", "mmio"}).empty();
  if (isAcquireOrStronger(ordering))
    fail("a store cannot acquire");
  SmallVector<Value *> values;
  for (const Operand &source : op.elements(1, access.count))
    values.push_back(
        source.name == "_"
            ? nullptr
            : op.b.CreateBitCast(op.read(source, op.type()),
                                 op.llvmType(storedType(op, access))));
  if (!is_contained(values, nullptr) &&
      joinIfStrong(access, isVolatile, ordering))
    values = {op.pack(values)};
  for (const auto [index, value] : enumerate(values)) {
    if (!value)
      continue;
    StoreInst *stored = op.b.CreateAlignedStore(
        value, access.pointer(index), access.alignment(index), isVolatile);
    if (ordering != AtomicOrdering::NotAtomic)
      stored->setAtomic(ordering, scope);
  }
}

AtomicRMWInst::BinOp takeAtomicKind(Operation &op) {
  using enum AtomicRMWInst::BinOp;
  struct Kind {
    std::string_view name;
    AtomicRMWInst::BinOp onUnsigned, onSigned, onFloats = BAD_BINOP;
  };
  constexpr Kind kinds[] = {{"add", Add, Add, FAdd},
                            {"min", UMin, Min, FMin},
                            {"max", UMax, Max, FMax},
                            {"and", And, And},
                            {"or", Or, Or},
                            {"xor", Xor, Xor},
                            {"exch", Xchg, Xchg},
                            {"inc", UIncWrap, UIncWrap},
                            {"dec", UDecWrap, UDecWrap}};
  for (const Kind &kind : kinds) {
    const auto onIntegers =
        op.type().isSigned() ? kind.onSigned : kind.onUnsigned;
    const auto found = op.type().isFloat() ? kind.onFloats : onIntegers;
    if (found != BAD_BINOP && op.has(kind.name))
      return found;
  }
  fail("it has no operation that its type can have");
}

/// atom, and red, which has no destination.
void atomic(Operation &op) {
  Builder &b = op.b;
  const size_t first = op.name == "atom";
  const bool swaps = first && !op.type().isFloat() && op.has("cas");
  const Access access(op, first, first + 2 + swaps);
  const SyncScope::ID scope = takeScope(op);
  constexpr AtomicOrdering unnamed = AtomicOrdering::Unordered;
  const AtomicOrdering named = takeOrdering(op, unnamed);
  if (named == AtomicOrdering::NotAtomic || access.space == Space::Param)
    fail("it cannot be weak, or on a parameter");
  const AtomicOrdering ordering =
      named == unnamed ? AtomicOrdering::Monotonic : named;
  // A checked run takes an atomic that names no order for a volatile access.
  const auto finish = [&](auto *made) {
    made->setVolatile(named == unnamed && op.isChecked());
    return made;
  };
  if (swaps)
    return op.write(b.CreateExtractValue(
        finish(b.CreateAtomicCmpXchg(
            access.start, op.read(2), op.read(3), access.alignment(0), ordering,
            AtomicCmpXchgInst::getStrongestFailureOrdering(ordering), scope)),
        0));

  op.has("noftz");
  const AtomicRMWInst::BinOp kind = takeAtomicKind(op);
  Type *type = op.llvmType(op.type().lane());
  if (op.type().lanes > 1)
    type = FixedVectorType::get(type, op.type().lanes);
  SmallVector<Value *> values;
  for (const auto &[index, source] :
       enumerate(op.elements(first + 1, access.count)))
    values.push_back(finish(
        b.CreateAtomicRMW(kind, access.pointer(index),
                          b.CreateBitCast(op.read(source, op.type()), type),
                          access.alignment(index), ordering, scope)));
  if (first)
    for (auto [target, old] : zip_equal(op.elements(0, access.count), values))
      op.write(target, old);
}

/// Returns whether it is one of the operations on groups of copies.
bool groupCopies(Operation &op) {
  const std::string_view kind =
      op.oneOf({"commit_group", "wait_group", "wait_all"});
  Value *groupsLeft = kind == "wait_group" ? op.read(0, kB32) : nullptr;
  if (!kind.empty() && op.isChecked()) {
    if (!groupsLeft)
      op.call(FiberCall::CommitCopies, {});
    if (kind != "commit_group")
      op.call(FiberCall::WaitForCopies,
              {groupsLeft ? groupsLeft : op.b.getInt32(0)});
  }
  return !kind.empty();
}

/// Unless the run is checked, the copy is made at once and no wait is needed.
void copyAsync(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"async"});
  if (op.has("bulk"))
    return copyBulk(op, op.has("reduce"));
  if (op.has("mbarrier"))
    return arriveAfterCopies(op);
  if (groupCopies(op))
    return;
  const size_t given = op.operandCount() - takeCacheHints(op);
  const uint64_t bytes = op.operand(2).isLiteral() ? op.operand(2).value : 0;
  if (op.space() != Space::Shared || op.space() != Space::Global ||
      (bytes != 4 && bytes != 8 && bytes != 16) || given > 4)
    fail("it copies 4, 8 or 16 bytes, to .shared from .global");
  op.operand(op.operandCount() - 1);
  Value *target = op.address(op.operand(0), Space::Shared);
  Value *source = op.address(op.operand(1), Space::Global);
  Value *all = b.getInt32(bytes), *length = all;
  if (given == 4) {
    // How many bytes come from the source; or, as a predicate, that none do.
    const Symbol *symbol = op.body.find(op.operand(3).name);
    const auto *slot =
        dyn_cast_or_null<AllocaInst>(symbol ? symbol->value : nullptr);
    length =
        slot && slot->getAllocatedType()->isIntegerTy(1)
            ? b.CreateSelect(op.read(3, kPred), b.getInt32(0), all)
            : b.CreateBinaryIntrinsic(Intrinsic::umin, op.read(3, kB32), all);
  }
  if (op.isChecked()) {
    op.call(FiberCall::StartCopy, {target, source, all, length});
    return;
  }
  if (length != all)
    b.CreateMemSet(target, b.getInt8(0), all, Align(bytes));
  b.CreateMemCpy(target, Align(bytes), source, Align(bytes), length);
}

void fence(Operation &op) {
  const bool isForProxy = op.has("proxy");
  if (isForProxy) {
    const std::string_view proxy = op.requireOneOf(
        {"alias", "async", "async::generic", "tensormap::generic"});
    if (op.space() != Space::Global && proxy.starts_with("async"))
      op.note(check::Note::AsyncProxyFence);
    if (proxy == "tensormap::generic" && op.operandCount() != 0) {
      Value *map = op.address(op.operand(0), Space::Generic);
      op.call(FiberCall::AcquireTensorMap, {map});
      op.note(check::Note::TensorMapAcquire, map);
      op.operand(1); // The size of the map.
    } else if (proxy == "tensormap::generic") {
      op.note(check::Note::TensorMapRelease);
    }
  }
  // These only narrow what it orders.
  const bool isForMbarriers = op.has("mbarrier_init");
  op.oneOf({"sync_restrict::shared::cta", "sync_restrict::shared::cluster"});
  const SyncScope::ID scope = takeScope(op);
  const bool isTotal = !op.oneOf({"sc", "gl"}).empty() || op.name == "membar";
  const AtomicOrdering ordering =
      takeOrdering(op, isTotal ? AtomicOrdering::SequentiallyConsistent
                               : AtomicOrdering::AcquireRelease);
  if (!isStrongerThanMonotonic(ordering))
    fail("a fence must acquire or release");
  // Those two order nothing that another host thread could see. A checked run
  // needs the second, which makes a relaxed arrival release an mbarrier's init.
  if (!isForProxy && (!isForMbarriers || op.isChecked()))
    op.b.CreateFence(ordering, scope);
}

/// Accepts an instruction that only advises the caches.
void hint(Operation &op) {
  op.space();
  op.oneOf({"L1", "L2", "tensormap"});
  takeCacheHints(op);
  op.operand(std::max<size_t>(op.operandCount(), 1) - 1);
}

void createPolicy(Operation &op) {
  op.requireOneOf({"fractional", "range", "cvt"});
  hint(op);
  op.write(Constant::getNullValue(op.llvmType(op.type())));
}

constexpr const char *kStored =
    "b32 b64 u32 u64 f32 f64 s32 s64 b8 u8 s8 b16 u16 s16 b128";
constexpr const char *kAtomic =
    "u32 s32 b32 f32 u64 s64 b64 f64 b16 b128 f16 f16x2 bf16 bf16x2";

constexpr Row kMemoryRows[] = {
    {"applypriority", nullptr, hint},
    {"atom", kAtomic, atomic},
    {"cp", nullptr, copyAsync},
    {"createpolicy", "b64", createPolicy},
    {"discard", nullptr, hint},
    {"fence", nullptr, fence},
    {"ld", kStored, load},
    {"ldu", kStored, load},
    {"membar", nullptr, fence},
    {"mov", "b32 b64 u32 u64 f32 f64 s32 s64 pred b16 u16 s16 b128", move},
    {"prefetch", nullptr, hint},
    {"prefetchu", nullptr, hint},
    {"red", kAtomic, atomic},
    {"st", kStored, store}};

} // namespace

Rows memoryInstructions() { return kMemoryRows; }

} // namespace gantry::cpu::ptx
