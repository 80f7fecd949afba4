// The interface of a check on running kernels.
//
// A check is one header in checks/ with a class that derives from Check and
// defines the hooks that it needs. To turn it on, name it in checks/List.h.
// Access is defined in cpu/abi/Instrumentation.h, and Verdict in Origins.h.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECK_H
#define GANTRY_CPU_EXEC_CHECK_CHECK_H

#include "cpu/exec/check/Context.h"

namespace gantry::cpu::check {

/// An access that a kernel is about to make, or that the device is about to
/// make for it, as in an asynchronous copy. It has at least one byte.
struct KernelAccess : MemoryAccess {
  Thread &thread;
  /// Its place in the code: an index into ModuleInfo::sites.
  uint32_t site;
  /// One less than the alignment that the instruction promises.
  uint32_t alignMask;
  /// The workgroup buffer that it is in or near, or null for other memory.
  const Window *window;
  /// The compiler may have hoisted this read out of a condition, so a later
  /// write must not be blamed for racing with it.
  bool isSpeculative;
};

/// Every hook does nothing by default.
///
/// Each host thread has its own instance of each check, and reuses it for every
/// cluster that it runs. So members need no lock, but `onBlockBegin` must reset
/// them, and only state that is static or in a Buffer is seen by other blocks.
///
/// A check reports an error with Context::stop, which does not return, or with
/// Context::noteFault, which lets the threads go on. A cluster keeps only its
/// first fault, and the checks see each event in the order of checks/List.h.
///
/// The hooks are not virtual. The Checker calls them on each concrete class, so
/// they can be inlined, and one that a check leaves out costs nothing. That
/// also means that `override` cannot catch a misspelt name.
class Check {
public:
  /// Called on the program's thread as it submits a launch.
  static void onLaunchSubmitted() {}
  /// This host thread is about to run its first cluster of a launch.
  void onLaunchBegin(Context &) {}
  /// A cluster, or a block that has none, is about to run.
  void onBlockBegin(Context &) {}
  /// That cluster has ended or has been abandoned.
  void onBlockEnd(Context &) {}
  void onThreadEnd(Context &, Thread &) {}

  /// Called before each access, except to a private array that the compiler can
  /// identify. `A` is the access's kind, as a constant. Returns 0, or what
  /// Origins::defer gives for an error that counts only if the value is used.
  template <Access A>
  Verdict onAccess(Context &, const KernelAccess &) {
    return 0;
  }

  /// An optional fast path for `onAccess`. It is offered only a Read, Write or
  /// Update of 4 or 8 bytes at a multiple of 4. It returns true if it has done
  /// all that `onAccess` would and found nothing, and it should make no call.
  /// If any check returns false, every check then gets `onAccess`, so seeing
  /// the access twice must be harmless.
  ///
  /// A check that defines `onAccess` without this sends every access down the
  /// slow path. Mark both hooks [[gnu::always_inline]]: one that is left as a
  /// call can double the cost of an access.
  template <Access A>
  bool tryFastAccess(Context &, const KernelAccess &) {
    return true;
  }

  /// The device has made this access for the thread, and `onAccess` has passed
  /// it. The kind of its site tells which instruction it is for.
  void onDeviceAccess(Context &, const KernelAccess &) {}
  /// The device has copied these bytes, for an instruction that may have
  /// been issued earlier.
  void onCopy(Context &, Issuer, const char * /*from*/, size_t /*bytes*/) {}
  /// An asynchronous copy to workgroup memory has been issued, or has been
  /// waited for.
  void onCopyStart(Context &, Thread &, const char * /*to*/) {}
  void onCopyEnd(Context &, const char * /*to*/) {}
  /// A tensor store is about to write `values` past the end of a row. `padding`
  /// has the bytes there that were never written.
  void onOverhang(Context &, const KernelAccess &, const char * /*values*/,
                  const Spans & /*padding*/) {}
  /// A copy uses a tensor map. `isStale` says that the descriptor cache holds
  /// an older version of it.
  void onTensorMap(Context &, Thread &, const char * /*map*/,
                   bool /*isStale*/) {}
  /// A thread runs an instruction that only the checks see, at its `waitSite`.
  void onNote(Context &, Thread &, Note, uint64_t /*operand*/) {}

  /// Bytes have been given an uninitialised value. They count as never written
  /// from now on.
  void onPoison(Context &, const char * /*start*/, size_t /*bytes*/) {}
  /// Compiled code has found that an access leaves its private array. Some
  /// check must stop the block, because the code cannot go on.
  void onPrivateOverrun(Context &, const KernelAccess &,
                        const Extent & /*array*/) {}
  /// A thread is about to pass a pointer, which may be null, to free.
  void onFree(Context &, Thread &, const char * /*address*/) {}

  /// A thread has reached the barrier for its whole block, at its `waitSite`.
  void onBarrierArrive(Context &, Thread &) {}
  /// All live threads of the block of this rank have reached that barrier.
  void onBarrierOpen(Context &, uint32_t /*rank*/) {}
  /// All live threads have arrived at the cluster's barrier.
  void onClusterBarrier(Context &) {}
  /// A thread's wait at an mbarrier, or at a named, warpgroup or cluster
  /// barrier, is over.
  void onAcquire(Context &, Thread &) {}
  /// A thread makes a warp operation, other than a shuffle, whose mask leaves
  /// it out.
  void onOutsideMask(Context &, Thread &) {}
  /// These lanes of a warp have completed a warp operation together.
  void onWarpSync(Context &, uint32_t /*warp*/, simt::LaneMask) {}

  /// A thread begins an iteration of a loop that may be polling. `hash` covers
  /// the values that the loop carries from one iteration to the next.
  void onPollIteration(Context &, Thread &, bool /*isFirst*/,
                       uint64_t /*hash*/) {}
  /// These threads are spinning, and no other is ready. It is not called on a
  /// fiber, so it may use Context::noteFault but not Context::stop.
  void onAllSpinning(Context &, std::span<const uint32_t> /*threads*/) {}
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECK_H
