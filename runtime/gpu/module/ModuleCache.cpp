// Finds where an image ends, matches it with a cached module, and evicts.

#include "runtime/gpu/module/ModuleCache.h"

#include "runtime/image/Format.h"
#include "runtime/support/ScopeExit.h"
#include "runtime/support/os/AddressSpace.h"
#include "runtime/support/process/Checking.h"

#include <algorithm>
#include <cstring>

namespace gantry::gpu {
namespace {

/// Returns the image's format. It stops at a NUL, so it reads nothing past the
/// end of a short text.
image::Format formatAt(const char *image) {
  return image::formatOf({image, sizeof(uint32_t)});
}

bool declaresSize(image::Format format) {
  return format != image::Format::Text && format != image::Format::Unknown;
}

[[noreturn]] void refuseCutShort(size_t bytes) {
  fail("the gpu.binary ", bytes ? concat("of ", bytes, " bytes ") : "",
       "is cut short or corrupt: its headers point outside it");
}

/// Finds where an image ends, within readable memory. The driver takes no size,
/// and would read past the end of a damaged image.
std::string_view imageAt(const char *image, size_t hint) {
  const size_t readable = readableBytes(image);
  if (!declaresSize(formatAt(image)))
    return {image, hint == 0 ? readable : std::min(hint, readable)};
  const std::optional<size_t> size = image::declaredSize({image, readable});
  if (!size)
    refuseCutShort(hint);
  return {image, *size};
}

} // namespace

template <typename Matches>
Module *ModuleCache::reuse(const void *source, Matches matches) {
  const bool isChecked = isChecking();
  const std::lock_guard lock(mutex);
  for (const bool sameSource : {true, false}) {
    for (Entry &entry : entries) {
      if ((entry.source == source) != sameSource || entry.isInUse ||
          entry.module->isChecked != isChecked || !matches(*entry.module))
        continue;
      entry.source = source;
      entry.isInUse = true;
      --idleModules;
      idleBytes -= entry.module->image.size();
      isPreloaded.assign(isPreloaded.size(), false);
      return entry.module.get();
    }
  }
  return nullptr;
}

Module &ModuleCache::add(int device, std::string_view image,
                         std::optional<int> optLevel) {
  auto module = std::make_unique<Module>(driver, devices, functions, device,
                                         image, optLevel);
  handles.set(module->handle(), *module);
  const std::lock_guard lock(mutex);
  isPreloaded.assign(isPreloaded.size(), false);
  return *entries
              .emplace_back(Entry{std::move(module),
                                  std::to_address(image.begin()), true})
              .module;
}

Module &ModuleCache::loadBinary(const DeviceSource &device, const char *image,
                                size_t bytes) {
  if (driver.traits.takesText && formatAt(image) == image::Format::Text)
    return loadTextAs(device, image, std::nullopt);
  const auto reuseEqual = [&](std::string_view wanted) {
    return reuse(image, [&](Module &module) {
      return !module.optLevel && module.image == wanted;
    });
  };
  if (Module *known = reuseEqual({image, bytes}))
    return *known;
  const std::string_view whole = imageAt(image, bytes);
  if (Module *known = whole.size() != bytes ? reuseEqual(whole) : nullptr)
    return *known;
  try {
    return add(device(), whole, std::nullopt);
  } catch (const DriverError &error) {
    if (error.failure == Failure::Fault || bytes == 0 || bytes >= whole.size())
      throw;
    fail(error.what(), "\n  the gpu.binary of ", bytes,
         " bytes is cut short or corrupt: its headers say ", whole.size());
  }
}

Module &ModuleCache::loadText(const DeviceSource &device, const char *text,
                              int optLevel) {
  return declaresSize(formatAt(text)) ? loadBinary(device, text, 0)
                                      : loadTextAs(device, text, optLevel);
}

Module &ModuleCache::loadTextAs(const DeviceSource &device, const char *text,
                                std::optional<int> optLevel) {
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

void ModuleCache::preloadOn(int device) {
  const bool isChecked = isChecking();
  const int index = 2 * device + isChecked;
  const std::lock_guard lock(mutex);
  if (isPreloaded[index])
    return;
  isPreloaded[index] = true;
  for (const Entry &entry : entries)
    if (entry.isInUse && entry.module->isChecked == isChecked &&
        handles.find(entry.module->handle()) == &*entry.module)
      entry.module->tryLoadOn(device);
}

void ModuleCache::retire(std::vector<Entry>::iterator entry) {
  const bool isInGraph = entry->module->isInGraph.load();
  (isInGraph ? inGraphs : retired).push_back(std::move(entry->module));
  entries.erase(entry);
}

void ModuleCache::unload(Module &module) {
  std::unique_lock lock(mutex);
  const auto entry = std::ranges::find(
      entries, &module, [](const Entry &e) { return e.module.get(); });
  if (entry == entries.end() || !entry->isInUse)
    fail("unload of module ", module.handle(), ", which is not loaded");
  if (module.isReusable()) {
    entry->isInUse = false;
    entry->time = ++clock;
    ++idleModules;
    idleBytes += module.image.size();
  } else {
    retire(entry);
  }
  while (idleModules > kMaxIdleModules || idleBytes > kMaxIdleBytes) {
    const auto oldest =
        std::ranges::min_element(entries, {}, [](const Entry &e) {
          return std::pair(e.isInUse, e.time);
        });
    --idleModules;
    idleBytes -= oldest->module->image.size();
    retire(oldest);
  }
  if (retired.empty())
    return;
  lock.unlock();
  unloadRetired();
}

size_t ModuleCache::countHeld() {
  const std::lock_guard lock(mutex);
  return entries.size() - idleModules;
}

/// Unloads the retired modules. One that the driver fails to unload is tried
/// again at the next unload.
void ModuleCache::unloadRetired() {
  std::vector<std::unique_ptr<Module>> batch;
  {
    const std::lock_guard lock(mutex);
    batch.swap(retired);
  }
  const ScopeExit putBack([&] {
    const std::lock_guard lock(mutex);
    std::ranges::move(batch, std::back_inserter(retired));
  });
  for (; !batch.empty(); batch.pop_back()) {
    Module &module = *batch.back();
    handles.clear(module.handle(), module);
    module.unload();
  }
}

} // namespace gantry::gpu
