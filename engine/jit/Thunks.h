// Adds thunks and hooks to a program's LLVM IR. The thunks give its functions
// fixed signatures by which the engine can call them, and the hooks call back
// into engine/call. This header names the symbols on which the two sides agree.

#ifndef GANTRY_ENGINE_JIT_THUNKS_H
#define GANTRY_ENGINE_JIT_THUNKS_H

#include "engine/lowering/SymbolLocations.h"
#include "engine/target/Options.h"

namespace llvm {
class Module;
} // namespace llvm

namespace gantry::engine {

/// This int() calls the entry function, prints its result if asked to, and
/// returns the exit status. Under --wrap=main the linker makes it an
/// executable's main.
inline constexpr char kStartSymbol[] = "__wrap_main";

/// These two void() run the global constructors and destructors, for the JIT.
inline constexpr char kConstructSymbol[] = "__gantry_construct";
inline constexpr char kDestructSymbol[] = "__gantry_destruct";

/// This prefix and a function's name make the symbol of its
/// GantryPackedFunction.
inline constexpr char kPackedPrefix[] = "_mlir_";

/// A program whose launches are timed imports these: the address of the Timer,
/// and the functions that go before and after each launch. Timer.h has the
/// types.
inline constexpr char kTimerSymbol[] = "__gantry_timer";
inline constexpr char kBeforeLaunchSymbol[] = "__gantry_before_launch";
inline constexpr char kAfterLaunchSymbol[] = "__gantry_after_launch";

/// With the option "check", each packed function calls the first of these two
/// void() on entry, and the second before it returns. call/Checks.cpp defines
/// them.
inline constexpr char kBeginChecksSymbol[] = "__gantry_begin_checks";
inline constexpr char kEndChecksSymbol[] = "__gantry_end_checks";

/// A callable program imports this and the following symbols, which
/// Dispatcher.cpp defines. A routed function replaces one of the wrapper's. It
/// has that function's name after the prefix, and takes its address as an extra
/// first argument.
inline constexpr char kRoutedPrefix[] = "__gantry_routed_";
/// This replaces an mgpuStreamDestroy that does not follow a wait for the
/// stream.
inline constexpr char kAbandonStreamSymbol[] = "__gantry_abandon_stream";
/// This receives the message of a failed cf.assert, before the program aborts.
inline constexpr char kAssertionSymbol[] = "__gantry_assertion_failed";
/// This reports the failure of a task that nothing awaited, where a program
/// that is not callable would exit.
inline constexpr char kTaskFailureSymbol[] = "__gantry_task_failed";
/// This is called before each call that may give work to other threads.
inline constexpr char kThreadsSymbol[] = "__gantry_uses_threads";
/// This is called first in each packed function that may lead to such a call.
inline constexpr char kOwnStreamsSymbol[] = "__gantry_keep_own_streams";

/// Adds the thunks and the hooks that `options` ask for. Throws if the entry
/// function is missing or unsuitable, or if the program uses a reserved name.
void addThunks(llvm::Module &code, const Options &options,
               const SymbolLocations &locations);

} // namespace gantry::engine

#endif // GANTRY_ENGINE_JIT_THUNKS_H
