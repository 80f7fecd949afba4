// Tries each form of a real number by reading it back.

#include "runtime/sparse/ValueText.h"

#include <cmath>

namespace gantry::sparse {
namespace {

/// Reads as Gantry's and LLVM's readers do: as a double, which is then rounded
/// to the type of the tensor.
template <typename T>
bool readsBackAs(const char *begin, const char *end, T value) {
  double wide = 0;
  std::from_chars(begin, end, wide);
  return static_cast<T>(wide) == value;
}

template <typename T>
char *formatSixDigitsOrShortest(char *out, T value) {
  char *end = format(out, static_cast<double>(value));
  if (!std::isfinite(value) || readsBackAs(out, end, value))
    return end;
  return std::to_chars(out, out + kFormatRoom, value).ptr;
}

} // namespace

char *formatExactly(char *out, double value) {
  return formatSixDigitsOrShortest(out, value);
}

char *formatExactly(char *out, float value) {
  char *end = formatSixDigitsOrShortest(out, value);
  // The shortest form assumes one rounding, and a reader makes two. That turns
  // 7.038531e-26 into its neighbour, so it needs another digit.
  for (int digits = 8; std::isfinite(value) && !readsBackAs(out, end, value);
       ++digits)
    end = std::to_chars(out, out + kFormatRoom, value,
                        std::chars_format::general, digits)
              .ptr;
  return end;
}

} // namespace gantry::sparse
