// Reads the modifiers that round and clamp an instruction's result.

#include "cpu/compiler/ptx/Rounding.h"

using namespace llvm;

namespace gantry::cpu::ptx {

std::optional<Rounding> takeRounding(Operation &op) {
  constexpr std::string_view names[] = {"rn", "rz", "rm", "rp"};
  const std::string_view found = op.oneOf(names);
  if (found.empty())
    return std::nullopt;
  return static_cast<Rounding>(find(names, found) - names);
}

Value *Clamp::operator()(Value *value) const {
  if (!saturates && !isRelu)
    return value;
  Type *type = value->getType();
  Value *wide = type->is16bitFPTy() ? widen(b, value, b.getFloatTy()) : value;
  const auto compare = [&](CmpInst::Predicate predicate, double bound) {
    return b.CreateFCmp(predicate, wide,
                        ConstantFP::get(wide->getType(), bound));
  };
  if (saturates)
    value = b.CreateSelect(compare(CmpInst::FCMP_OGT, 1),
                           ConstantFP::get(type, 1), value);
  // .sat makes a NaN zero, and .relu keeps it.
  return b.CreateSelect(
      compare(saturates ? CmpInst::FCMP_OGT : CmpInst::FCMP_UGT, 0), value,
      ConstantFP::getZero(type));
}

} // namespace gantry::cpu::ptx
