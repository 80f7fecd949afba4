// Implements cuTensorMapEncodeTiled for the CPU device.
//
// The checks follow the requirements that cuda.h lists for that function,
// argument by argument. They share no code with the wrapper's checks on
// purpose, so that a test of the wrapper on this device compares two readings
// of cuda.h.

#include "cpu/abi/EncodedMap.h"
#include "cpu/api/cuda/DriverApi.h"

#include <cstring>

namespace gantry::cpu::cuda {
namespace {

using tma::EncodedMap;

static_assert(sizeof(CUtensorMap) == EncodedMap::kOpaqueBytes);

/// Holds the arguments of cuTensorMapEncodeTiled, under cuda.h's names. The
/// enumerations are integers here, because a caller may pass any value.
struct TiledArguments {
  unsigned tensorDataType, tensorRank;
  void *globalAddress;
  const cuuint64_t *globalDim, *globalStrides;
  const cuuint32_t *boxDim, *elementStrides;
  unsigned interleave, swizzle, l2Promotion, oobFill;

  bool isPacked() const {
    return tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B || hasGaps();
  }

  /// Returns whether the type pads each 16 packed values to 16 bytes.
  bool hasGaps() const {
    return tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B ||
           tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B;
  }

  /// Returns the width in bytes within which the swizzle permutes data.
  unsigned swizzleSpan() const {
    switch (swizzle) {
    case CU_TENSOR_MAP_SWIZZLE_NONE:
      return 16;
    case CU_TENSOR_MAP_SWIZZLE_32B:
      return 32;
    case CU_TENSOR_MAP_SWIZZLE_64B:
      return 64;
    default:
      return 128;
    }
  }
};

struct TensorElement {
  unsigned bits;
  bool isFloat;
};

template <typename... Parts>
void requireArgument(bool holds, const Parts &...why) {
  require(holds, CUDA_ERROR_INVALID_VALUE, why...);
}

TensorElement tensorElementOf(unsigned type) {
  switch (type) {
  case CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B:
  case CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B:
    return {4, false};
  case CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B:
    return {6, false};
  case CU_TENSOR_MAP_DATA_TYPE_UINT8:
    return {8, false};
  case CU_TENSOR_MAP_DATA_TYPE_UINT16:
    return {16, false};
  case CU_TENSOR_MAP_DATA_TYPE_UINT32:
  case CU_TENSOR_MAP_DATA_TYPE_INT32:
    return {32, false};
  case CU_TENSOR_MAP_DATA_TYPE_UINT64:
  case CU_TENSOR_MAP_DATA_TYPE_INT64:
    return {64, false};
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT16:
  case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
    return {16, true};
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT32:
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ:
  case CU_TENSOR_MAP_DATA_TYPE_TFLOAT32:
  case CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ:
    return {32, true};
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
    return {64, true};
  default:
    throw ApiError(CUDA_ERROR_INVALID_VALUE, "tensorDataType is ", type,
                   ", which is no CUtensorMapDataType");
  }
}

void checkTensorEnumerations(const TiledArguments &map) {
  requireArgument(map.interleave <= CU_TENSOR_MAP_INTERLEAVE_32B,
                  "interleave is ", map.interleave,
                  ", which is no CUtensorMapInterleave");
  requireArgument(map.swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B,
                  "swizzle is ", map.swizzle,
                  ", which is no CUtensorMapSwizzle");
  requireArgument(map.l2Promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                  "l2Promotion is ", map.l2Promotion,
                  ", which is no CUtensorMapL2promotion");
  requireArgument(
      map.oobFill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA,
      "oobFill is ", map.oobFill, ", which is no CUtensorMapFloatOOBfill");
}

/// Checks the rank, the address and the four arrays. globalStrides has no entry
/// for the innermost dimension.
void checkTensorExtents(const TiledArguments &map) {
  const unsigned leastRank =
      map.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE ? 1 : 3;
  requireArgument(map.tensorRank >= leastRank &&
                      map.tensorRank <= EncodedMap::kMaxRank,
                  "tensorRank is ", map.tensorRank,
                  "; with this interleave it must be from ", leastRank, " to ",
                  EncodedMap::kMaxRank);
  requireArgument(map.globalDim && map.boxDim && map.elementStrides &&
                      (map.globalStrides || map.tensorRank == 1),
                  "globalDim, globalStrides, boxDim or elementStrides is null");

  const unsigned alignment =
      map.interleave == CU_TENSOR_MAP_INTERLEAVE_32B || map.hasGaps() ? 32 : 16;
  requireArgument(
      map.globalAddress &&
          reinterpret_cast<uintptr_t>(map.globalAddress) % alignment == 0,
      "globalAddress is ", map.globalAddress,
      "; it must be a nonzero multiple of ", alignment);

  for (unsigned i = 0; i < map.tensorRank; ++i) {
    const auto requireUpTo = [i](const char *array, uint64_t value,
                                 uint64_t most) {
      requireArgument(value != 0 && value <= most, array, '[', i, "] is ",
                      value, "; it must be from 1 to ", most);
    };
    requireUpTo("globalDim", map.globalDim[i], uint64_t{1} << 32);
    requireUpTo("boxDim", map.boxDim[i], 256);
    requireUpTo("elementStrides", map.elementStrides[i], 8);
  }
  for (unsigned i = 0; i + 1 < map.tensorRank; ++i) {
    const uint64_t stride = map.globalStrides[i];
    requireArgument(stride % alignment == 0 && stride < uint64_t{1} << 40,
                    "globalStrides[", i, "] is ", stride,
                    "; it must be a multiple of ", alignment, " below 2^40");
  }
}

/// Checks how a box is laid out in shared memory.
void checkBoxLayout(const TiledArguments &map, TensorElement element) {
  requireArgument(map.interleave != CU_TENSOR_MAP_INTERLEAVE_32B ||
                      map.swizzle == CU_TENSOR_MAP_SWIZZLE_32B,
                  "the 32-byte interleave needs the 32-byte swizzle");
  if (map.interleave != CU_TENSOR_MAP_INTERLEAVE_NONE)
    return;
  const unsigned rowBits = map.boxDim[0] * element.bits;
  requireArgument(rowBits % (16 * 8) == 0, "boxDim[0] covers ", rowBits,
                  " bits; it must cover a multiple of 16 bytes");
  requireArgument(map.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ||
                      rowBits <= 8 * map.swizzleSpan(),
                  "boxDim[0] covers ", rowBits / 8,
                  " bytes; this swizzle allows ", map.swizzleSpan());
}

/// Checks the further requirements of the 4-bit and 6-bit types. This device
/// runs none of them, but a wrong map must get the result that a GPU gives.
void checkPackedType(const TiledArguments &map) {
  const unsigned multiple = map.hasGaps() ? 128 : 2;
  requireArgument(map.globalDim[0] % multiple == 0, "globalDim[0] is ",
                  map.globalDim[0], "; this packed type needs a multiple of ",
                  multiple);
  if (!map.hasGaps())
    return;
  requireArgument(map.boxDim[0] == 128, "boxDim[0] is ", map.boxDim[0],
                  "; this packed type needs 128");
  const bool hasSixBits =
      map.tensorDataType == CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B;
  requireArgument(!hasSixBits ||
                      map.interleave == CU_TENSOR_MAP_INTERLEAVE_NONE,
                  "the 6-bit type cannot be interleaved");
  requireArgument(
      map.swizzle == CU_TENSOR_MAP_SWIZZLE_NONE ||
          map.swizzle == CU_TENSOR_MAP_SWIZZLE_128B ||
          map.swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B ||
          (hasSixBits && map.swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B),
      "this packed type cannot have swizzle ", map.swizzle);
}

EncodedMap::Type typeOf(unsigned type) {
  switch (type) {
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT64:
    return EncodedMap::F64;
  case CU_TENSOR_MAP_DATA_TYPE_BFLOAT16:
    return EncodedMap::Bf16;
  case CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ:
    return EncodedMap::F32Ftz;
  default:
    return static_cast<EncodedMap::Type>(type);
  }
}

void encode(const TiledArguments &map, void *place) {
  // The padding is cleared too, so that equal maps have equal bytes.
  EncodedMap encoded;
  std::memset(&encoded, 0, sizeof encoded);
  encoded.mark = EncodedMap::kMark;
  encoded.address = static_cast<char *>(map.globalAddress);
  std::copy_n(map.globalDim, map.tensorRank, encoded.sizes);
  std::copy_n(map.globalStrides, map.tensorRank - 1, encoded.strides);
  std::copy_n(map.boxDim, map.tensorRank, encoded.box);
  std::copy_n(map.elementStrides, map.tensorRank, encoded.steps);
  encoded.lastDimension = map.tensorRank - 1;
  encoded.type = typeOf(map.tensorDataType);
  encoded.interleave = map.interleave;
  encoded.swizzle = map.swizzle;
  encoded.fill = map.oobFill;
  std::memset(place, 0, EncodedMap::kOpaqueBytes);
  std::memcpy(place, &encoded, sizeof encoded);
}

} // namespace

CUresult cuTensorMapEncodeTiledBody(
    CUtensorMap *place, CUtensorMapDataType type, cuuint32_t rank,
    void *address, const cuuint64_t *sizes, const cuuint64_t *strides,
    const cuuint32_t *box, const cuuint32_t *steps,
    CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill) {
  currentDevice();
  require(ownChip().isHopper, CUDA_ERROR_NOT_SUPPORTED, "sm_", ownChip().number,
          " has no tensor maps");
  requireArgument(place && reinterpret_cast<uintptr_t>(place) % 64 == 0,
                  "tensorMap is ", static_cast<void *>(place),
                  "; it must be a nonzero multiple of 64");
  const TiledArguments map = {type,    rank,        address, sizes,
                              strides, box,         steps,   interleave,
                              swizzle, l2Promotion, oobFill};
  const TensorElement element = tensorElementOf(map.tensorDataType);
  checkTensorEnumerations(map);
  checkTensorExtents(map);
  checkBoxLayout(map, element);
  if (map.isPacked())
    checkPackedType(map);
  requireArgument(element.isFloat ||
                      map.oobFill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
                  "a fill with NaN needs a floating-point type");
  require(!map.isPacked() && map.swizzle <= CU_TENSOR_MAP_SWIZZLE_128B,
          CUDA_ERROR_NOT_SUPPORTED,
          "the CPU device has neither the packed types nor the ATOM swizzles");
  encode(map, place);
  return CUDA_SUCCESS;
}

} // namespace gantry::cpu::cuda
