// Reports "missing wait" for the operands of wgmma and of bulk stores. The CPU
// device runs those at once, but a GPU may use their operands at any time
// until the wait for their group.
//
// So each operand is checked twice. At the wait, it must not have been written
// since the issue, and it is recorded as read again, which makes a write that
// is not ordered after the wait an ordinary race.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_ASYNCOPERANDS_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_ASYNCOPERANDS_H

#include "cpu/exec/check/Check.h"

#include <list>
#include <map>

namespace gantry::cpu::check {

class AsyncOperandCheck : public Check {
public:
  void onBlockBegin(Context &) { issuers.clear(); }
  void onBlockEnd(Context &context);
  void onDeviceAccess(Context &context, const KernelAccess &access);
  void onNote(Context &context, Thread &thread, Note note, uint64_t value);

  /// These two implement Call::Wgmma and Call::UseAccumulator.
  uint64_t issueWgmma(Context &context, const Thread &thread, bool isComputed);
  void useAccumulator(Context &context, const Thread &thread, uint64_t ticket,
                      uint32_t site);

private:
  struct Operand {
    const char *start;
    uint32_t bytes, operation, thread, site;
    Time issued;
  };
  /// The oldest is first.
  using Operands = std::list<Operand>;

  struct Issuer {
    /// These count the wgmmas issued and waited for, and the groups of
    /// stores committed. Each kind is numbered from 1.
    uint32_t products = 0, productsDone = 0, storeGroups = 0;
    /// What has happened since the last wgmma.fence. The compiler moves
    /// arithmetic across a fence, so a use counts only if a wait came first.
    enum { NoFence, Nothing, Wait, WaitAndUse } sinceFence = NoFence;
    /// The last wgmma of each committed group that has not been waited for.
    std::list<uint32_t> productGroups;
    /// A warp's first lane keeps the A and B operands for all its lanes.
    Operands factors, sources, destinations;
  };

  static void requireUnchanged(Context &context, const Operand &operand);
  static void finishReads(Context &context, const Thread &waiter,
                          Operands &operands, uint32_t last);

  /// By the number of the thread.
  std::map<uint32_t, Issuer> issuers;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_ASYNCOPERANDS_H
