// Reports "race" and "never written" for workgroup memory, and "missing wait"
// for the destination of a pending copy. One pass over the WorkgroupShadow
// finds them all, since a byte that has no write in the running block is also
// one that was never written.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_WORKGROUPMEMORY_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_WORKGROUPMEMORY_H

#include "cpu/exec/check/Check.h"

#include <utility>

namespace gantry::cpu::check {

/// It must come after BoundsCheck, because only valid bytes have a shadow.
class WorkgroupMemoryCheck : public Check {
public:
  template <Access A>
  [[gnu::always_inline]] bool tryFastAccess(Context &context,
                                            const KernelAccess &access) {
    if (!access.window)
      return true;
    const size_t first = access.window->shadowIndexOf(access.address) / 4;
    for (size_t word = 0; word < access.bytes / 4; ++word)
      if (!context.workgroupShadow.recordWord<A>(
              first + word, access.thread.index, access.site))
        return false;
    return true;
  }

  template <Access A>
  [[gnu::always_inline]] Verdict onAccess(Context &context,
                                          const KernelAccess &access) {
    if (!access.window)
      return 0;
    Spans &unwritten = context.origins.unwritten;
    Conflict conflict;
    bool readsUnwritten = false;
    context.workgroupShadow.access<A>(
        access.window->shadowIndexOf(access.address), access.bytes,
        access.thread.index, access.isSpeculative ? 0 : access.site,
        [&](const Conflict &found) { conflict.prefer(found); },
        [&](size_t first, size_t bytes) {
          if (!std::exchange(readsUnwritten, true))
            unwritten.clear();
          extend(unwritten, first, bytes);
        });
    if (!conflict.epoch && !readsUnwritten)
      return 0;
    return context.origins.defer(access.thread, access.site,
                                 {{A, access.address, access.bytes}, conflict});
  }

  void onPoison(Context &context, const char *start, size_t bytes) {
    if (const Window *window = context.layout.find(start))
      context.workgroupShadow.mark(window->shadowIndexOf(start), bytes,
                                   kPoisoned);
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_WORKGROUPMEMORY_H
