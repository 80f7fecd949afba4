// Recognises a sum over a warp's lanes by butterfly shuffles. Each step adds a
// lane's value to that of the lane whose number differs in one bit, so all the
// lanes end with the same sum, and Triton lets them all store it to one cell.
// Their bits can still differ, because LLVM fuses the first addition with a
// multiplication: a lane then adds its exact product to its partner's rounded
// one.

#include "cpu/compiler/instrument/Emitter.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace gantry::cpu::check {
namespace {

/// A shuffle moves 32 bits, so other types are widened, packed or split for it.
/// Returns the value that has given this one its bits, or some of them.
Value *sourceOfBits(Value *value) {
  for (Value *inner = nullptr;; value = inner)
    if (!isa<BitCastInst, FPExtInst, FPTruncInst, ZExtInst, TruncInst,
             FreezeInst, ExtractElementInst>(value)) {
      if (!match(value, m_LogicalShift(m_Value(inner), m_Constant())) &&
          !match(value, m_InsertElt(m_Value(), m_Value(inner), m_Value())) &&
          !match(value, m_c_Or(m_ZExt(m_Value(inner)), m_Value())))
        return value;
    } else {
      inner = cast<User>(value)->getOperand(0);
    }
}

struct Exchange {
  /// What the lane gives to its partner.
  Value *given = nullptr;
  /// The bits in which their numbers differ.
  uint64_t lanes = 0;
};

Exchange exchangeBehind(Value *received) {
  auto *shuffle = dyn_cast<Instruction>(sourceOfBits(received));
  if (!shuffle || simt::operationOf(*shuffle) != simt::Op::Shuffle)
    return {};
  Exchange exchange = {sourceOfBits(shuffle->getOperand(1))};
  const auto partner = m_Xor(m_Value(), m_ConstantInt(exchange.lanes));
  return match(shuffle->getOperand(2),
               m_CombineOr(partner, m_Select(m_Value(), partner, m_Value())))
             ? exchange
             : Exchange();
}

/// Returns the factors of a product, which may be fused with an addition.
std::optional<std::pair<Value *, Value *>> factorsOf(Value *value) {
  Value *x = nullptr, *y = nullptr;
  if (!match(value, m_FMul(m_Value(x), m_Value(y))) &&
      !match(value,
             m_Intrinsic<Intrinsic::fma>(m_Value(x), m_Value(y), m_Value())))
    return std::nullopt;
  return std::minmax({sourceOfBits(x), sourceOfBits(y)});
}

/// A fused step is computed from a product, and from the partner's product of
/// the same factors. In 16 bits, it takes many instructions to round as one.
uint32_t lanesOfFusedStep(Value *sum) {
  constexpr size_t mostTerms = 64;
  SetVector<Value *> terms;
  terms.insert(sum);
  Exchange exchange;
  std::optional<std::pair<Value *, Value *>> factors;
  for (size_t i = 0; i < terms.size() && i < mostTerms; ++i) {
    auto *term = dyn_cast<Instruction>(terms[i]);
    if (!term || isa<PHINode, LoadInst>(term))
      continue;
    if (simt::operationOf(*term) == simt::Op::Shuffle) {
      exchange = exchangeBehind(term);
    } else if (const auto own = factorsOf(term); own && !factors) {
      factors = own;
      if (isa<CallInst>(term))
        terms.insert(term->getOperand(2));
    } else {
      terms.insert(term->value_op_begin(), term->value_op_end());
    }
  }
  return factors && exchange.given && factorsOf(exchange.given) == factors
             ? exchange.lanes
             : 0;
}

/// Returns the bits of lane numbers that the last steps of a sum have covered.
uint32_t lanesOfSum(Value *value, unsigned mostSteps = 5) {
  Value *sum = sourceOfBits(value), *x = nullptr, *y = nullptr;
  if (mostSteps != 0 && match(sum, m_FAdd(m_Value(x), m_Value(y))))
    for (const auto &[own, received] : {std::pair(x, y), std::pair(y, x)})
      if (const Exchange exchange = exchangeBehind(received);
          exchange.given == sourceOfBits(own))
        return exchange.lanes | lanesOfSum(own, mostSteps - 1);
  return sum->getType()->isFloatingPointTy() ? lanesOfFusedStep(sum) : 0;
}

} // namespace

uint32_t lanesWithSameSum(Value *stored) {
  auto *vector = dyn_cast<FixedVectorType>(stored->getType());
  if (!vector)
    return lanesOfSum(stored);
  uint32_t lanes = 31;
  for (unsigned i = 0; i < vector->getNumElements(); ++i) {
    Value *element = findScalarElement(stored, i);
    lanes &= element ? lanesOfSum(element) : 0;
  }
  return lanes;
}

} // namespace gantry::cpu::check
