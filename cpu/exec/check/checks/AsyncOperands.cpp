// Keeps the operands of each thread's unfinished products and bulk stores.

#include "cpu/exec/check/checks/AsyncOperands.h"

#include "cpu/exec/check/Wording.h"
#include "runtime/support/Text.h"

namespace gantry::cpu::check {
namespace {

uint32_t firstLaneOf(const Thread &thread) {
  return thread.index & -simt::kMinWarpSize;
}

} // namespace

void AsyncOperandCheck::onDeviceAccess(Context &context,
                                       const KernelAccess &access) {
  const Site::Kind kind = context.moduleInfo->sites[access.site].kind;
  const bool isSource = access.window && access.kind == Access::Read;
  const bool isDestination = !access.window && access.kind == Access::Write;
  if ((kind != Site::Wgmma && kind != Site::BulkStore) ||
      (!isSource && !isDestination))
    return;
  if (isDestination)
    context.globalShadow.markPending(access.address, access.bytes);
  Issuer &own = issuers[access.thread.index];
  // A product gets its number once it has been made. A store has its group's.
  const uint32_t operation =
      1 + (kind == Site::Wgmma ? own.products : own.storeGroups);
  Operands &operands = kind == Site::Wgmma
                           ? issuers[firstLaneOf(access.thread)].factors
                       : isSource ? own.sources
                                  : own.destinations;
  const bool isNew = operands.empty() ||
                     operands.back().operation != operation ||
                     operands.back().site != access.site;
  if (!isNew && operands.back().start + operands.back().bytes == access.address)
    operands.back().bytes += access.bytes;
  else
    operands.push_back({access.address, static_cast<uint32_t>(access.bytes),
                        operation, access.thread.index, access.site,
                        context.order.tick()});
}

void AsyncOperandCheck::requireUnchanged(Context &context,
                                         const Operand &operand) {
  const Window &window = *context.layout.find(operand.start);
  const auto [write, offset] = context.workgroupShadow.findWriteSince(
      window.shadowIndexOf(operand.start), operand.bytes, operand.issued);
  if (!write)
    return;
  const Site::Kind kind = context.moduleInfo->sites[operand.site].kind;
  context.noteFault(
      Fault::Kind::Stopped, context.threads[threadOf(write)], siteOf(write),
      concat("missing wait: write at offset ",
             operand.start + offset - window.extent.start, " of ",
             window.extent.describe(), ", which the pending ", nameOf(kind),
             " of ", context.nameThread(operand.thread, operand.site),
             " reads; it needs ", nameOfWait(kind), " first"));
}

void AsyncOperandCheck::finishReads(Context &context, const Thread &waiter,
                                    Operands &operands, uint32_t last) {
  for (; !operands.empty() && operands.front().operation <= last;
       operands.pop_front()) {
    const Operand &operand = operands.front();
    requireUnchanged(context, operand);
    context.workgroupShadow.access<Access::Read>(
        context.layout.find(operand.start)->shadowIndexOf(operand.start),
        operand.bytes, waiter.index, operand.site, [](Conflict) {},
        [](size_t, size_t) {});
  }
}

void AsyncOperandCheck::onNote(Context &context, Thread &thread, Note note,
                               uint64_t value) {
  if (note > Note::WaitForStores)
    return;
  Issuer &own = issuers[thread.index];
  if (note == Note::WgmmaFence) {
    own.sinceFence = Issuer::Nothing;
  } else if (note == Note::WgmmaCommit) {
    own.productGroups.push_back(own.products);
  } else if (note == Note::WgmmaWait) {
    if (own.sinceFence == Issuer::Nothing)
      own.sinceFence = Issuer::Wait;
    for (; own.productGroups.size() > value; own.productGroups.pop_front())
      own.productsDone = own.productGroups.front();
    finishReads(context, thread, issuers[firstLaneOf(thread)].factors,
                own.productsDone);
  } else if (note == Note::CommitStores) {
    ++own.storeGroups;
  } else {
    const uint32_t last =
        own.storeGroups - std::min<uint64_t>(value, own.storeGroups);
    finishReads(context, thread, own.sources, last);
    for (Operands &written = own.destinations;
         note == Note::WaitForStores && !written.empty() &&
         written.front().operation <= last;
         written.pop_front())
      context.globalShadow.finishPending(written.front().start,
                                         written.front().bytes, thread.index);
  }
}

void AsyncOperandCheck::onBlockEnd(Context &context) {
  for (const auto &[thread, issuer] : issuers)
    for (const Operands *operands : {&issuer.factors, &issuer.sources})
      for (const Operand &operand : *operands)
        requireUnchanged(context, operand);
  for (const auto &[thread, issuer] : issuers)
    if (!issuer.sources.empty() &&
        std::ranges::all_of(context.threads, &Thread::hasEnded))
      context.noteFault(
          Fault::Kind::Stopped, context.threads[thread],
          issuer.sources.front().site,
          "missing wait: the block ends while this bulk store may still read "
          "its workgroup memory; it needs cp.async.bulk.commit_group and "
          "cp.async.bulk.wait_group first");
}

uint64_t AsyncOperandCheck::issueWgmma(Context &context, const Thread &thread,
                                       bool isComputed) {
  Issuer &own = issuers[thread.index];
  if (own.sinceFence == Issuer::NoFence)
    context.stop(Fault::Kind::Stopped, thread, thread.waitSite, [] {
      return "missing fence: no wgmma.fence comes before the thread's first "
             "wgmma";
    });
  if (isComputed && own.sinceFence == Issuer::WaitAndUse)
    context.stop(Fault::Kind::Stopped, thread, thread.waitSite, [] {
      return "missing fence: no wgmma.fence comes between the writing of the "
             "accumulator and this wgmma";
    });
  return uint64_t{++own.products} << 32 | thread.waitSite;
}

void AsyncOperandCheck::useAccumulator(Context &context, const Thread &thread,
                                       uint64_t ticket, uint32_t site) {
  if (ticket == 0)
    return;
  Issuer &own = issuers[thread.index];
  if (own.sinceFence == Issuer::Wait)
    own.sinceFence = Issuer::WaitAndUse;
  if (ticket >> 32 <= own.productsDone)
    return;
  context.stop(Fault::Kind::Stopped, thread, site, [&] {
    const bool isCommitted =
        !own.productGroups.empty() && ticket >> 32 <= own.productGroups.back();
    return concat("missing wait: use of the accumulator of the pending wgmma "
                  "of ",
                  context.nameThread(thread.index, ticket & UINT32_MAX),
                  "; it needs ", isCommitted ? "" : "wgmma.commit_group and ",
                  nameOfWait(Site::Wgmma), " first");
  });
}

} // namespace gantry::cpu::check
