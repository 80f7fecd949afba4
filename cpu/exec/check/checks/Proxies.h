// Reports "missing fence". wgmma and bulk copies read memory through proxies of
// their own, which see a thread's ordinary writes only after a proxy fence.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_PROXIES_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_PROXIES_H

#include "cpu/abi/EncodedMap.h"
#include "cpu/exec/check/Check.h"
#include "cpu/exec/check/Wording.h"
#include "runtime/support/Text.h"

#include <map>

namespace gantry::cpu::check {

class ProxyCheck : public Check {
public:
  void onBlockBegin(Context &) {
    acquired.clear();
    released = 0;
  }

  void onNote(Context &context, Thread &thread, Note note, uint64_t value) {
    if (note == Note::AsyncProxyFence)
      context.order.noteProxyFence(thread.index);
    else if (note == Note::TensorMapAcquire)
      acquired[value] = context.order.tick();
    else if (note == Note::TensorMapRelease)
      released = context.order.tick();
  }

  void onDeviceAccess(Context &context, const KernelAccess &access) {
    const std::vector<Site> &sites = context.moduleInfo->sites;
    const Site::Kind kind = sites[access.site].kind;
    if (!access.window || access.kind != Access::Read ||
        (kind != Site::Wgmma && kind != Site::BulkStore))
      return;
    Epoch last = 0;
    context.workgroupShadow.forEachWrite(
        access.window->shadowIndexOf(access.address), access.bytes,
        [&](Epoch write, size_t) {
          if (std::exchange(last, write) == write || siteOf(write) == 0 ||
              sites[siteOf(write)].kind != Site::Plain ||
              context.order.isBehindProxyFence(write, access.thread.index))
            return;
          context.stop(Fault::Kind::Stopped, access.thread, access.site, [&] {
            return concat("missing fence: the ", nameOf(kind), "'s ",
                          access.describeIn(access.window->extent),
                          ", with no fence.proxy.async after the write by ",
                          context.nameThread(threadOf(write), siteOf(write)));
          });
        });
  }

  void onTensorMap(Context &context, Thread &thread, const char *map,
                   bool isStale) {
    if (!isStale && context.isPrivate(map))
      return;
    const Stamp write =
        context.globalShadow.findWrite(map, tma::EncodedMap::kOpaqueBytes);
    const Epoch own = write.cluster == context.order.cluster ? write.epoch : 0;
    const auto fence = acquired.find(reinterpret_cast<uintptr_t>(map));
    const bool lacksAcquire =
        isStale ||
        (write.epoch && (fence == acquired.end() || own >= fence->second));
    if (lacksAcquire || (own && own >= released))
      context.stop(Fault::Kind::Stopped, thread, thread.waitSite, [&] {
        return concat("missing fence: the tensor map at ",
                      static_cast<const void *>(map),
                      " has been written, and the block has made no "
                      "fence.proxy.tensormap::generic.",
                      lacksAcquire ? "acquire on it" : "release", " since");
      });
  }

private:
  /// The times of the latest acquire of each tensor map, and of the latest
  /// release of any.
  std::map<uintptr_t, Time> acquired;
  Time released = 0;
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_PROXIES_H
