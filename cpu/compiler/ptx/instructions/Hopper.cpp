// Translates what sm_90 (Hopper) adds to synchronisation and copying: clusters,
// mbarriers, and the bulk copies of the Tensor Memory Accelerator (TMA).

#include "cpu/abi/PtxFiberCalls.h"
#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;

constexpr const char *kSignal = "mbarrier::complete_tx::bytes";

/// Consumes the modifiers for memory order and scope, and returns whether the
/// order is relaxed. Only a checked run can tell that from the strongest.
bool takeOrderAndScope(Operation &op) {
  op.oneOf({"cta", "cluster"});
  return op.oneOf({"relaxed", "acquire", "release", "weak"}) == "relaxed";
}

Value *withOrder(Value *call, bool isRelaxed) {
  if (isRelaxed)
    simt::mark(*cast<CallInst>(call), simt::kIsRelaxed);
  return call;
}

Space takeSharedOrGeneric(Operation &op) {
  const Space space = op.space();
  if (space != Space::Shared && space != Space::Generic)
    fail("it takes only .shared and generic addresses");
  return space;
}

Value *mbarrierAt(Operation &op, size_t index) {
  return op.address(op.operand(index), takeSharedOrGeneric(op));
}

void arrive(Operation &op, bool drops, bool isRelaxed) {
  Builder &b = op.b;
  Value *mbarrier = mbarrierAt(op, 1);
  Value *count = b.getInt32(1), *bytes = b.getInt32(0);
  const bool stays = op.has("noComplete");
  if (op.has("expect_tx"))
    bytes = op.read(2, kB32);
  else if (stays || op.operandCount() > 2)
    count = op.read(2, kB32);
  const uint32_t flags =
      (drops ? Drops : Plain) | (stays ? MustNotComplete : Plain);
  op.write(withOrder(
      op.call(FiberCall::Arrive, {mbarrier, count, bytes, b.getInt32(flags)}),
      isRelaxed));
}

void wait(Operation &op, bool mayHaveLimit, bool isRelaxed) {
  Builder &b = op.b;
  Value *mbarrier = mbarrierAt(op, 1);
  const bool hasToken = !op.has("parity");
  Value *parity = hasToken ? b.CreateTrunc(b.CreateLShr(op.read(2, kB64), 32),
                                           b.getInt32Ty())
                           : op.read(2, kB32);
  if (mayHaveLimit && op.operandCount() > 3)
    op.read(3, kB32);
  Value *isOver =
      withOrder(op.call(FiberCall::Wait, {mbarrier, parity}), isRelaxed);
  if (hasToken)
    simt::mark(*cast<CallInst>(isOver), simt::kTakesPhase);
  op.write(b.CreateIsNotNull(isOver));
}

void mbarrier(Operation &op) {
  Builder &b = op.b;
  const bool isRelaxed = takeOrderAndScope(op);
  if (const std::string_view kind = op.oneOf({"arrive", "arrive_drop"});
      !kind.empty())
    return arrive(op, kind == "arrive_drop", isRelaxed);
  const std::string_view kind =
      op.requireOneOf({"init", "inval", "expect_tx", "complete_tx", "test_wait",
                       "try_wait", "pending_count"});
  if (kind.ends_with("_wait"))
    wait(op, kind == "try_wait", isRelaxed);
  else if (kind == "pending_count")
    op.write(b.CreateTrunc(op.read(1), b.getInt32Ty()));
  else if (kind == "inval")
    op.call(FiberCall::Invalidate, {mbarrierAt(op, 0)});
  else if (Value *number = op.read(1, kB32); kind == "complete_tx")
    op.call(FiberCall::Expect, {mbarrierAt(op, 0), b.CreateNeg(number)});
  else
    op.call(kind == "init" ? FiberCall::Init : FiberCall::Expect,
            {mbarrierAt(op, 0), number});
}

void mapAddress(Operation &op) {
  Value *own = op.pointer(op.operand(1), takeSharedOrGeneric(op));
  Value *mapped = op.call(FiberCall::MapAddress, {own, op.read(2, kB32)});
  op.write(op.b.CreateTrunc(op.body.toAddress(mapped), op.llvmType(op.type())));
}

void rankOf(Operation &op) {
  op.write(op.call(FiberCall::RankOf,
                   {op.pointer(op.operand(1), takeSharedOrGeneric(op))}));
}

