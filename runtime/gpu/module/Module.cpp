// Loads a module on each device and finds its kernels.

#include "runtime/gpu/module/Module.h"

#include "runtime/image/DynamicShared.h"
#include "runtime/support/process/Checking.h"
#include "runtime/trace/Trace.h"

#include <algorithm>
#include <set>

namespace gantry::gpu {
namespace {

std::string listKernels(std::vector<std::string> names) {
  constexpr size_t most = 8;
  if (names.empty())
    return "";
  std::ranges::sort(names);
  const size_t rest = names.size() - std::min(names.size(), most);
  names.resize(names.size() - rest);
  return concat("; it has '", join(names, "', '"), '\'',
                rest ? concat(" and ", rest, " more") : "");
}

} // namespace

const std::string &internName(const char *name) {
  struct Names {
    std::mutex mutex;
    std::set<std::string, std::less<>> all;
  };
  static Names &names = *new Names;
  const std::lock_guard lock(names.mutex);
  const auto known = names.all.find(name);
  return known != names.all.end() ? *known : *names.all.emplace(name).first;
}

void *findFunction(Driver &driver, int device, void *module, const char *name,
                   std::string_view image) {
  void *function =
      withErrorContext([&] { return driver.findKernel(device, module, name); },
                       "looking up kernel '", name, '\'');
  if (!function)
    fail("the module has no kernel named '", name, '\'',
         listKernels(driver.kernelNames(device, module, image)));
  return function;
}

Module::Module(Driver &driver, Devices &devices, HandleMap<Kernel> &functions,
               int device, std::string_view image, std::optional<int> optLevel)
    : image(image), optLevel(optLevel), isChecked(isChecking()), driver(driver),
      devices(devices), functions(functions), firstDevice(device),
      loaded(devices.count()) {
  firstHandle = loadedOn(device);
  try {
    reusable = driver.isStateless(device, firstHandle, image);
  } catch (...) {
    unload();
    throw;
  }
}

void *Module::loadedOn(int device) {
  if (!loaded[device]) {
    const RelaxedCapture relaxed(driver);
    const DeviceInfo &info = devices.open(device);
    const auto label = [&] {
      return trace::Label("module", "load module")
          .with("bytes", image.size())
          .with("device", device);
    };
    const auto load = [&] {
      // Another thread may begin or end a checked call during the load.
      const bool wasChecking = isChecking();
      void *module = driver.loadModule(device, image, optLevel);
      if (wasChecking != isChecked || isChecking() != isChecked)
        isMixed.store(true);
      return module;
    };
    loaded[device] = withErrorContext(
        [&] { return trace::spanning(label, load); },
        "loading a gpu.binary of ", image.size(), " bytes on ", info.label);
  }
  return loaded[device];
}

void Module::tryLoadOn(int device) {
  const std::lock_guard lock(mutex);
  try {
    loadedOn(device);
  } catch (const DriverError &error) {
    if (error.failure == Failure::Fault)
      throw;
  }
}

KernelInfo Module::lookUp(int device, const char *name) {
  void *function = findFunction(driver, device, loadedOn(device), name, image);
  return withErrorContext(
      [&] { return driver.describeKernel(device, function); },
      "looking up kernel '", name, '\'');
}

void Module::fill(Kernel::OnDevice &onDevice, const KernelInfo &info) {
  onDevice.info = info;
  onDevice.isReady.store(true, std::memory_order_release);
}

void Module::resolveOnce(Kernel &kernel, int device) {
  const std::lock_guard lock(mutex);
  if (!kernel.onDevice[device].isReady.load())
    fill(kernel.onDevice[device], lookUp(device, kernel.name.c_str()));
}

Kernel &Module::findOrAdd(const char *name) {
  const std::string_view wanted = name;
  const size_t hash = std::hash<std::string_view>()(wanted);
  const auto matches = [&](const Kernel &k) { return k.name == wanted; };
  if (Kernel *known = byName.find(hash, matches))
    return *known;

  const std::lock_guard lock(mutex);
  if (Kernel *known = byName.find(hash, matches))
    return *known;
  const KernelInfo info = lookUp(firstDevice, name);
  Kernel &made = kernels.emplace_back(*this, internName(name), devices.count());
  fill(made.onDevice[firstDevice], info);
  made.handle = info.handle;
  functions.set(made.handle, made);
  byName.insert(hash, &made);
  return made;
}

void Module::raiseSharedLimit(Kernel &kernel, int device, int64_t bytes) {
  Kernel::OnDevice &onDevice = kernel.onDevice[device];
  const std::lock_guard lock(mutex);
  if (bytes <= onDevice.sharedLimit.load())
    return;
  if (onDevice.sharedLimit.load() == 0)
    image::checkDynamicSharedLaunch(image, kernel.name);
  if (bytes > onDevice.info.dynamicSharedLimit)
    driver.raiseSharedLimit(device, onDevice.info.handle, bytes);
  onDevice.sharedLimit.store(std::max(bytes, onDevice.info.dynamicSharedLimit));
}

void Module::unload() {
  for (Kernel &kernel : kernels)
    functions.clear(kernel.handle, kernel);
  for (int device = 0; device < devices.count(); ++device) {
    if (loaded[device])
      driver.unloadModule(device, loaded[device]);
    loaded[device] = nullptr;
  }
}

} // namespace gantry::gpu
