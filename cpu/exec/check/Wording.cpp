// Names the two sides of a race, and what would have ordered them.

#include "cpu/exec/check/Wording.h"

#include "cpu/exec/check/Context.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {
namespace {

std::string describeAccess(const Context &context, const Origin &origin) {
  const MemoryAccess &access = origin.access;
  if (!origin.array.empty())
    return access.describeIn(
        {origin.array.data(), origin.array.size(), Extent::Kind::Private});
  if (const Window *window = context.layout.find(access.address))
    return access.describeIn(window->extent);
  const std::shared_ptr<Buffer> buffer = findBuffer(access.address);
  return buffer ? access.describeIn(*buffer) : access.describe();
}

} // namespace

const char *nameOf(Site::Kind kind) {
  constexpr const char *names[] = {"wgmma", "cp.async", "bulk copy",
                                   "bulk store"};
  return names[kind - Site::Wgmma];
}

const char *nameOfWait(Site::Kind kind) {
  constexpr const char *names[] = {
      "wgmma.wait_group", "cp.async.commit_group and cp.async.wait_group",
      "a wait for an mbarrier that expects all its bytes",
      "cp.async.bulk.commit_group and cp.async.bulk.wait_group"};
  return names[kind - Site::Wgmma];
}

const char *remedyFor(const Context &context, const Origin &origin,
                      uint32_t site) {
  const Conflict &conflict = origin.conflict;
  if (isAtomic(origin.access.kind) && isAtomic(conflict.access))
    return "; the scope of each atomic must include the other's thread";
  if (!conflict.cluster)
    return "";
  const HappensBefore &order = context.order;
  const Stamp other = {conflict.epoch, *conflict.cluster};
  if (order.lacksOnlyAcquire(other, origin.thread))
    return "; that was released, but no acquire or fence of a wide enough "
           "scope follows the read of the flag";
  const Stamp own = {order.epoch(origin.thread, site), order.cluster};
  return order.scopeOf(other, own) == Scope::Device
             ? "; make both atomic, or put a release and an acquire of the "
               "device's scope between them"
             : "; make both atomic, or put a barrier between them";
}

std::string describe(const Context &context, const Origin &origin) {
  if (origin.absentLane)
    return concat("absent lane: use of what a shuffle read from lane ",
                  *origin.absentLane,
                  ", which has ended, does not exist or is not in its mask");
  const std::string what = describeAccess(context, origin);
  const auto &[epoch, access, cluster] = origin.conflict;
  if (!epoch)
    return concat("never written: ", what);
  const std::string other =
      context.nameThread(threadOf(epoch), siteOf(epoch), cluster);
  const Site::Kind kind = context.moduleInfo->sites[siteOf(epoch)].kind;
  const bool isAsynchronous = kind >= Site::Wgmma;
  if ((epoch & kPending) && isAsynchronous)
    return concat("missing wait: ", what, ", which the pending ", nameOf(kind),
                  " of ", other, " writes; it needs ", nameOfWait(kind),
                  " first");
  return concat("race: ", what,
                cluster ? ", with nothing to order it" : ", with no barrier",
                " after the ",
                isAsynchronous ? concat(nameOf(kind), "'s ") : "",
                nameOf(access), " by ", other, origin.remedy);
}

} // namespace gantry::cpu::check
