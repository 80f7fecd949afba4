// PTX's data types.

#ifndef GANTRY_CPU_ABI_PTXTYPES_H
#define GANTRY_CPU_ABI_PTXTYPES_H

#include <compare>
#include <cstdint>

namespace gantry::cpu::ptx {

struct DataType {
  /// Those from Float on are floating-point formats.
  enum Kind : uint8_t {
    Predicate,
    Bits,
    Unsigned,
    Signed,
    Float,
    Bfloat,
    Tf32,
    E4m3,
    E5m2
  };

  Kind kind = Bits;
  /// The width of one element.
  uint8_t bits = 32;
  /// The number of elements, which is two in a packed type such as f16x2.
  uint8_t lanes = 1;

  unsigned totalBits() const { return bits * lanes; }
  bool isSigned() const { return kind == Signed; }
  bool isFloat() const { return kind >= Float; }
  DataType lane() const { return {kind, bits}; }
  DataType withBits(unsigned width) const {
    return {kind, static_cast<uint8_t>(width)};
  }
  auto operator<=>(const DataType &) const = default;
};

inline constexpr DataType kPred = {DataType::Predicate, 1};
inline constexpr DataType kB32 = {DataType::Bits, 32};
inline constexpr DataType kB64 = {DataType::Bits, 64};
inline constexpr DataType kS32 = {DataType::Signed, 32};
inline constexpr DataType kF16 = {DataType::Float, 16};
inline constexpr DataType kF32 = {DataType::Float, 32};
inline constexpr DataType kF64 = {DataType::Float, 64};

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_ABI_PTXTYPES_H
