// The modifiers that round and clamp the result of a PTX instruction.

#ifndef GANTRY_CPU_COMPILER_PTX_ROUNDING_H
#define GANTRY_CPU_COMPILER_PTX_ROUNDING_H

#include "cpu/compiler/ptx/Operation.h"
#include "cpu/compiler/simt/Rounding.h"

namespace gantry::cpu::ptx {

using simt::Rounding, simt::widerType;

/// Consumes the modifier .rn, .rz, .rm or .rp, if the instruction has one.
std::optional<Rounding> takeRounding(Operation &op);

/// Consumes the modifiers .sat and .relu, and applies them to results. The
/// first clamps to [0, 1], and the second replaces negative numbers by zero.
class Clamp {
public:
  explicit Clamp(Operation &op)
      : b(op.b), saturates(op.has("sat")), isRelu(op.has("relu")) {}
  llvm::Value *operator()(llvm::Value *value) const;

private:
  simt::Builder &b;
  bool saturates, isRelu;
};

} // namespace gantry::cpu::ptx

#endif // GANTRY_CPU_COMPILER_PTX_ROUNDING_H
