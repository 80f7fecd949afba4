// What every check can see of the running cluster, and how it reports an error.

#ifndef GANTRY_CPU_EXEC_CHECK_CONTEXT_H
#define GANTRY_CPU_EXEC_CHECK_CONTEXT_H

#include "cpu/exec/check/GlobalShadow.h"
#include "cpu/exec/check/Origins.h"
#include "cpu/exec/check/StreamOrder.h"
#include "cpu/exec/check/WorkgroupLayout.h"

namespace gantry::cpu::check {

class Checker;

/// A GPU thread of the running cluster. Instrumented code holds a pointer to it
/// as its ThreadRecord, and passes that to each call.
struct Thread : ThreadRecord {
  /// Its number in the cluster: the block's rank times kMaxThreadsPerBlock,
  /// plus its number in the block.
  uint32_t index;
  /// Reaching the Checker from here saves each access a thread-local lookup.
  Checker *checker;
  bool hasEnded;

  /// The place of its block in the cluster.
  uint32_t rank() const { return index / simt::kMaxThreadsPerBlock; }
};

/// Each host thread's Checker owns one Context and keeps it up to date. Nothing
/// in it is shared with another host thread, except what the pointers reach.
class Context {
public:
  /// Records an error of `thread` at `site`, unless the cluster has one
  /// already. The threads go on, and the launch fails when they have ended.
  void noteFault(Fault::Kind kind, const Thread &thread, uint32_t site,
                 const std::string &what) const;

  /// Records the error that `describe()` returns, and abandons the cluster. It
  /// must be called on a fiber. The callback keeps the work of building the
  /// message out of the caller, which should let it capture an access by value
  /// so that the access can stay in registers.
  template <typename Describe>
  [[noreturn, gnu::cold, gnu::noinline]] void
  stop(Fault::Kind kind, const Thread &thread, uint32_t site,
       Describe describe) const {
    noteFault(kind, thread, site, describe());
    abandon();
  }

  /// Puts the site's source line, if it has one, before a message.
  std::string withLine(uint32_t site, const std::string &what) const;
  /// Returns, for example, "thread [1,0,0] (a.mlir:3:5)". Site 0 adds no line.
  /// The thread is of the running cluster, unless `cluster` numbers another.
  std::string nameThread(uint32_t thread, uint32_t site,
                         std::optional<uint32_t> cluster = {}) const;
  /// Says where the live threads wait, as the end of a deadlock's message.
  std::string describeWaits() const;

  /// Whether the address is on a fiber's stack or in the kernel's arguments.
  bool isPrivate(const char *address) const;

  /// The launch, its module, and its place in the order of the streams. The
  /// device owns these, and keeps them until the launch has finished.
  const KernelCall *call = nullptr;
  const ModuleInfo *moduleInfo = nullptr;
  const Operation *operation = nullptr;

  /// Indexed by Thread::index. Those that no block has count as ended.
  std::vector<Thread> threads;
  WorkgroupLayout layout;
  /// The Checker tells it of each synchronisation.
  HappensBefore order;
  WorkgroupShadow workgroupShadow{order};
  GlobalShadow globalShadow{order};
  Origins origins{*this};

private:
  [[noreturn]] static void abandon();
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CONTEXT_H
