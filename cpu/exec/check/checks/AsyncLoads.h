// Reports "missing wait" for a copy to workgroup memory whose source is written
// before its wait, and for a bulk copy that its block does not wait for at all.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_ASYNCLOADS_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_ASYNCLOADS_H

#include "cpu/exec/check/Check.h"
#include "cpu/exec/check/Wording.h"
#include "runtime/support/Text.h"

#include <map>

namespace gantry::cpu::check {

class AsyncLoadCheck : public Check {
public:
  void onBlockBegin(Context &) { pending.clear(); }

  void onCopyStart(Context &context, Thread &thread, const char *to) {
    if (context.moduleInfo->sites[thread.waitSite].kind == Site::BulkLoad)
      pending[to] = {thread.index, thread.waitSite};
  }
  void onCopyEnd(Context &, const char *to) { pending.erase(to); }

  /// Another cluster's write is an ordinary race, which the copy's read finds.
  void onCopy(Context &context, Issuer issuer, const char *from, size_t bytes) {
    const Site::Kind kind = context.moduleInfo->sites[issuer.site].kind;
    if ((kind != Site::AsyncCopy && kind != Site::BulkLoad))
      return;
    Epoch write = 0;
    if (const Window *window = context.layout.find(from)) {
      write =
          context.workgroupShadow
              .findWriteSince(window->shadowIndexOf(from), bytes, issuer.time)
              .first;
    } else if (!context.isPrivate(from)) {
      const Stamp found = context.globalShadow.findWrite(from, bytes);
      write = found.cluster == context.order.cluster ? found.epoch : 0;
    }
    if (write >= issuer.time)
      context.stop(Fault::Kind::Stopped, context.threads[threadOf(write)],
                   siteOf(write), [&] {
                     return concat(
                         "missing wait: write to the source of the pending ",
                         nameOf(kind), " of ",
                         context.nameThread(issuer.thread, issuer.site),
                         "; it needs ", nameOfWait(kind), " first");
                   });
  }

  void onBlockEnd(Context &context) {
    if (pending.empty() ||
        !std::ranges::all_of(context.threads, &Thread::hasEnded))
      return;
    const auto [thread, site] = pending.begin()->second;
    context.noteFault(
        Fault::Kind::Stopped, context.threads[thread], site,
        concat("missing wait: the block ends while this bulk copy may still "
               "write its workgroup memory; it needs ",
               nameOfWait(Site::BulkLoad), " first"));
  }

private:
  /// The thread and the site of each unfinished bulk copy, by its destination.
  std::map<const char *, std::pair<uint32_t, uint32_t>> pending;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_ASYNCLOADS_H
