// Reports "stale read". A load through the read-only cache, which is
// ld.global.nc or __ldg, need not see a write of the same launch, whatever
// orders the two.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_READONLYLOADS_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_READONLYLOADS_H

#include "cpu/exec/check/Check.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {

/// A write that nothing orders before the load is left to GlobalRaceCheck.
class ReadOnlyLoadCheck : public Check {
public:
  /// GlobalRaceCheck allows the fast path only where any write would race, so
  /// nothing is missed.
  template <Access A>
  [[gnu::always_inline]] bool tryFastAccess(Context &, const KernelAccess &) {
    return true;
  }

  template <Access A>
  [[gnu::always_inline]] Verdict onAccess(Context &context,
                                          const KernelAccess &access) {
    if (A == Access::Read && context.moduleInfo->sites[access.site].kind ==
                                 Site::ReadOnlyLoad) [[unlikely]]
      check(context, access);
    return 0;
  }

private:
  [[gnu::noinline]] static void check(Context &context,
                                      const KernelAccess &access) {
    if (access.window || access.isSpeculative ||
        context.isPrivate(access.address))
      return;
    const Stamp write =
        context.globalShadow.findWrite(access.address, access.bytes);
    if (write.epoch == 0 ||
        (context.order.isUnordered(write, access.thread.index) &&
         !context.order.hasObserved(write, access.thread.index)))
      return;
    context.stop(Fault::Kind::Stopped, access.thread, access.site, [&] {
      return concat("stale read: a read-only load (ld.global.nc) of ",
                    access.bytes, " bytes may not see the write by ",
                    context.nameThread(threadOf(write.epoch),
                                       siteOf(write.epoch), +write.cluster),
                    "; take __ldg, or const __restrict__, off that pointer");
    });
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_READONLYLOADS_H
