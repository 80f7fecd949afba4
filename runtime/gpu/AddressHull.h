// A quick, cautious test of whether an address may lie in some set of ranges.

#ifndef GANTRY_RUNTIME_GPU_ADDRESSHULL_H
#define GANTRY_RUNTIME_GPU_ADDRESSHULL_H

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace gantry::gpu {

/// A kernel's argument, whose type is not known, as an address; or zero. One
/// that is aligned like a pointer is read as one, which stays inside its page.
__attribute__((no_sanitize("address", "thread"))) inline uintptr_t
argumentAsAddress(const void *argument) {
  uintptr_t value = 0;
  if (argument && reinterpret_cast<uintptr_t>(argument) % sizeof value == 0)
    __builtin_memcpy(&value, argument, sizeof value);
  return value;
}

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

  bool mayHold(uintptr_t address) const {
    return low.load() <= address && address < high.load();
  }

  /// Whether any of a kernel's arguments may point into it.
  bool mayHoldAny(void *const *params, int64_t count) const {
    if (low.load() >= high.load() || !params)
      return false;
    for (int64_t i = 0; i < count; ++i)
      if (mayHold(argumentAsAddress(params[i])))
        return true;
    return false;
  }

private:
  std::atomic<uintptr_t> low = UINTPTR_MAX, high = 0;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_ADDRESSHULL_H
