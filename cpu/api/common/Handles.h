// Maps the opaque handles of a driver API to objects, so that using a stale or
// foreign handle is an error and not a crash.

#ifndef GANTRY_CPU_API_COMMON_HANDLES_H
#define GANTRY_CPU_API_COMMON_HANDLES_H

#include "cpu/api/common/ApiError.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace gantry::cpu {

/// The live objects of one type. The table shares their ownership with whoever
/// has looked them up, so an object outlives its handle while it is in use. Any
/// thread may call it.
template <typename T>
class Handles {
public:
  /// `noun` names the type in messages. With `reusesHandles`, a new object gets
  /// the handle that was removed last, even if the old object is still in use.
  /// Otherwise a handle is its object's address.
  explicit Handles(const char *noun, bool reusesHandles = false)
      : noun(noun), reusesHandles(reusesHandles) {}

  void *add(std::shared_ptr<T> object) {
    const std::lock_guard lock(mutex);
    void *handle = object.get();
    if (reusesHandles) {
      if (spare.empty())
        spare.push_back(&addresses.emplace_back());
      handle = spare.back();
      spare.pop_back();
    }
    live.emplace(handle, std::move(object));
    return handle;
  }

  /// Returns null unless the handle is live.
  std::shared_ptr<T> find(const void *handle) {
    const std::lock_guard lock(mutex);
    const auto found = live.find(handle);
    return found == live.end() ? nullptr : found->second;
  }

  /// This and `remove` throw an ApiError unless the handle is live.
  std::shared_ptr<T> get(const void *handle) {
    std::shared_ptr<T> object = find(handle);
    requireLive(object != nullptr, handle);
    return object;
  }

  std::shared_ptr<T> remove(const void *handle) {
    const std::lock_guard lock(mutex);
    auto node = live.extract(handle);
    requireLive(!node.empty(), handle);
    if (reusesHandles)
      spare.push_back(const_cast<void *>(handle));
    return std::move(node.mapped());
  }

  template <typename Predicate>
  bool hasAny(Predicate holds) {
    const std::lock_guard lock(mutex);
    return std::ranges::any_of(
        live, [&](const auto &entry) { return holds(*entry.second); });
  }

  size_t count() {
    const std::lock_guard lock(mutex);
    return live.size();
  }

private:
  void requireLive(bool isLive, const void *handle) const {
    require(isLive, Status::InvalidHandle, handle, " is not a live ", noun);
  }

  const char *noun;
  const bool reusesHandles;
  std::mutex mutex;
  std::unordered_map<const void *, std::shared_ptr<T>> live;
  /// Reusable handles point into `addresses`. Those that are not live are
  /// listed in `spare`.
  std::deque<std::max_align_t> addresses;
  std::vector<void *> spare;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_API_COMMON_HANDLES_H
