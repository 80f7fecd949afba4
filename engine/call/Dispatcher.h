// Calls a program's functions for a host, such as Python, that goes on after
// the call even if it fails.

#ifndef GANTRY_ENGINE_CALL_DISPATCHER_H
#define GANTRY_ENGINE_CALL_DISPATCHER_H

#include "engine/jit/Libraries.h"

#include "gantry/engine.h"

#include <optional>

namespace gantry::engine {

/// Interposes on some of the functions that a program imports: the wrapper's
/// functions that Thunks.h calls routed, and the C library's for printing. That
/// lets a call run on the host's stream, return only when its work has
/// finished, and leave early after an error or an interrupt.
///
/// The Dispatcher waits only where the contract of gantryProgramCall requires
/// it. The implicit order between streams is the wrapper's. After bind(), any
/// thread may call().
class Dispatcher {
public:
  /// `isChecked` says whether the program has the option "check".
  explicit Dispatcher(bool isChecked) : isChecked(isChecked) {}

  /// Removes from `imports` the symbols that the Dispatcher defines, and adds
  /// the wrapper's functions that bind() needs.
  void adjust(std::vector<Import> &imports);

  /// Reads those functions from `addresses`, and adds the Dispatcher's symbols.
  void bind(Addresses &addresses);

  /// Implements gantryProgramCall or, with a stream, gantryProgramCallOnStream
  /// or gantryProgramCapture. Returns false if the function was left early.
  bool call(GantryPackedFunction function, const void *arguments, size_t count,
            void *result, std::optional<void *> stream,
            bool isCaptured = false) const;

  /// Implements gantryInterruptCalls. A signal handler may call it.
  static void interruptAll();

  /// After an error has been reported, leaves this thread's call. It returns if
  /// there is none, or if other threads may be using its frames. The caller's
  /// frames must hold nothing that needs a destructor.
  static void leaveCallIfPossible();

private:
  const bool isChecked;
  /// These two are null unless the program uses a GPU.
  void (*synchronizeStream)(void *stream) = nullptr;
  void (*destroyStream)(void *stream) = nullptr;
  /// Whether the program creates streams, for which the host's can stand in.
  bool routesStreams = false;
};

} // namespace gantry::engine

#endif // GANTRY_ENGINE_CALL_DISPATCHER_H
