// The devices' primary contexts, and how a call comes to run in the right one.

#ifndef GANTRY_CUDA_CONTEXTS_H
#define GANTRY_CUDA_CONTEXTS_H

#include "cuda/CudaApi.h"
#include "runtime/gpu/Driver.h"

namespace gantry::cuda {

/// Threads are shared with other code, and cudaGetDevice follows the current
/// context, so every call leaves the thread's context as it found it, even if
/// that was none. Thread-safe.
class Contexts {
public:
  explicit Contexts(const CudaApi &api) : api(api), primary(api.deviceCount) {}

  void retain(int device);
  /// That of a device which has been retained.
  CUcontext operator[](int device) const { return primary[device].load(); }

  /// Of any context, whether or not it is one of ours.
  int deviceOf(CUcontext context) const;
  std::optional<int> currentDevice() const;

  /// Runs `call`, a driver call on `handle`. Any handle but a default stream
  /// names its context, so the call is first tried as the thread is. The driver
  /// does not promise to take that, and refuses some calls while another
  /// context is current. A refusal does no harm, and the call is made again.
  template <typename Call>
  CUresult callOn(int device, const void *handle, Call call) const;

private:
  friend class InContext;

  CUcontext current() const;

  const CudaApi &api;
  std::vector<std::atomic<CUcontext>> primary;
  /// Until this is set, callOn is spared reading a thread_local.
  mutable std::atomic<bool> wasAnyRefused = false;
};

/// Makes a context current for as long as it lives.
class InContext {
public:
  InContext(const Contexts &contexts, CUcontext wanted);
  InContext(const Contexts &contexts, int device)
      : InContext(contexts, contexts[device]) {}
  InContext(const InContext &) = delete;
  ~InContext();

  /// False if it was current already.
  bool hasPushed() const { return pushed; }

private:
  const CudaApi &api;
  bool pushed = false;
};

template <typename Call>
CUresult Contexts::callOn(int device, const void *handle, Call call) const {
  // There is one for each call site. It spares the thread further refusals,
  // which tools report as errors and which may end a capture.
  thread_local bool wasRefused = false;
  if ((wasAnyRefused.load(std::memory_order_relaxed) && wasRefused) ||
      gpu::isDefaultStream(handle)) [[unlikely]] {
    const InContext scope(*this, device);
    return call();
  }
  const CUresult result = call();
  if (result != CUDA_ERROR_INVALID_CONTEXT &&
      result != CUDA_ERROR_INVALID_HANDLE && result != CUDA_ERROR_INVALID_VALUE)
      [[likely]]
    return result;
  const InContext scope(*this, device);
  if (!scope.hasPushed())
    return result;
  const CUresult again = call();
  wasRefused = again == CUDA_SUCCESS || again == CUDA_ERROR_NOT_READY;
  wasAnyRefused.store(true, std::memory_order_relaxed);
  return again;
}

} // namespace gantry::cuda

#endif // GANTRY_CUDA_CONTEXTS_H
