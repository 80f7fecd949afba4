// Keeps released streams or events of one device for reuse.

#ifndef GANTRY_RUNTIME_GPU_POOL_H
#define GANTRY_RUNTIME_GPU_POOL_H

#include <algorithm>
#include <deque>
#include <mutex>
#include <vector>

namespace gantry::gpu {

/// A released item goes to the releasing thread's own list first. That needs no
/// lock, and no other thread can take the item between the two halves of a
/// double destroy. Only overflow, and what an ended thread leaves, is shared.
template <typename T>
class Pool {
public:
  /// One thread's items, oldest first.
  using List = std::vector<T *>;

  /// Returns an item that `isReady` accepts, or else one of the oldest few that
  /// `becomesReady`, which may ask the driver, or else null.
  template <typename IsReady, typename BecomesReady>
  T *take(List &own, IsReady isReady, BecomesReady becomesReady) {
    for (size_t i = own.size(); i-- > 0;)
      if (isReady(*own[i]))
        return remove(own, i);
    for (size_t i = 0; i < std::min(own.size(), kTries); ++i)
      if (becomesReady(*own[i]))
        return remove(own, i);

    const std::lock_guard lock(mutex);
    for (size_t tries = std::min(shared.size(), kTries); tries > 0; --tries) {
      T *oldest = shared.front();
      const bool ready = isReady(*oldest) || becomesReady(*oldest);
      shared.pop_front();
      if (ready)
        return oldest;
      shared.push_back(oldest);
    }
    return nullptr;
  }

  void give(List &own, T *item) {
    own.push_back(item);
    if (own.size() > kOwnLimit)
      share(own, kOwnLimit / 2);
  }

  /// Moves the oldest `count` of a thread's items to where all can take them.
  void share(List &own, size_t count) {
    const std::lock_guard lock(mutex);
    shared.insert(shared.end(), own.begin(), own.begin() + count);
    own.erase(own.begin(), own.begin() + count);
  }

private:
  static constexpr size_t kOwnLimit = 16, kTries = 2;

  static T *remove(List &own, size_t index) {
    T *item = own[index];
    own.erase(own.begin() + index);
    return item;
  }

  std::mutex mutex;
  std::deque<T *> shared;
};

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_POOL_H
