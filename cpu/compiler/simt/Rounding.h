// Emits correctly rounded floating-point results in any rounding mode, using
// only operations that round to nearest. The host's rounding mode is never
// changed, so the code can be vectorised.

#ifndef GANTRY_CPU_COMPILER_SIMT_ROUNDING_H
#define GANTRY_CPU_COMPILER_SIMT_ROUNDING_H

#include "cpu/compiler/simt/Builder.h"

namespace gantry::cpu::simt {

/// IEEE 754's four modes, and round-to-odd, which avoids double rounding. A
/// result rounded to odd can be rounded again, to at least two bits fewer, as
/// if it were exact (Boldo and Melquiond, IEEE Trans. Computers 57(4), 2008).
enum class Rounding { Nearest, Zero, Down, Up, Odd };

/// Returns a type that holds the product of any two numbers of `type` exactly.
llvm::Type *widerType(llvm::Type *type);

/// These convert between floating-point types. Widening is exact.
llvm::Value *widen(Builder &b, llvm::Value *value, llvm::Type *to);
llvm::Value *narrow(Builder &b, llvm::Value *value, llvm::Type *to,
                    Rounding mode);

/// Returns x + y rounded to odd. The sum must not overflow. A zero result has
/// the sign that it would have in `mode`.
llvm::Value *oddSum(Builder &b, llvm::Value *x, llvm::Value *y, Rounding mode);

/// Flushes a subnormal number to the zero of the same sign.
llvm::Value *flush(Builder &b, llvm::Value *value);

} // namespace gantry::cpu::simt

#endif // GANTRY_CPU_COMPILER_SIMT_ROUNDING_H
