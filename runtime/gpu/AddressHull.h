// A quick, cautious test of whether an address may lie in some set of ranges.

#ifndef GANTRY_RUNTIME_GPU_ADDRESSHULL_H
#define GANTRY_RUNTIME_GPU_ADDRESSHULL_H

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace gantry::gpu {

/// The span from the lowest to the highest address ever added. Thread-safe.
class AddressHull {
public:
  void add(const void *start, size_t bytes) {
    const auto first = reinterpret_cast<uintptr_t>(start);
    for (uintptr_t known = low.load();
         first < known && !low.compare_exchange_weak(known, first);) {
    }
    for (uintptr_t known = high.load();
         first + bytes > known &&
         !high.compare_exchange_weak(known, first + bytes);) {
    }
  }

  /// Whether any of a kernel's arguments may point into it. Their types are not
  /// known, so each that is aligned like a pointer is read as one, which stays
  /// inside its page.
  __attribute__((no_sanitize("address", "thread"))) bool
  mayHoldAny(void *const *params, int64_t count) const {
    const uintptr_t first = low.load(), end = high.load();
    for (int64_t i = 0; first < end && params && i < count; ++i) {
      const auto *word = static_cast<const char *>(params[i]);
      if (!word || reinterpret_cast<uintptr_t>(word) % sizeof(void *) != 0)
        continue;
      uintptr_t value = 0;
      __builtin_memcpy(&value, word, sizeof value);
      if (first <= value && value < end)
        return true;
    }
    return false;
  }

private:
  std::atomic<uintptr_t> low = UINTPTR_MAX, high = 0;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_ADDRESSHULL_H
