// What the parts of the CUDA driver front share. It is strict: where cuda.h
// forbids something, the call fails even if it could have worked.

#ifndef GANTRY_CPU_CUDA_FRONT_H
#define GANTRY_CPU_CUDA_FRONT_H

#include "cpu/device/Machine.h"
#include "runtime/support/Error.h"

#include <cuda.h>
#include <cudaTypedefs.h>

#include <unordered_map>

// cuda.h leaves these for the driver to define.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st {
  int device = 0;
  std::atomic<bool> isRetained = false;
};

struct CUstream_st {
  std::shared_ptr<gantry::cpu::Queue> queue;
};

struct CUevent_st {
  int device = 0;
  std::mutex mutex;
  gantry::cpu::Position position;
};

struct CUfunc_st {
  int device = 0;
  std::shared_ptr<const gantry::cpu::Program> program;
  const gantry::cpu::Kernel *kernel = nullptr;
  std::atomic<int> dynamicSharedLimit = 0;
};

struct CUmod_st {
  int device = 0;
  std::shared_ptr<const gantry::cpu::Program> program;
  std::vector<CUfunction> functions;
};
// NOLINTEND(readability-identifier-naming)

namespace gantry::cpu::cuda {

/// The body of each driver function. It returns a result that is no mistake of
/// the caller's, and throws a Refusal for one that is.
#define X(name, version, required)                                             \
  std::remove_pointer_t<PFN_##name##_v##version> name##Body;
#include "runtime/gpu/CudaEntryPoints.def"
#undef X

struct Refusal : Error {
  template <typename... Parts>
  explicit Refusal(CUresult result, const Parts &...parts)
      : Error(parts...), result(result) {}

  CUresult result;
};

template <typename... Parts>
void require(bool holds, CUresult otherwise, const Parts &...why) {
  if (!holds)
    throw Refusal(otherwise, why...);
}

/// Where a call is to put a result.
template <typename T>
T &output(T *pointer) {
  require(pointer, CUDA_ERROR_INVALID_VALUE, "an output pointer is null");
  return *pointer;
}

/// The live objects of one type, so that a stale or foreign handle is an error.
template <typename T>
class Handles {
public:
  explicit Handles(const char *noun) : noun(noun) {}

  T *add(std::shared_ptr<T> object) {
    const std::lock_guard lock(mutex);
    T *handle = object.get();
    live.emplace(handle, std::move(object));
    return handle;
  }

  std::shared_ptr<T> get(T *handle) {
    const std::lock_guard lock(mutex);
    const auto found = live.find(handle);
    require(found != live.end(), CUDA_ERROR_INVALID_HANDLE,
            static_cast<const void *>(handle), " is not a live ", noun);
    return found->second;
  }

  void remove(T *handle) {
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
  std::unordered_map<T *, std::shared_ptr<T>> live;
};

struct Driver {
  Driver();

  Machine machine;
  std::vector<CUctx_st> contexts;
  Handles<CUstream_st> streams{"stream"};
  Handles<CUevent_st> events{"event"};
  Handles<CUmod_st> modules{"module"};
  Handles<CUfunc_st> functions{"function"};
};

/// Refuses before cuInit, in a forked child, and once the process is exiting.
Driver &driver();

/// The device of the thread's current context, which must exist and be sound.
int currentDevice();

/// Throws the device's fault, if it has had one.
void requireSound(int device);

/// Waits for all the device's work, flushes its output, and reports a fault.
void synchronize(int device);

/// The queue behind a stream handle. A default stream needs a current context.
std::shared_ptr<Queue> queueOf(CUstream stream);

/// The same, for new work: it must be in the current context.
std::shared_ptr<Queue> currentQueueOf(CUstream stream);

/// Adds a line for cuLogsDumpToMemory.
void log(std::string line);

inline constexpr Dim3 kMaxGrid = {0x7fffffff, 65535, 65535};
inline constexpr Dim3 kMaxBlock = {1024, 1024, 64};

} // namespace gantry::cpu::cuda

#endif // GANTRY_CPU_CUDA_FRONT_H
