// Implements TMA's bulk and tensor copies. A copy to shared memory is made when
// it is waited for, and a copy from shared memory at once.

#include "cpu/abi/EncodedMap.h"
#include "cpu/exec/tma/Tma.h"

#include <bit>
#include <cstring>

namespace gantry::cpu::tma {
namespace {

/// Repeated, these 16 bits make a NaN of any floating-point type.
constexpr uint16_t kNanPiece = 0x7ff7;
constexpr size_t kTileAlignment = 128, kMapAlignment = 64;

Issuer runningIssuer() {
  BlockObserver *observer = executor().blockObserver();
  return observer ? observer->issuer() : Issuer();
}

void transfer(Issuer issuer, char *to, const char *from, size_t bytes,
              ptx::BulkOperation operation = {}) {
  BlockObserver *observer = executor().blockObserver();
  if (operation.kind != ptx::BulkOperation::Copy) {
    if (observer) {
      observer->checkRead(from, bytes);
      observer->checkUpdate(to, bytes);
    }
    return reduce(operation, to, from, bytes);
  }
  if (observer)
    observer->copy(issuer, to, from, bytes);
  else
    std::memmove(to, from, bytes);
}

ptx::DataType elementOf(EncodedMap::Type type) {
  using enum ptx::DataType::Kind;
  constexpr ptx::DataType types[] = {
      {Unsigned, 8}, {Unsigned, 16}, {Unsigned, 32}, ptx::kS32, {Unsigned, 64},
      {Signed, 64},  ptx::kF16,      ptx::kF32,      ptx::kF32, ptx::kF64,
      {Bfloat, 16},  ptx::kF32,      ptx::kF32};
  require(type < std::size(types),
          "the CPU device has no tensor maps with the element type ", +type,
          "; run it on a GPU");
  return types[type];
}

/// Starts `copy(actor, destination)` for each block that the mask names.
template <typename Copy>
void start(char *to, uint32_t bytes, char *mbarrier, uint32_t mask, Copy copy,
           bool reduces = false) {
  const uint32_t owner = requireRankOf(to, "the destination of a copy");
  require(requireRankOf(mbarrier, "an mbarrier") == owner,
          "a copy's mbarrier is not in the block of its destination");
  for (uint32_t ranks = mask == ptx::kNoMulticast ? 1 << owner : mask;
       ranks != 0; ranks &= ranks - 1) {
    char *there = inBlock(std::countr_zero(ranks), to);
    BlockObserver *observer = executor().blockObserver();
    if (observer && !reduces)
      observer->checkCopyStart(there, bytes);
    completeLater(inBlock(std::countr_zero(ranks), mbarrier), bytes,
                  [=](Issuer issuer) {
                    if (observer)
                      observer->noteCopyEnd(there, bytes);
                    copy(issuer, there);
                  });
  }
}

void checkBulk(const char *to, const char *from, uint32_t bytes) {
  requireAligned(to, kChunkBytes, "the destination of a bulk copy");
  requireAligned(from, kChunkBytes, "the source of a bulk copy");
  require(bytes % kChunkBytes == 0, "a bulk copy has ", bytes,
          " bytes, which must be a multiple of ", kChunkBytes);
}

/// Rounds each f32 to the nearest tf32. Infinities and NaNs stay as they are.
void roundToTf32(char *start, size_t bytes) {
  for (uint32_t bits = 0; bytes != 0; bytes -= 4, start += 4) {
    std::memcpy(&bits, start, 4);
    if ((~bits & 0x7f800000) != 0)
      bits = (bits + 0xfff + (bits >> 13 & 1)) >> 13 << 13;
    std::memcpy(start, &bits, 4);
  }
}

/// The part of a tensor that one copy takes.
class Box {
public:
  Box(const char *encoded, const int32_t *coordinates, uint32_t rank) {
    requireAligned(encoded, kMapAlignment, "a tensor map");
    BlockObserver *observer = executor().blockObserver();
    if (observer)
      observer->checkRead(encoded, sizeof map);
    std::memcpy(&map, encoded, sizeof map);
    require(map.mark == EncodedMap::kMark, "there is no tensor map at ",
            static_cast<const void *>(encoded));
    executor().blockHost().cacheTensorMap(
        encoded, {reinterpret_cast<char *>(&map), sizeof map});
    if (observer)
      observer->checkTensorMap(
          encoded,
          std::string_view(encoded, sizeof map) !=
              std::string_view(reinterpret_cast<char *>(&map), sizeof map));
    require(map.lastDimension + 1U == rank, "a tensor copy has ", rank,
            " coordinates, but its map has the rank ", map.lastDimension + 1);
    require(map.interleave == 0 && map.swizzle <= 3,
            "the CPU device cannot copy through an interleaved tensor map, or "
            "one that swizzles atoms; run it on a GPU");
    element = elementOf(map.type);
    map.steps[0] = 1; // Without interleaving, that step is ignored.
    for (size_t i = 0; i < rank; ++i) {
      require(
          map.box[i] != 0 && map.steps[i] != 0,
          "the tensor map has no box size or no element stride in dimension ",
          i);
      counts[i] = (map.box[i] + map.steps[i] - 1) / map.steps[i];
    }
    require(rowBytes() % kChunkBytes == 0, "the tensor map's box has rows of ",
            rowBytes(), " bytes, which must be a multiple of ", kChunkBytes);
    require(map.swizzle == 0 || swizzleSpan() == rowBytes(),
            "the CPU device cannot swizzle rows of ", rowBytes(),
            " bytes in a span of ", swizzleSpan(), "; run it on a GPU");
    std::copy_n(coordinates, rank, corner);
    if (const int64_t first = corner[0] * elementBytes();
        first % kChunkBytes != 0)
      executor().stop(
          Fault::Kind::Misaligned,
          concat("misaligned: a tensor copy's innermost coordinate is ",
                 corner[0], ", or ", first,
                 " bytes, which must be a multiple of ", kChunkBytes));
  }

