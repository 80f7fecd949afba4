// Decodes just enough of an SSE, AVX or AVX-512 instruction to compute the
// address of its memory operand. No other instruction that a kernel has needs
// alignment.

#include "runtime/support/process/linux/ProtectionFault.h"

#include <cstring>

namespace gantry {

#ifdef __x86_64__

namespace {

/// What an instruction says before its ModRM byte.
struct VectorOpcode {
  const uint8_t *modRm;
  /// REX.X and REX.B, as the fourth bit of a register's number.
  unsigned highIndex, highBase;
  /// EVEX scales a one-byte displacement by the size of the operand.
  int displacementUnit = 1;
};

std::optional<VectorOpcode> decodeOpcode(const uint8_t *code) {
  while (*code == 0x66 || *code == 0xf2 || *code == 0xf3)
    ++code;
  if (*code == 0xc5) // The short form of VEX.
    return VectorOpcode{code + 3, 0, 0};
  if (*code == 0xc4 || *code == 0x62) { // The long form, and EVEX.
    const bool isEvex = *code == 0x62;
    const uint8_t *opcode = code + (isEvex ? 4 : 3);
    const bool isGatherOrScatter =
        (code[1] & 7) == 2 &&
        ((*opcode & 0xfc) == 0x90 || (*opcode & 0xfc) == 0xa0);
    if (isGatherOrScatter)
      return std::nullopt;
    const unsigned bits = code[1] ^ 0xffU;
    return VectorOpcode{opcode + 1, bits >> 3 & 8, bits >> 2 & 8,
                        isEvex ? 16 << (code[3] >> 5 & 3) : 1};
  }
  const unsigned rex = (*code & 0xf0) == 0x40 ? *code++ : 0;
  if (*code != 0x0f)
    return std::nullopt;
  return VectorOpcode{code + (code[1] == 0x38 || code[1] == 0x3a ? 3 : 2),
                      rex << 2 & 8, rex << 3 & 8};
}

uintptr_t operandAddress(const VectorOpcode &opcode, const greg_t *saved) {
  constexpr int order[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
                           REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
                           REG_R12, REG_R13, REG_R14, REG_R15};
  const auto value = [&](unsigned number) {
    return static_cast<uintptr_t>(saved[order[number]]);
  };
  const uint8_t *next = opcode.modRm;
  const unsigned mode = *next >> 6;
  unsigned base = *next++ & 7;
  const bool hasSib = base == 4;
  uintptr_t address = 0;
  if (hasSib) {
    if (const unsigned index = (*next >> 3 & 7) | opcode.highIndex; index != 4)
      address = value(index) << (*next >> 6);
    base = *next++ & 7;
  }
  const bool hasBase = mode != 0 || base != 5;
  int32_t displacement = 0;
  if (mode == 1)
    displacement = static_cast<int8_t>(*next) * opcode.displacementUnit;
  else if (mode == 2 || !hasBase)
    std::memcpy(&displacement, next, sizeof displacement);
  if (hasBase)
    address += value(base | opcode.highBase);
  else if (!hasSib) // It is relative to the instruction's end.
    address = reinterpret_cast<uintptr_t>(next + sizeof displacement);
  return address + displacement;
}

} // namespace

std::optional<uintptr_t> misalignedAddress(const ucontext_t &context) {
  const greg_t *saved = context.uc_mcontext.gregs;
  const std::optional<VectorOpcode> opcode =
      decodeOpcode(reinterpret_cast<const uint8_t *>(saved[REG_RIP]));
  if (!opcode)
    return std::nullopt;
  const uintptr_t address = operandAddress(*opcode, saved);
  constexpr unsigned kUserAddressBits = 47;
  return address >> kUserAddressBits == 0 ? std::optional(address)
                                          : std::nullopt;
}

#else

std::optional<uintptr_t> misalignedAddress(const ucontext_t &) {
  return std::nullopt;
}

#endif

} // namespace gantry
