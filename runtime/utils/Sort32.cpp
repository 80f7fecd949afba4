// Highway is set up as in runtime/support/VectorSort.cpp, which defines the two
// functions that it calls.

#include "runtime/utils/Sort32.h"

#include <algorithm>

#ifdef __x86_64__

#define HWY_BASELINE_TARGETS HWY_AVX2
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLE_PCLMUL_AES
#define HWY_DISABLE_F16C
#define hwy gantry_hwy

#include <hwy/contrib/sort/traits-inl.h>
#include <hwy/contrib/sort/vqsort-inl.h>

HWY_BEFORE_NAMESPACE();
namespace {

void sortWithAvx2(std::span<int32_t> keys) {
  namespace simd = hwy::HWY_NAMESPACE;
  using Order = simd::detail::OrderAscending<int32_t>;
  simd::Sort(simd::SortTag<int32_t>(),
             simd::detail::SharedTraits<simd::detail::TraitsLane<Order>>(),
             keys.data(), keys.size(), static_cast<int32_t *>(nullptr));
}

} // namespace
HWY_AFTER_NAMESPACE();

#endif // __x86_64__

void gantry::vectorSort(std::span<int32_t> keys) {
#ifdef __x86_64__
  constexpr size_t leastKeys = 16;
  if (keys.size() >= leastKeys && __builtin_cpu_supports("avx2") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma"))
    return sortWithAvx2(keys);
#endif
  std::sort(keys.begin(), keys.end());
}
