// Reports "partial warp": an instruction that needs all of a warp's lanes at
// once lacks some. It also carries shadows through shuffles, and gives one to a
// value that comes from an "absent lane".

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_WARPS_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_WARPS_H

#include "cpu/exec/check/Check.h"
#include "runtime/support/Text.h"

#include <bit>

namespace gantry::cpu::check {

class WarpCheck : public Check {
public:
  void onWarpSync(Context &context, uint32_t warp, simt::LaneMask lanes) {
    if (context.call->kernel.isLockstep)
      return;
    Thread *all = &context.threads[warp * kLanes];
    const Thread &first = all[std::countr_zero(lanes)];
    const Site::Kind kind = context.moduleInfo->sites[first.waitSite].kind;
    if (kind == Site::Shuffle)
      passShadows(context, all, lanes);
    else if (kind == Site::WholeWarp || kind == Site::Product)
      requireWhole(context, all, first, lanes);
  }

private:
  static constexpr unsigned kLanes = 32;

  static void requireWhole(Context &context, const Thread *all,
                           const Thread &first, simt::LaneMask lanes) {
    unsigned here = 0;
    for (unsigned lane = 0; lane < kLanes; ++lane)
      here += (lanes >> lane & 1) && all[lane].waitSite == first.waitSite;
    if (here != kLanes)
      context.noteFault(Fault::Kind::Stopped, first, first.waitSite,
                        concat("partial warp: only ", here,
                               " lanes of the warp run this matrix "
                               "instruction together, and it needs all 32"));
  }

  static void passShadows(Context &context, Thread *all, simt::LaneMask lanes) {
    std::array<uint32_t, kLanes> received = {};
    for (simt::LaneMask rest = lanes; rest != 0; rest &= rest - 1) {
      const unsigned lane = std::countr_zero(rest);
      const Thread &thread = all[lane];
      const uint32_t source = thread.sourceLane % kLanes;
      if (!(lanes >> source & 1))
        received[lane] = context.origins.deferAbsentLane(thread, source);
      else if ((received[lane] = all[source].shadow) != 0)
        context.origins.pass(all[source], thread, received[lane]);
    }
    for (; lanes != 0; lanes &= lanes - 1)
      all[std::countr_zero(lanes)].shadow = received[std::countr_zero(lanes)];
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_WARPS_H
