// Matching, eviction and delayed unloading.

#include "runtime/gpu/ModuleCache.h"

#include "runtime/support/ScopeExit.h"

#include <algorithm>
#include <cstring>

namespace gantry::gpu {
namespace {

/// The driver waits for the whole device before it unloads, so retired modules
/// stay until the device is idle or there are this many.
constexpr size_t kMaxRetired = 32;

} // namespace

template <typename Matches>
Module *ModuleCache::reuse(const void *source, Matches matches) {
  const std::lock_guard lock(mutex);
  for (const bool sameSource : {true, false}) {
    for (Entry &entry : entries) {
      if ((entry.source == source) != sameSource ||
          !entry.module->isReusable() || !matches(*entry.module))
        continue;
      entry.source = source;
      if (entry.users++ == 0) {
        --idleModules;
        idleBytes -= entry.module->image.size();
        isSpread.assign(isSpread.size(), false);
      }
      return entry.module.get();
    }
  }
  return nullptr;
}

Module &ModuleCache::add(int device, std::string_view image,
                         std::optional<int> optLevel) {
  auto module =
      std::make_unique<Module>(driver, devices, device, image, optLevel);
  const std::lock_guard lock(mutex);
  isSpread.assign(isSpread.size(), false);
  return *entries
              .emplace_back(
                  Entry{std::move(module), std::to_address(image.begin()), 1})
              .module;
}

Module &ModuleCache::loadBinary(const DeviceSource &device,
                                std::string_view image) {
  Module *known = reuse(std::to_address(image.begin()), [&](Module &module) {
    return !module.optLevel && module.image == image;
  });
  return known ? *known : add(device(), image, std::nullopt);
}

Module &ModuleCache::loadText(const DeviceSource &device, const char *text,
                              int optLevel) {
  Module *known = reuse(text, [&](Module &module) {
    // Unlike memcmp, strncmp reads no further than the first difference.
    const size_t size = module.image.size();
    return module.optLevel == optLevel &&
           std::strncmp(module.image.c_str(), text, size) == 0 &&
           driver.textLength(text, size) == size;
  });
  return known ? *known
               : add(device(), {text, driver.textLength(text, 0)}, optLevel);
}

void ModuleCache::spreadTo(int device) {
  const std::lock_guard lock(mutex);
  if (isSpread[device])
    return;
  isSpread[device] = true;
  for (const Entry &entry : entries)
    if (entry.users != 0)
      entry.module->tryLoadOn(device);
}

void ModuleCache::evictOldest() {
  const auto oldest = std::ranges::min_element(
      entries, {}, [](const Entry &e) { return std::pair(e.users, e.time); });
  --idleModules;
  idleBytes -= oldest->module->image.size();
  retired.push_back(std::move(oldest->module));
  entries.erase(oldest);
}

void ModuleCache::unload(Module *module) {
  std::unique_lock lock(mutex);
  const auto entry = std::ranges::find(
      entries, module, [](const Entry &e) { return e.module.get(); });
  if (entry == entries.end() || entry->users == 0)
    fail("unload of module ", static_cast<void *>(module),
         ", which is not loaded");
  if (!module->isReusable()) {
    retired.push_back(std::move(entry->module));
    entries.erase(entry);
  } else if (--entry->users == 0) {
    entry->time = ++clock;
    ++idleModules;
    idleBytes += module->image.size();
    while (idleModules > kMaxIdleModules || idleBytes > kMaxIdleBytes)
      evictOldest();
  }
  if (retired.empty())
    return;
  lock.unlock();
  unloadRetired();
}

size_t ModuleCache::countHeld() {
  const std::lock_guard lock(mutex);
  size_t count = 0;
  for (const Entry &entry : entries)
    count += entry.users;
  return count;
}

void ModuleCache::unloadRetired() {
  // Taken out first, so that the wait below covers every one of their kernels.
  std::vector<std::unique_ptr<Module>> batch;
  {
    const std::lock_guard lock(mutex);
    batch.swap(retired);
  }
  const ScopeExit putBack([&] {
    const std::lock_guard lock(mutex);
    std::ranges::move(batch, std::back_inserter(retired));
  });
  if (batch.size() > kMaxRetired)
    tracker.waitForAll();
  else if (!tracker.isAllIdle())
    return;
  for (; !batch.empty(); batch.pop_back())
    batch.back()->unload();
}

} // namespace gantry::gpu
