// Passes the events of the running cluster to every check in checks/List.h. It
// makes no finding of its own.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKER_H
#define GANTRY_CPU_EXEC_CHECK_CHECKER_H

#include "cpu/exec/check/checks/List.h"

namespace gantry::cpu::check {

/// Each host thread that runs checked blocks has one Checker. The executor's
/// events come through BlockObserver, and those of instrumented code through
/// the functions in Calls.cpp.
class Checker final : public BlockObserver {
public:
  /// Readies the context and the checks for a cluster of this launch.
  void beginBlock(const KernelCall &call, const ModuleInfo &moduleInfo,
                  const Operation &launch, uint32_t cluster,
                  LaunchShadow &shadow);

  char *sharedMemory() override { return context.layout.start(); }
  size_t sharedStride() override { return context.layout.blockStride(); }
  size_t sharedOffset(size_t offset) override;
  void noteBlockEnded() override;
  void noteBlockExited(uint32_t rank) override;
  void noteThreadEnded(uint32_t thread) override;
  void noteAtBarrier(uint32_t thread) override;
  void noteBarrierOpened(uint32_t rank) override;
  void noteArrived(uint32_t thread, const void *barrier) override;
  void noteSignalled(uint32_t thread, const void *mbarrier) override;
  void notePhaseEnded(const void *barrier) override;
  void noteWoken(uint32_t thread, const void *barrier) override;
  void noteWarpSync(uint32_t warp, simt::LaneMask lanes, bool isWhole) override;
  void noteOutsideMask(uint32_t thread) override;
  void noteSpinning(std::span<const uint32_t> spinning) override;
  std::string describeWaits() override { return context.describeWaits(); }
  Issuer issuer() override;
  void checkRead(const char *start, size_t bytes) override;
  void checkUpdate(const char *start, size_t bytes) override;
  void checkCopyStart(const char *start, size_t bytes) override;
  void noteCopyEnd(const char *start, size_t bytes) override;
  void copy(Issuer issuer, char *to, const char *from, size_t bytes) override;
  void copyOverhang(char *to, const char *from, size_t bytes) override;
  void checkTensorMap(const char *map, bool isStale) override;
  void note(Note note, uint64_t operand) override;
  std::string withLine(const std::string &what) override;

  Thread &runningThread();

  /// Offers an access of whole words to Check::tryFastAccess, and returns
  /// whether every check has accepted it.
  template <Access A>
  [[gnu::always_inline]] bool tryFastAccess(Thread &thread, const char *address,
                                            size_t bytes, uint32_t site,
                                            uint32_t alignMask) {
    const KernelAccess access = {
        {A, address, bytes},          thread, site, alignMask,
        context.layout.find(address),
        /*isSpeculative=*/false};
    return checks.tryFastAccess<A>(context, access);
  }

  /// Passes an access to Check::onAccess, and returns what the checks say. It
  /// is static so that compiled code can call it with no wrapper.
  template <Access A, bool IsSpeculative = false>
  [[gnu::noinline]] static Verdict
  checkAccess(Thread &thread, const char *address, size_t bytes, uint32_t site,
              uint32_t alignMask) {
    if (bytes == 0)
      return 0;
    Checker &self = *thread.checker;
    const KernelAccess access = {{A, address, bytes},
                                 thread,
                                 site,
                                 alignMask,
                                 self.context.layout.find(address),
                                 IsSpeculative};
    return self.checks.onAccess<A>(self.context, access);
  }

  /// Checks both ends of a copy, and carries over which bytes were never
  /// written. The shadows are those of private arrays, and may be null.
  /// GlobalShadow::unlock must follow the copy.
  void checkCopy(Thread &thread, const char *to, const char *from, size_t bytes,
                 uint32_t site, uint32_t alignMask, char *toShadow,
                 const char *fromShadow);
  /// Makes bytes count as never written.
  void poison(const char *start, size_t bytes);

  Context context;
  CheckList checks;

private:
  /// Whether the arrival or the wait that the thread is at is a relaxed one.
  bool isAtRelaxed(uint32_t thread) const;
  void noteDeviceAccess(Thread &thread, uint32_t site, MemoryAccess access);
  void beginLaunch(LaunchShadow &shadow);

  /// The thread that last reached a block's barrier.
  uint32_t lastAtBarrier = 0;
  /// Identifies the last launch. Its Operation's address may be used again.
  uint64_t launchSequence = 0;
};

/// The Checker of the cluster that is running on this host thread.
inline thread_local constinit Checker *currentChecker = nullptr;

/// Lists the poisoned bytes in a private array's shadow.
Spans poisonedSpans(const char *shadow, size_t bytes);

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKER_H
