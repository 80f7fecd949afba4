// Defines what the CPU device keeps in the 128 opaque bytes of a CUtensorMap.
// cuTensorMapEncodeTiled and PTX's tensormap.replace write it, and the tensor
// copies of kernels read it.

#ifndef GANTRY_CPU_ABI_ENCODEDMAP_H
#define GANTRY_CPU_ABI_ENCODEDMAP_H

#include <cstddef>
#include <cstdint>

namespace gantry::cpu::tma {

/// A tensor map, which describes a tensor and the tile that a copy moves. The
/// fields are encoded as the operands of tensormap.replace are. A kernel can
/// write any value to them, so a reader must validate them. In each array the
/// innermost dimension is first.
struct EncodedMap {
  static constexpr size_t kMaxRank = 5;
  /// The size of a CUtensorMap.
  static constexpr size_t kOpaqueBytes = 128;
  /// Tells an encoded map from any other bytes. Triton and CUTLASS clear bit 21
  /// of a map's second word, to work around a bug in NVIDIA's driver. The mark
  /// is in that word, so it has that bit clear already.
  static constexpr uint64_t kMark = 0x70616d726f536e74;

  /// The element types, as PTX numbers them. Some numbers differ from cuda.h's.
  enum Type : uint8_t {
    U8,
    U16,
    U32,
    S32,
    U64,
    S64,
    F16,
    F32,
    F32Ftz,
    F64,
    Bf16,
    Tf32,
    Tf32Ftz
  };

  char *address;
  uint64_t mark;
  /// The strides are in bytes, and begin with that of the second dimension.
  int64_t sizes[kMaxRank], strides[kMaxRank];
  /// A copy spans `box` elements along each dimension, and takes those that are
  /// `steps` apart.
  uint16_t box[kMaxRank];
  uint8_t steps[kMaxRank];
  /// The rank, less one.
  uint8_t lastDimension;
  Type type;
  /// Zero turns each of these off. A `swizzle` of n spans 16 << n bytes. With
  /// `fill`, elements outside the tensor read as NaN instead of zero.
  uint8_t interleave, swizzle, fill;
};

static_assert(sizeof(EncodedMap) <= EncodedMap::kOpaqueBytes);

} // namespace gantry::cpu::tma

#endif // GANTRY_CPU_ABI_ENCODEDMAP_H
