// Defines what the CPU device keeps in the 128 opaque bytes of a CUtensorMap.
// cuTensorMapEncodeTiled and PTX's tensormap.replace write it, and the tensor
// copies of kernels read it.

#ifndef GANTRY_CPU_ABI_ENCODEDMAP_H
#define GANTRY_CPU_ABI_ENCODEDMAP_H

#include <cstddef>
#include <cstdint>

namespace gantry::cpu::tma {

/// Each field holds what tensormap.replace gives for it, so nothing here has
/// been checked. In each array the innermost dimension is first.
struct EncodedMap {
  static constexpr size_t kMaxRank = 5;
  /// The size of a CUtensorMap.
  static constexpr size_t kOpaqueBytes = 128;
  /// Tells an encoded map from any other bytes. Triton and CUTLASS clear bit 21
  /// of a map's second word, to work around a fault of the driver's. So this is
  /// that word, and has that bit clear.
  static constexpr uint64_t kMark = 0x70616d726f536e74;

  /// These are PTX's numbers, of which some differ from cuda.h's.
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
  /// Each is zero for none. A swizzle spans 16 bytes times two to its number,
  /// and the fill is with NaNs.
  uint8_t interleave, swizzle, fill;
};

static_assert(sizeof(EncodedMap) <= EncodedMap::kOpaqueBytes);

} // namespace gantry::cpu::tma

#endif // GANTRY_CPU_ABI_ENCODEDMAP_H
