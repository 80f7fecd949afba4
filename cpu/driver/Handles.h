// The live objects of one type, so that a stale or foreign handle is an error.

#ifndef GANTRY_CPU_DRIVER_HANDLES_H
#define GANTRY_CPU_DRIVER_HANDLES_H

#include "cpu/driver/Refusal.h"

#include <memory>
#include <mutex>
#include <unordered_map>

namespace gantry::cpu {

template <typename T>
class Handles {
public:
  explicit Handles(const char *noun) : noun(noun) {}

  void *add(std::shared_ptr<T> object) {
    const std::lock_guard lock(mutex);
    void *handle = object.get();
    live.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<T> get(const void *handle) {
    const std::lock_guard lock(mutex);
    const auto found = live.find(handle);
    require(found != live.end(), Status::InvalidHandle, handle,
            " is not a live ", noun);
    return found->second;
  }

  void remove(const void *handle) {
    const std::shared_ptr<T> object = get(handle);
    const std::lock_guard lock(mutex);
    live.erase(handle);
  }

  size_t count() {
    const std::lock_guard lock(mutex);
    return live.size();
  }

private:
  const char *noun;
  std::mutex mutex;
  std::unordered_map<const void *, std::shared_ptr<T>> live;
};

} // namespace gantry::cpu

#endif // GANTRY_CPU_DRIVER_HANDLES_H