  size_t bytes() const {
    size_t all = elementBytes();
    for (const uint16_t count : counts)
      all *= count;
    return all;
  }

  void load(Issuer issuer, char *tile) const {
    alignas(uint16_t) char fill[kChunkBytes];
    std::fill_n(reinterpret_cast<uint16_t *>(fill), kChunkBytes / 2,
                map.fill != 0 ? kNanPiece : 0);
    forEachChunk(tile, [&](char *chunk, char *inside, size_t size) {
      if (size != 0)
        transfer(issuer, chunk, inside, size);
      if (map.type >= EncodedMap::Tf32)
        roundToTf32(chunk, size);
      transfer(issuer, chunk + size, fill, kChunkBytes - size);
    });
  }

  void store(char *tile, ptx::BulkOperation::Kind kind) const {
    require(std::ranges::min(corner) >= 0, "a tensor store has the coordinate ",
            std::ranges::min(corner), "; only a load may have a negative one");
    const Issuer issuer = runningIssuer();
    forEachChunk(tile, [&](char *chunk, char *inside, size_t size) {
      if (size == 0)
        return;
      // A GPU writes the rest of a chunk that the tensor ends in, too.
      const size_t rest =
          kind == ptx::BulkOperation::Copy ? kChunkBytes - size : 0;
      if (BlockObserver *observer = executor().blockObserver();
          observer && rest != 0)
        observer->copyOverhang(inside + size, chunk + size, rest);
      else
        std::memcpy(inside + size, chunk + size, rest);
      transfer(issuer, inside, chunk, size, {kind, element});
    });
  }

private:
  int64_t elementBytes() const { return element.bits / 8; }
  int64_t swizzleSpan() const { return kChunkBytes << map.swizzle; }
  int64_t rowBytes() const { return counts[0] * elementBytes(); }

  /// Returns the start of the tensor's row that the box's nth row comes from,
  /// or null if that is outside the tensor.
  char *rowOf(size_t number) const {
    char *row = map.address;
    for (size_t i = 1; i <= map.lastDimension; number /= counts[i++]) {
      const int64_t index = corner[i] + number % counts[i] * map.steps[i];
      if (index < 0 || index >= map.sizes[i])
        return nullptr;
      row += index * map.strides[i - 1];
    }
    return row;
  }

  /// Calls `visit(chunk, inside, size)` for each chunk of the tile. The chunk's
  /// first `size` bytes are within the tensor, at `inside`.
  template <typename Visit>
  void forEachChunk(char *tile, Visit visit) const {
    constexpr int64_t chunk = kChunkBytes;
    const int64_t first = corner[0] * elementBytes();
    for (size_t number = 0; number < bytes() / rowBytes(); ++number) {
      char *row = rowOf(number);
      const int64_t end = row ? map.sizes[0] * elementBytes() : 0;
      for (int64_t at = first; at < first + rowBytes(); at += chunk) {
        char *place = swizzled(tile, swizzleSpan());
        if (at >= 0 && at < end)
          visit(place, row + at, std::min(chunk, end - at));
        else
          visit(place, nullptr, 0);
        tile += chunk;
      }
    }
  }

  EncodedMap map = {};
  ptx::DataType element;
  /// How many elements the copy takes along each dimension.
  uint16_t counts[EncodedMap::kMaxRank] = {1, 1, 1, 1, 1};
  int64_t corner[EncodedMap::kMaxRank] = {};
};

} // namespace

void copyToShared(char *to, const char *from, uint32_t bytes, char *mbarrier,
                  uint32_t mask, ptx::BulkOperation operation) {
  checkBulk(to, from, bytes);
  start(
      to, bytes, mbarrier, mask,
      [=](Issuer issuer, char *there) {
        transfer(issuer, there, from, bytes, operation);
      },
      operation.kind != ptx::BulkOperation::Copy);
}

void copyToGlobal(char *to, const char *from, uint32_t bytes,
                  ptx::BulkOperation operation) {
  checkBulk(to, from, bytes);
  transfer(runningIssuer(), to, from, bytes, operation);
}

void storeAsync(char *to, const char *from, uint32_t bytes, char *mbarrier) {
  requireAligned(to, bytes, "the destination of st.async");
  std::array<char, kChunkBytes> kept = {};
  std::copy_n(from, bytes, kept.begin());
  start(to, bytes, mbarrier, ptx::kNoMulticast,
        [=](Issuer issuer, char *there) {
          // The checks allow a read of a fiber's stack, but not of the host's
          // heap.
          const std::array<char, kChunkBytes> onStack = kept;
          transfer(issuer, there, onStack.data(), bytes);
        });
}

void loadTensor(char *to, const char *map, const int32_t *coordinates,
                uint32_t rank, char *mbarrier, uint32_t mask) {
  const Box box(map, coordinates, rank);
  requireAligned(to, kTileAlignment, "the destination of a tensor copy");
  require(box.bytes() <= simt::kMaxSharedBytes, "a tensor copy has ",
          box.bytes(), " bytes, which is more than all workgroup memory");
  start(to, box.bytes(), mbarrier, mask,
        [=](Issuer issuer, char *there) { box.load(issuer, there); });
}

void storeTensor(char *from, const char *map, const int32_t *coordinates,
                 uint32_t rank, ptx::BulkOperation operation) {
  requireRankOf(from, "the source of a tensor copy");
  requireAligned(from, kTileAlignment, "the source of a tensor copy");
  Box(map, coordinates, rank).store(from, operation.kind);
}

} // namespace gantry::cpu::tma