void setMaxRegisters(Operation &op) {
  op.requireOneOf({"inc", "dec"});
  op.requireOneOf({"sync"});
  op.has("aligned");
  const Operand &count = op.operand(0);
  if (!count.isLiteral() || count.value < 24 || count.value > 256 ||
      count.value % 8 != 0)
    fail("the count must be a multiple of 8 from 24 to 256");
}

/// Puts values side by side in private memory.
Value *spill(Builder &b, Values values) {
  Type *type = values[0]->getType();
  Value *array = b.temporary(ArrayType::get(type, values.size()));
  for (const auto &[index, value] : enumerate(values))
    b.CreateStore(value, b.CreateConstGEP1_32(type, array, index));
  return array;
}

/// One cp.async.bulk or cp.reduce.async.bulk, of bytes or of a tensor.
class BulkCopy {
public:
  BulkCopy(Operation &op, bool reduces)
      : op(op), b(op.b), isTensor(op.has("tensor")) {
    if (reduces)
      takeReduction();
    if (!isTensor)
      return;
    rank = op.requireOneOf({"1d", "2d", "3d", "4d", "5d"})[0] - '0';
    op.has("tile");
  }

  void emit() {
    const Space to = op.space(), from = op.space();
    if (op.has("prefetch")) {
      op.requireOneOf({"L2"});
      op.operand(next = !isTensor);
      ++next;
    } else if (to == Space::Global && from == Space::Shared) {
      toGlobal();
    } else if (to == Space::Shared &&
               (from == Space::Global || (from == to && !isTensor))) {
      toShared(from);
    } else {
      fail("it copies between .global and .shared, or within a cluster");
    }
    if (op.has("L2::cache_hint"))
      op.read(next, kB64);
  }

private:
  void takeReduction() {
    constexpr std::string_view kinds[] = {"add", "min", "max", "inc",
                                          "dec", "and", "or",  "xor"};
    operation.kind = static_cast<BulkOperation::Kind>(
        BulkOperation::Add + (find(kinds, op.requireOneOf(kinds)) - kinds));
    if (isTensor)
      return;
    op.has("noftz");
    operation.type = op.type();
    if (operation.type.lanes != 1 || operation.type.bits < 16 ||
        operation.type.bits > 64)
      fail("it reduces elements of 16, 32 or 64 bits");
  }

  Value *operationWord() const {
    return b.getInt32(std::bit_cast<uint32_t>(operation));
  }

  Value *takeAddress(Space in) { return op.address(op.operand(next++), in); }

  /// [map, {x, y}], as the two arguments of a call.
  std::pair<Value *, Value *> takeTile() {
    const Operand &tile = op.operand(next++);
    if (tile.kind != Operand::Address || tile.parts.size() != 2 ||
        tile.parts[1].kind != Operand::Vector ||
        tile.parts[1].parts.size() != rank)
      fail("expected a tensor map and ", rank, " coordinates in brackets");
    SmallVector<Value *> coordinates;
    for (const Operand &coordinate : tile.parts[1].parts)
      coordinates.push_back(op.read(coordinate, kS32));
    return {op.pointer(tile.parts[0], Space::Generic), spill(b, coordinates)};
  }

  void toGlobal() {
    op.requireOneOf({"bulk_group"});
    if (isTensor) {
      const auto [map, coordinates] = takeTile();
      op.call(FiberCall::StoreTensor,
              {takeAddress(Space::Shared), map, coordinates, b.getInt32(rank),
               operationWord()});
    } else {
      op.call(FiberCall::CopyToGlobal,
              {takeAddress(Space::Global), takeAddress(Space::Shared),
               op.read(next++, kB32), operationWord()});
    }
  }

  void toShared(Space from) {
    op.requireOneOf({kSignal});
    op.has("cta_group::1");
    SmallVector<Value *> arguments = {takeAddress(Space::Shared)};
    if (isTensor) {
      const auto [map, coordinates] = takeTile();
      arguments.append({map, coordinates, b.getInt32(rank)});
    } else {
      arguments.append({takeAddress(from), op.read(next++, kB32)});
    }
    arguments.push_back(takeAddress(Space::Shared));
    arguments.push_back(op.has("multicast::cluster")
                            ? op.read(next++, kB32.withBits(16))
                            : b.getInt32(kNoMulticast));
    if (operation.kind != BulkOperation::Copy && from != Space::Shared)
      fail("it reduces only from .shared");
    if (!isTensor)
      arguments.push_back(operationWord());
    op.call(isTensor ? FiberCall::LoadTensor : FiberCall::CopyToShared,
            arguments);
  }

