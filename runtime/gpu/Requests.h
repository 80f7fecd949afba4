// Tells a listener what order the program itself asks for. A driver cannot
// know: it sees the wrapper's own waits too, and a pooled stream as an old one.

#ifndef GANTRY_RUNTIME_GPU_REQUESTS_H
#define GANTRY_RUNTIME_GPU_REQUESTS_H

#include "gantry/process.h"

#include <atomic>

namespace gantry::gpu {

/// A token is a stream or an event. All but Submit are announced once done.
enum class Request {
  /// (token)
  Create,
  /// (stream): this thread's next launch, transfer or free is for it.
  Submit,
  /// (event, stream)
  Record,
  /// (stream, token)
  Wait,
  /// (token): the host has waited for it.
  Synchronize,
  /// (): the call has waited for all work, though it was not asked to.
  Drain,
};

using RequestListener = decltype(GantryProcess::requestListener);

/// There is one for the process, and it stays.
inline void setRequestListener(RequestListener listener) {
  std::atomic_ref(gantry_process_v1.requestListener).store(listener);
}

inline void announce(Request request, const void *first = nullptr,
                     const void *second = nullptr) {
  if (const RequestListener listener =
          std::atomic_ref(gantry_process_v1.requestListener).load())
      [[unlikely]]
    listener(static_cast<int>(request), first, second);
}

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_REQUESTS_H
