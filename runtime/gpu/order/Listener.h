// How the CPU device's checker learns the order of work from a wrapper. A
// driver cannot work that out: it takes the wrapper's waits for the program's,
// and a pooled stream for an old one.

#ifndef GANTRY_RUNTIME_GPU_ORDER_LISTENER_H
#define GANTRY_RUNTIME_GPU_ORDER_LISTENER_H

#include "gantry/process.h"

#include <atomic>

namespace gantry::gpu {

/// Who asked for an edge: the program, or the wrapper of its own accord.
enum class Cause { Program, Wrapper };

} // namespace gantry::gpu

/// A token is the handle of a stream or an event. Only edges that hold however
/// fast the device is are announced. All but `submitting` come after the fact.
struct GantryOrderListener {
  using Cause = gantry::gpu::Cause;

  /// The token stands for no work, whatever it stood for before.
  void (*created)(const void *token);
  /// This thread's next launch, transfer or free is for the stream.
  void (*submitting)(const void *stream);
  /// The event stands for the stream's work so far.
  void (*recorded)(const void *event, const void *stream);
  /// The stream's later work comes after the token's.
  void (*ordered)(const void *stream, const void *token, Cause cause);
  /// The program has waited on the host for the token's work.
  void (*awaited)(const void *token);
  /// The wrapper has waited on the host for all work.
  void (*awaitedAll)();
};

namespace gantry::gpu {

using Listener = GantryOrderListener;

/// There is one for the process, and it must last until the process ends.
inline void setListener(const Listener &listener) {
  std::atomic_ref(gantry_process_v1.orderListener).store(&listener);
}

/// Null unless this is a checked run on the CPU device.
inline const Listener *listener() {
  return std::atomic_ref(gantry_process_v1.orderListener).load();
}

/// For example, announce(&Listener::recorded, event, stream).
template <typename Member, typename... Arguments>
void announce(Member member, Arguments... arguments) {
  if (const Listener *present = listener()) [[unlikely]]
    (present->*member)(arguments...);
}

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_GPU_ORDER_LISTENER_H