  Operation &op;
  Builder &b;
  const bool isTensor;
  BulkOperation operation;
  uint32_t rank = 0;
  size_t next = 0;
};

constexpr Row kHopperRows[] = {{"getctarank", "u32 u64", rankOf},
                               {"mapa", "u32 u64", mapAddress},
                               {"mbarrier", "b64", mbarrier},
                               {"setmaxnreg", "u32", setMaxRegisters}};

} // namespace

Rows hopperInstructions() { return kHopperRows; }

void clusterBarrier(Operation &op) {
  const bool isRelaxed =
      op.oneOf({"relaxed", "acquire", "release"}) == "relaxed";
  op.has("aligned");
  const bool waits = op.requireOneOf({"arrive", "wait"}) == "wait";
  withOrder(
      op.call(waits ? FiberCall::WaitForCluster : FiberCall::ArriveInCluster,
              {}),
      isRelaxed);
}

/// A copy from shared memory is made at once, so only the checks follow its
/// groups.
void copyBulk(Operation &op, bool reduces) {
  if (op.has("wait_group")) {
    op.note(op.has("read") ? check::Note::WaitForStoreReads
                           : check::Note::WaitForStores,
            op.read(0, kB32));
  } else if (op.has("commit_group")) {
    op.note(check::Note::CommitStores);
  } else {
    BulkCopy(op, reduces).emit();
  }
}

/// The thread's copies end first. Without .noinc the arrival raises the
/// pending count first, which leaves only its ordering.
void arriveAfterCopies(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"arrive"});
  if (op.type() != kB64)
    fail("it needs .b64");
  if (op.isChecked())
    op.call(FiberCall::FinishCopies, {});
  op.call(FiberCall::Arrive, {mbarrierAt(op, 0), b.getInt32(op.has("noinc")),
                              b.getInt32(0), b.getInt32(0)});
}

void storeAsync(Operation &op) {
  takeOrderAndScope(op);
  op.requireOneOf({kSignal});
  const Space space = takeSharedOrGeneric(op);
  const std::string_view width = op.oneOf({"v2", "v4"});
  SmallVector<Value *> values;
  for (const Operand &source :
       op.elements(1, width.empty() ? 1 : width[1] - '0'))
    values.push_back(op.read(source, op.type()));
  const size_t bytes = values.size() * op.type().bits / 8;
  if (op.type().bits < 32 || bytes > 16)
    fail("it stores words of 32 or 64 bits, and at most 16 bytes");
  op.call(FiberCall::StoreAsync,
          {op.address(op.operand(0), space), spill(op.b, values),
           op.b.getInt32(bytes), op.address(op.operand(2), space)});
}

Value *readLaunchRegister(Operation &op, StringRef name) {
  Builder &b = op.b;
  const auto value = [&](uint32_t which) {
    return op.call(FiberCall::LaunchValue, {b.getInt32(which)});
  };
  const auto size = [&](size_t axis) { return value(ClusterSize + axis); };
  if (name == "%is_explicit_cluster")
    return b.CreateIsNotNull(value(IsExplicitCluster));
  if (name == "%cluster_ctarank")
    return value(ClusterRank);
  if (name == "%cluster_nctarank")
    return b.CreateMul(b.CreateMul(size(0), size(1)), size(2));
  if (name == "%dynamic_smem_size")
    return value(DynamicSharedBytes);
  if (name == "%total_smem_size")
    return value(TotalSharedBytes);
  if (name == "%envreg1" || name == "%envreg2")
    return value(name == "%envreg1" ? WorkspaceHigh : WorkspaceLow);
  if (name == "%gridid")
    return b.CreateZExt(value(GridId), b.getInt64Ty());

  const auto [group, axisName] = name.split('.');
  const size_t axis = StringRef("xyz").find(axisName);
  if (axisName.size() != 1 || axis >= 3)
    return nullptr;
  if (group == "%cluster_nctaid")
    return size(axis);
  if (group == "%cluster_ctaid")
    return b.CreateURem(b.id(simt::BlockId + axis), size(axis));
  if (group == "%clusterid")
    return b.CreateUDiv(b.id(simt::BlockId + axis), size(axis));
  if (group == "%nclusterid")
    return b.CreateUDiv(b.id(simt::GridSize + axis), size(axis));
  return nullptr;
}

} // namespace gantry::cpu::ptx
