// Reports "race" for global memory, between any threads of one launch.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_GLOBALRACES_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_GLOBALRACES_H

#include "cpu/exec/check/Check.h"

namespace gantry::cpu::check {

/// It must come after GlobalMemoryCheck, so that no bad address gets a shadow.
class GlobalRaceCheck : public Check {
public:
  /// A report may end a thread between the check of an access and its making.
  void onThreadEnd(Context &context, Thread &) {
    context.globalShadow.unlock();
  }
  void onBlockEnd(Context &context) { context.globalShadow.unlock(); }

  template <Access A>
  [[gnu::always_inline]] bool tryFastAccess(Context &context,
                                            const KernelAccess &access) {
    return access.window ||
           (A == Access::Read &&
            context.globalShadow.isSettled(access.address, access.bytes / 4));
  }

  template <Access A>
  [[gnu::always_inline]] Verdict onAccess(Context &context,
                                          const KernelAccess &access) {
    GlobalShadow &shadow = context.globalShadow;
    if (access.window ||
        (!shadow.isRecent(access.address) && context.isPrivate(access.address)))
      return 0;
    if (A == Access::Read && access.bytes == 16 && access.alignMask == 15 &&
        shadow.isSettled(access.address, 4))
      return 0;
    const Conflict conflict =
        shadow.access(A, access.address, access.bytes, access.thread.index,
                      access.isSpeculative ? 0 : access.site);
    if (!conflict.epoch)
      return A == Access::Write ? kUnfinishedWrite : 0;
    return context.origins.defer(access.thread, access.site,
                                 {{A, access.address, access.bytes}, conflict});
  }

  void onFree(Context &context, Thread &, const char *address) {
    if (const std::shared_ptr<Buffer> buffer = findBuffer(address))
      context.globalShadow.forget(buffer->start, buffer->bytes);
  }
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_GLOBALRACES_H
