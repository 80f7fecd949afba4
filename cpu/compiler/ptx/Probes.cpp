// Says what each PTX instruction counts as in a profiled run.

#include "cpu/compiler/simt/Probes.h"
#include "cpu/compiler/ptx/Operation.h"

using namespace llvm;

namespace gantry::cpu::ptx {
namespace {

using profile::Probe;

bool hasModifier(const ParsedInstruction &instruction, std::string_view name) {
  return is_contained(instruction.modifiers, name);
}

DataType firstTypeOf(const ParsedInstruction &instruction) {
  for (const std::string_view modifier : instruction.modifiers)
    if (const DataType *type = findType(modifier))
      return *type;
  return kB32;
}

/// Returns the N of a modifier such as .v4 or .x2, or else 1.
unsigned multipleOf(const ParsedInstruction &instruction, char letter) {
  for (const std::string_view modifier : instruction.modifiers)
    if (modifier.size() == 2 && modifier[0] == letter && isDigit(modifier[1]))
      return modifier[1] - '0';
  return 1;
}

/// Returns one lane's share of the multiplications and additions of a product.
unsigned productOperations(const ParsedInstruction &instruction) {
  for (const std::string_view modifier : instruction.modifiers) {
    unsigned m = 0, n = 0, k = 0;
    StringRef rest = modifier;
    if (!rest.consume_front("m") || rest.consumeInteger(10, m) ||
        !rest.consume_front("n") || rest.consumeInteger(10, n) ||
        !rest.consume_front("k") || rest.consumeInteger(10, k))
      continue;
    // This form computes four products at once.
    const bool isByQuadPairs = k == 4 && hasModifier(instruction, "f16");
    const unsigned lanes = (instruction.name == "wgmma" ? 4 : 1) * kWarpSize;
    return (isByQuadPairs ? 8 : 2) * m * n * k / lanes;
  }
  return 0;
}

Probe arithmeticOf(const ParsedInstruction &instruction) {
  using enum profile::Unit;
  const std::string_view name = instruction.name;
  if (name == "mma" || hasModifier(instruction, "mma") ||
      hasModifier(instruction, "mma_async"))
    return {.unit = Tensor, .operations = productOperations(instruction)};
  constexpr std::string_view twice[] = {"fma", "mad", "mad24", "madc"};
  constexpr std::string_view once[] = {"abs",   "add",  "addc", "cos",  "div",
                                       "ex2",   "lg2",  "max",  "min",  "mul",
                                       "mul24", "neg",  "rcp",  "rem",  "rsqrt",
                                       "sin",   "sqrt", "sub",  "subc", "tanh"};
  const DataType type = firstTypeOf(instruction);
  const unsigned each =
      is_contained(twice, name) ? 2 : is_contained(once, name);
  return {.unit = !type.isFloat()   ? Integer
                  : type.bits == 64 ? Double
                  : type.bits == 32 ? Single
                                    : Half,
          .operations = each * type.lanes};
}

/// Returns the name of an instruction that uses memory in a way for which no
/// rule is known, or else null.
const char *unmodelledName(const ParsedInstruction &instruction) {
  const auto has = [&](const char *each) {
    return hasModifier(instruction, each);
  };
  const std::string_view name = instruction.name;
  if (name == "cp" && has("bulk"))
    return has("commit_group") || has("wait_group") ? nullptr
                                                    : "TMA and bulk copies";
  if (name == "cp")
    return has("global") ? "cp.async" : nullptr;
  if (name == "wgmma")
    return has("mma_async") ? "the operands of wgmma" : nullptr;
  if (name == "wmma")
    return has("mma") ? nullptr : has("load") ? "wmma.load" : "wmma.store";
  return nullptr;
}

Probe::Kind accessKindOf(std::string_view name) {
  constexpr std::pair<std::string_view, Probe::Kind> kinds[] = {
      {"ld", Probe::Load},
      {"ldu", Probe::Load},
      {"st", Probe::Store},
      {"atom", Probe::Atomic},
      {"red", Probe::Atomic},
      {"ldmatrix", Probe::MatrixLoad},
      {"stmatrix", Probe::MatrixStore}};
  const auto *found =
      find_if(kinds, [&](const auto &each) { return each.first == name; });
  return found == std::end(kinds) ? Probe::Plain : found->second;
}

Space spaceOf(const ParsedInstruction &instruction) {
  for (const std::string_view modifier : instruction.modifiers)
    if (const Space space = findSpace(modifier); space != Space::Generic)
      return space;
  return Space::Generic;
}

void emit(Body &body, Probe probe, Value *word = nullptr, StringRef name = "") {
  probe.line = body.routine ? body.line : 0;
  simt::emitProbe(body.b, probe, word, name);
}

bool isJump(const ParsedInstruction &instruction) {
  constexpr std::string_view names[] = {"bra", "exit", "ret"};
  return is_contained(names, instruction.name);
}

} // namespace

void probeGuard(Body &body, const ParsedInstruction &instruction,
                Value *guard) {
  if (isJump(instruction))
    emit(body, {Probe::Branch}, guard);
}

void probeBefore(Operation &op, const ParsedInstruction &instruction) {
  if (accessKindOf(instruction.name) != Probe::Plain ||
      (isJump(instruction) && instruction.guard.kind == Operand::Name))
    return;
  if (instruction.name == "brx")
    return emit(op.body, {Probe::Branch}, op.read(0, kB32));
  Probe probe = arithmeticOf(instruction);
  const char *name = unmodelledName(instruction);
  if (name) {
    probe.kind = Probe::NotModelled;
    const bool isPlainCopy =
        instruction.name == "cp" && !hasModifier(instruction, "bulk");
    probe.layout =
        isPlainCopy ? Probe::Aligned16
        : instruction.name == "wmma" && spaceOf(instruction) == Space::Global
            ? Probe::Any
            : Probe::Fixed;
  }
  emit(op.body, probe, nullptr, name ? name : "");
}

void probeAfter(Operation &op, const ParsedInstruction &instruction) {
  Probe probe = {accessKindOf(instruction.name)};
  const Space space = spaceOf(instruction);
  if (probe.kind == Probe::Plain)
    return;
  if (space == Space::Param)
    return emit(op.body, {});
  const bool isRemote = hasModifier(instruction, "shared::cluster") ||
                        hasModifier(instruction, "async");
  if (space == Space::Local || space == Space::Const || isRemote)
    return emit(op.body,
                {.kind = Probe::NotModelled,
                 .layout = isRemote ? Probe::Fixed : Probe::Any},
                nullptr,
                isRemote                ? profile::kClusterMemory
                : space == Space::Local ? profile::kLocalMemory
                                        : profile::kConstantMemory);
  probe.space = space == Space::Shared || probe.isMatrix()
                    ? profile::Space::Shared
                : space == Space::Global ? profile::Space::Global
                                         : profile::Space::Generic;
  probe.bytes = probe.isMatrix() ? 4 * multipleOf(instruction, 'x')
                                 : firstTypeOf(instruction).totalBits() / 8 *
                                       multipleOf(instruction, 'v');
  emit(op.body, probe, op.lastAddress);
}

} // namespace gantry::cpu::ptx
