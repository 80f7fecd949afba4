// Converts between the bit patterns of a floating-point format and APFloat.

#ifndef GANTRY_APFLOAT_FORMAT_H
#define GANTRY_APFLOAT_FORMAT_H

#include <llvm/ADT/APFloat.h>

namespace gantry::apfloat {

/// Returns the lowest `width` bits, since generated code may set the others.
inline llvm::APInt lowBits(unsigned width, uint64_t bits) {
  return {width, bits, /*isSigned=*/false, /*implicitTrunc=*/true};
}

/// A floating-point format, which generated code names by the number of its
/// llvm::APFloat::Semantics.
///
/// A format is partial if it has no sign or no NaN. APFloat leaves an operation
/// undefined if such a format cannot hold its result or an intermediate one, so
/// its values are decoded to double, and `encode` rounds the result. With at
/// most four bits of precision, that second rounding changes no result.
class Format {
public:
  /// Throws if the number is unknown, or if the format is wider than 64 bits.
  explicit Format(int32_t number);

  llvm::APFloat decode(uint64_t bits) const;

  /// Rounds a number of any semantics to nearest. A negative one becomes NaN if
  /// the format has no sign. Throws for a NaN if the format has none.
  uint64_t encode(llvm::APFloat value) const;

  /// Rounds an integer to nearest.
  uint64_t encode(const llvm::APInt &integer, bool isSigned) const;

  /// Says whether a number that `decode` gave is subnormal in this format.
  bool isSubnormal(const llvm::APFloat &value) const;

private:
  bool isPartial() const { return !hasSign || !hasNaN; }

  /// This is null for f8E5M3FNU, which LLVM 22 lacks.
  const llvm::fltSemantics *semantics = nullptr;
  bool hasSign = false;
  bool hasNaN = true;
};

} // namespace gantry::apfloat

#endif // GANTRY_APFLOAT_FORMAT_H
