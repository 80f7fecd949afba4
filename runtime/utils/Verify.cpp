// Defines the verifyMemRef* entry points, which compare two memrefs.

#include "gantry/utils.h"
#include "runtime/utils/ElementTypes.h"
#include "runtime/utils/MemRefCheck.h"
#include "runtime/utils/Printer.h"

using namespace gantry;

namespace {

constexpr int64_t kMismatchesShown = 10;

template <typename T>
bool matches(T actual, T expected) {
  if constexpr (std::floating_point<T>) {
    constexpr T tolerance = std::same_as<T, float> ? 1e-6 : 1e-12;
    return std::isfinite(actual) && std::isfinite(expected) &&
           std::abs(actual - expected) <= tolerance * std::abs(expected);
  } else {
    return actual == expected;
  }
}

/// Walks two memrefs of one layout and counts the elements that differ.
struct Comparison {
  AnyMemRef actual;
  AnyMemRef expected;
  Printer &printer;
  int64_t mismatches = 0;

  template <typename T>
  void compareRow(int64_t start, int64_t size, int64_t stride) {
    const T *left = reinterpret_cast<T *>(actual.aligned()) + actual.offset();
    const T *right =
        reinterpret_cast<T *>(expected.aligned()) + expected.offset();
    for (int64_t i = 0, at = start; i < size; ++i, at += stride) {
      if (matches(left[at], right[at]) || ++mismatches > kMismatchesShown)
        continue;
      printer.value(left[at]);
      printer.text(" != ");
      printer.value(right[at]);
      printer.text(" offset = ");
      printer.value(actual.offset() + at);
      printer.text("\n");
    }
  }

  using CompareRow = void (Comparison::*)(int64_t, int64_t, int64_t);

  void compareSlice(CompareRow row, int64_t depth, int64_t start) {
    const int64_t size = actual.sizes()[depth];
    const int64_t stride = actual.strides()[depth];
    if (depth + 1 == actual.rank)
      return (this->*row)(start, size, stride);
    for (int64_t i = 0; i < size; ++i)
      compareSlice(row, depth + 1, start + i * stride);
  }
};

bool haveSameLayout(AnyMemRef a, AnyMemRef b) {
  return (a.rank == 0 || a.offset() == b.offset()) &&
         std::ranges::equal(a.sizes(), b.sizes()) &&
         std::ranges::equal(a.strides(), b.strides());
}

/// Returns the number of mismatches, or -1 if the layouts differ.
int64_t verify(AnyMemRef actual, AnyMemRef expected,
               Comparison::CompareRow row) {
  Printer printer(OutputStream::Err);
  Comparison comparison{actual, expected, printer};
  if (!haveSameLayout(actual, expected)) {
    printer.layout(actual);
    printer.layout(expected);
    comparison.mismatches = -1;
  } else if (actual.rank == 0) {
    (comparison.*row)(0, 1, 1);
  } else {
    comparison.compareSlice(row, 0, 0);
  }
  if (comparison.mismatches != 0)
    flushOutput(); // The report follows what was printed before it.
  return comparison.mismatches;
}

/// Returns the same, or -1 if a checked run finds a memref to be bad.
template <typename T>
int64_t checkAndVerify(const char *function, const AnyMemRef *actual,
                       const AnyMemRef *expected) {
  constexpr auto use = MemRefArgument::Use::Read;
  return acceptsMemRefs(function, {{"first memref", actual, sizeof(T), use},
                                   {"second memref", expected, sizeof(T), use}})
             ? verify(*actual, *expected, &Comparison::compareRow<T>)
             : -1;
}

} // namespace

#define VERIFY(T)                                                              \
  int64_t _mlir_ciface_verifyMemRef##T(const GantryUnrankedMemRef *actual,     \
                                       const GantryUnrankedMemRef *expected) { \
    return checkAndVerify<element::T>("verifyMemRef" #T, asAny(actual),        \
                                      asAny(expected));                        \
  }                                                                            \
  int64_t verifyMemRef##T(int64_t rank, const void *actual,                    \
                          const void *expected) {                              \
    const AnyMemRef first = {rank, actual}, second = {rank, expected};         \
    return checkAndVerify<element::T>("verifyMemRef" #T, &first, &second);     \
  }
GANTRY_ELEMENT_TYPES(VERIFY)
