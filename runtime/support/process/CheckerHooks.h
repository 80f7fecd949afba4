// Declares the callbacks through which the other libraries reach the CPU
// device's checker, which none of them links.

#ifndef GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKERHOOKS_H
#define GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKERHOOKS_H

#include "gantry/process.h"

#include <atomic>

namespace gantry::gpu {

/// Says whether the program asked for a happens-before edge, or the wrapper
/// added it unasked.
enum class Cause { Program, Wrapper };

} // namespace gantry::gpu

/// The callbacks by which a GPU wrapper announces the happens-before edges
/// between streams, events and the host. A token is the handle of a stream or
/// an event.
///
/// The wrapper announces only the edges that hold however fast the device is.
/// It calls `submitting` before the driver call, and the other edges' callbacks
/// after it. While `isFollowing` is set, it calls them from unchecked code too,
/// which tells the checker to discard the order that it has recorded.
struct GantryOrderListener {
  using Cause = gantry::gpu::Cause;

  /// Whether the checker has recorded any edge since it last discarded them.
  const std::atomic<bool> *isFollowing;
  /// A stream or an event is new. Its token now stands for no work, even if the
  /// handle has been used before.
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
  /// From a call with true until the matching one with false, this thread's
  /// waits and queries in the driver order only what the wrapper announces.
  void (*waiting)(bool hasBegun);
  /// The program may use only the first `bytes` of an allocation that was made
  /// outside a checked run. Zero means that it has been freed.
  void (*bounded)(const void *start, size_t bytes);
  /// Returns whether the host must not access some byte of a range. If so, it
  /// writes the finding for the range's start to `why`, as snprintf would.
  bool (*refusesHost)(const void *start, size_t bytes, bool isWrite, char *why,
                      size_t whyBytes);
};

namespace gantry::gpu {

using Listener = GantryOrderListener;

/// Installs the process's one listener, which must last until the process ends.
inline void setListener(const Listener &listener) {
  std::atomic_ref(gantry_process_v1.orderListener).store(&listener);
}

/// Returns null unless the CPU device has started.
inline const Listener *listener() {
  return std::atomic_ref(gantry_process_v1.orderListener).load();
}

} // namespace gantry::gpu

#endif // GANTRY_RUNTIME_SUPPORT_PROCESS_CHECKERHOOKS_H
