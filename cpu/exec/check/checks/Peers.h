// Reports "use before start": a block uses the workgroup memory of another in
// its cluster, and nothing shows that the other has started.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_PEERS_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_PEERS_H

#include "cpu/exec/check/Check.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {

class PeerCheck : public Check {
public:
  void onBlockBegin(Context &context) {
    haveAllStarted = context.call->clusterBlocks() == 1;
  }
  void onClusterBarrier(Context &) { haveAllStarted = true; }

  template <Access A>
  [[gnu::always_inline]] bool tryFastAccess(Context &, const KernelAccess &) {
    return haveAllStarted;
  }

  /// A flag in global memory can also show that the block has started, so a
  /// thread that has acquired anything passes.
  template <Access A>
  [[gnu::always_inline]] Verdict onAccess(Context &context,
                                          const KernelAccess &access) {
    if (!haveAllStarted && access.window &&
        !context.order.hasAcquired(access.thread.index) &&
        access.window->shadowIndexOf(access.address) /
                WorkgroupShadow::kBytesInBlock !=
            access.thread.rank())
      context.stop(Fault::Kind::Stopped, access.thread, access.site, [=] {
        return concat(
            "use before start: ", access.describeIn(access.window->extent),
            " of another block; it needs the cluster's barrier first");
      });
    return 0;
  }

private:
  bool haveAllStarted = true;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_PEERS_H
