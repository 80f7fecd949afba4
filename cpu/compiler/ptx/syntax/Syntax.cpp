// Looks up types and state spaces by name, and converts literals.

#include "cpu/compiler/ptx/syntax/Syntax.h"

#include "runtime/utils/SmallFloat.h"

#include <cctype>

namespace gantry::cpu::ptx {

const DataType *findType(std::string_view name) {
  using enum DataType::Kind;
  static constexpr std::pair<std::string_view, DataType> types[] = {
      {"b32", kB32},
      {"b64", kB64},
      {"f32", kF32},
      {"s32", kS32},
      {"s64", {Signed, 64}},
      {"u32", {Unsigned, 32}},
      {"u64", {Unsigned, 64}},
      {"f64", kF64},
      {"pred", kPred},
      {"b1", {Bits, 1}},
      {"b8", {Bits, 8}},
      {"b16", {Bits, 16}},
      {"b128", {Bits, 128}},
      {"s2", {Signed, 2}},
      {"s4", {Signed, 4}},
      {"s8", {Signed, 8}},
      {"s16", {Signed, 16}},
      {"s16x2", {Signed, 16, 2}},
      {"u2", {Unsigned, 2}},
      {"u4", {Unsigned, 4}},
      {"u8", {Unsigned, 8}},
      {"u16", {Unsigned, 16}},
      {"u16x2", {Unsigned, 16, 2}},
      {"f16", kF16},
      {"f16x2", {Float, 16, 2}},
      {"f32x2", {Float, 32, 2}},
      {"bf16", {Bfloat, 16}},
      {"bf16x2", {Bfloat, 16, 2}},
      {"tf32", {Tf32, 32}},
      {"e4m3", {E4m3, 8}},
      {"e4m3x2", {E4m3, 8, 2}},
      {"e5m2", {E5m2, 8}},
      {"e5m2x2", {E5m2, 8, 2}}};
  for (const auto &[spelling, type] : types)
    if (spelling == name)
      return &type;
  return nullptr;
}

Space findSpace(std::string_view name) {
  using enum Space;
  constexpr std::pair<std::string_view, Space> spaces[] = {
      {"reg", Reg},
      {"param", Param},
      {"param::entry", Param},
      {"param::func", Param},
      {"local", Local},
      {"shared", Shared},
      {"const", Const},
      {"shared::cta", Shared},
      {"global", Global},
      {"shared::cluster", Shared}};
  for (const auto &[spelling, space] : spaces)
    if (spelling == name)
      return space;
  return Generic;
}

uint64_t Operand::bitsAs(DataType type) const {
  const unsigned width = type.totalBits();
  if (kind == Integer && type.kind == DataType::Predicate)
    return value != 0;
  if (kind == Integer ? type != kF32 && type != kF64
                      : width == (kind == Single ? 32 : 64))
    return value;
  const double number =
      kind == Integer  ? static_cast<double>(static_cast<int64_t>(value))
      : kind == Single ? std::bit_cast<float>(static_cast<uint32_t>(value))
                       : std::bit_cast<double>(value);
  if (width == 16)
    return type.kind == DataType::Bfloat ? bfloatFromDouble(number)
                                         : halfFromDouble(number);
  return width == 32 ? std::bit_cast<uint32_t>(static_cast<float>(number))
                     : std::bit_cast<uint64_t>(number);
}

std::string quoted(std::string_view text) {
  constexpr size_t most = 100;
  std::string shown = "\"";
  for (const unsigned char byte : text.substr(0, 10 * most)) {
    if (!std::isspace(byte))
      shown += byte < ' ' || byte > '~' ? '?' : static_cast<char>(byte);
    else if (shown.back() != ' ')
      shown += ' ';
  }
  return (shown.size() > most ? shown.substr(0, most) + "..." : shown) + '"';
}

} // namespace gantry::cpu::ptx
