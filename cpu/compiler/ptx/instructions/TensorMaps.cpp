// Translates the instructions with which a kernel makes or edits a tensor map.

#include "cpu/abi/EncodedMap.h"
#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using simt::Builder;
using tma::EncodedMap;

struct Field {
  std::string_view name;
  size_t offset;
  unsigned bits;
  /// For an array, how many elements it has.
  size_t count = 0;
};

constexpr Field kFields[] = {
    {"global_address", offsetof(EncodedMap, address), 64},
    {"rank", offsetof(EncodedMap, lastDimension), 8},
    {"box_dim", offsetof(EncodedMap, box), 16, EncodedMap::kMaxRank},
    {"global_dim", offsetof(EncodedMap, sizes), 64, EncodedMap::kMaxRank},
    {"global_stride", offsetof(EncodedMap, strides), 64, EncodedMap::kMaxRank},
    {"element_stride", offsetof(EncodedMap, steps), 8, EncodedMap::kMaxRank},
    {"elemtype", offsetof(EncodedMap, type), 8},
    {"interleave_layout", offsetof(EncodedMap, interleave), 8},
    {"swizzle_mode", offsetof(EncodedMap, swizzle), 8},
    {"fill_mode", offsetof(EncodedMap, fill), 8}};

void replaceField(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"tile"});
  op.requireOneOf({"b1024"});
  if (op.has("swizzle_atomicity"))
    failAsUnsupported("has no swizzles of atoms");
  const auto *field =
      find_if(kFields, [&](const Field &each) { return op.has(each.name); });
  if (field == std::end(kFields))
    fail("it names no field of a tensor map");
  Value *map = op.address(op.operand(0), op.space());
  size_t offset = field->offset;
  if (field->count != 0) {
    const Operand &ordinal = op.operand(1);
    if (!ordinal.isLiteral() || ordinal.value >= field->count)
      fail("the dimension must be a number below ", field->count);
    offset += ordinal.value * field->bits / 8;
  }
  if (op.type() != kB32 && op.type() != kB64)
    fail("it needs .b32 or .b64");
  b.CreateStore(b.CreateZExtOrTrunc(op.read(field->count != 0 ? 2 : 1),
                                    b.getIntNTy(field->bits)),
                b.CreatePtrAdd(map, b.getInt64(offset)));
  // A kernel may begin with a map of zeros.
  b.CreateStore(b.getInt64(EncodedMap::kMark),
                b.CreatePtrAdd(map, b.getInt64(offsetof(EncodedMap, mark))));
}

/// Each lane of the warp copies one word of the map.
void publish(Operation &op) {
  Builder &b = op.b;
  op.requireOneOf({"tensormap::generic"});
  op.requireOneOf({"release"});
  op.requireOneOf({"cta", "cluster", "gpu", "sys"});
  op.requireOneOf({"sync"});
  op.has("aligned");
  if (op.space() != Space::Global || op.space() != Space::Shared ||
      op.operand(2).value != EncodedMap::kOpaqueBytes)
    fail("it copies 128 bytes, to .global from .shared");
  const auto ownWord = [&](size_t index, Space space) {
    return b.CreateGEP(b.getInt32Ty(), op.address(op.operand(index), space),
                       b.id(simt::Lane));
  };
  // PTX does not promise that this orders the lanes' earlier writes, but
  // Triton 3.6 relies on it.
  syncWarp(b);
  b.CreateStore(b.CreateLoad(b.getInt32Ty(), ownWord(1, Space::Shared)),
                ownWord(0, Space::Global));
  syncWarp(b);
  op.note(check::Note::TensorMapRelease);
}

constexpr Row kTensorMapRows[] = {
    {"tensormap", nullptr, [](Operation &op) {
       const bool replaces =
           op.requireOneOf({"replace", "cp_fenceproxy"}) == "replace";
       (replaces ? replaceField : publish)(op);
     }}};

} // namespace

Rows tensorMapInstructions() { return kTensorMapRows; }

} // namespace gantry::cpu::ptx
