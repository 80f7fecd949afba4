// Reports "partial warp": an instruction that needs all of a warp's lanes at
// once lacks some, or they give it different operands. It also carries shadows
// through shuffles, and gives one to a value that comes from an "absent lane".

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_WARPS_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_WARPS_H

#include "cpu/exec/check/Check.h"
#include "runtime/support/Text.h"

#include <bit>
#include <map>

namespace gantry::cpu::check {

class WarpCheck : public Check {
public:
  void onBlockBegin(Context &) { histories.clear(); }

  /// Compares each lane's nth Note::Uniform with that of the first lane to
  /// reach its nth.
  void onNote(Context &context, Thread &thread, Note note, uint64_t value) {
    if (note != Note::Uniform)
      return;
    History &history = histories[thread.index / kLanes];
    const uint64_t number = ++history.counts[thread.index % kLanes];
    History::Entry &first = history.latest[number % history.latest.size()];
    if (first.number < number)
      first = {number, value, thread.waitSite, thread.index};
    else if (first.number == number &&
             (first.site != thread.waitSite || first.value != value))
      context.stop(Fault::Kind::Stopped, thread, thread.waitSite, [&] {
        return concat("partial warp: all 32 lanes must run this instruction "
                      "together, with the same address, but ",
                      context.nameThread(first.thread, first.site),
                      first.site == thread.waitSite ? " has another"
                                                    : " is elsewhere");
      });
  }

  void onOutsideMask(Context &context, Thread &thread) {
    context.noteFault(Fault::Kind::Stopped, thread, thread.waitSite,
                      "absent lane: the mask of this warp operation leaves out "
                      "the lane that runs it");
  }

  void onWarpSync(Context &context, uint32_t warp, simt::LaneMask lanes) {
    if (context.call->kernel.isLockstep)
      return;
    Thread *all = &context.threads[warp * kLanes];
    const Thread &first = all[std::countr_zero(lanes)];
    const Site::Kind kind = context.moduleInfo->sites[first.waitSite].kind;
    if (kind == Site::Shuffle)
      passShadows(context, all, lanes);
    else if (kind == Site::WholeWarp || kind == Site::Wgmma)
      requireWhole(context, all, first, lanes);
  }

private:
  static constexpr unsigned kLanes = 32;

  /// Lanes wait for each other so often that a few entries are enough.
  struct History {
    struct Entry {
      uint64_t number, value;
      uint32_t site, thread;
    };
    std::array<uint64_t, kLanes> counts;
    std::array<Entry, 8> latest;
  };
  /// By the number of the warp.
  std::map<uint32_t, History> histories;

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
      const bool isPresent = lanes >> source & 1;
      received[lane] = isPresent
                           ? all[source].shadow
                           : context.origins.deferAbsentLane(thread, source);
      if (isPresent && received[lane] != 0)
        context.origins.pass(all[source], thread, received[lane]);
    }
    for (; lanes != 0; lanes &= lanes - 1)
      all[std::countr_zero(lanes)].shadow = received[std::countr_zero(lanes)];
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_WARPS_H
