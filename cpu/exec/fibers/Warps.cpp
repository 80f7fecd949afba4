// Gathers the lanes of a warp operation and computes its results.

#include "cpu/exec/fibers/Warps.h"

#include <algorithm>
#include <bit>
#include <bitset>

namespace gantry::cpu::fibers {
namespace {

using simt::LaneMask;

LaneMask bitOf(uint32_t lane) { return LaneMask{1} << lane; }

uint32_t combine(simt::Reduction kind, uint32_t a, uint32_t b) {
  using enum simt::Reduction;
  switch (kind) {
  case Add:
    return a + b;
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case Min:
    return std::min<int32_t>(a, b);
  case Max:
    return std::max<int32_t>(a, b);
  case UMin:
    return std::min(a, b);
  case UMax:
    break;
  }
  return std::max(a, b);
}

} // namespace

void Warps::reset(const KernelCall &call, unsigned width,
                  BlockObserver *blockObserver) {
  observer = blockObserver;
  isLockstep = call.kernel.isLockstep;
  converging.clear();
  yielded.clear();
  warpSize = call.kernel.warpSize;
  const unsigned threads = call.blockThreads();
  for (uint32_t rank = 0; rank < call.clusterBlocks(); ++rank)
    for (unsigned first = 0; first < threads; first += warpSize) {
      Warp &warp = warps[rank * kWarpsInBlock + first / warpSize];
      warp.live = width > 1 ? 1
                            : ~LaneMask{0} >>
                                  (64 - std::min(warpSize, threads - first));
      warp.waiting = 0;
    }
}

uint64_t Warps::exchange(Scheduler &scheduler, const WarpOperation &operation) {
  Fiber &self = scheduler.running();
  const LaneMask own = self.laneBit();
  self.operation = operation;
  // A lane that is not in its own mask takes no part. PTX leaves that
  // undefined, but gpu.shuffle does it on the lanes beyond its width.
  if (!(operation.mask & own)) {
    if (observer && !isLockstep && operation.op != simt::Op::Shuffle)
      observer->noteOutsideMask(self.thread);
    self.operation.mask = own;
  }
  Warp &warp = warps[self.warp];
  warp.waiting |= own;
  completeIfFull(scheduler, warp, self.operation);
  scheduler.suspend();
  return self.result;
}

void Warps::completeAllFull(Scheduler &scheduler, Warp &warp) {
  simt::forEachLane(warp.waiting, [&](int lane) {
    if (warp.waiting & bitOf(lane))
      completeIfFull(scheduler, warp, warp.lanes[lane]->operation);
  });
}

void Warps::runCollective(Warp &warp, LaneMask members,
                          const WarpOperation &operation) {
  const size_t inputs = operation.value, outputs = operation.operand;
  const size_t step = warpSize;
  uint32_t *all = words.data();
  simt::forEachLane(members, [&](int lane) {
    const uint32_t *own = warp.lanes[lane]->operation.words;
    for (size_t i = 0; i < inputs; ++i)
      all[i * step + lane] = own[i];
  });
  operation.function(operation.argument, all, members);
  simt::forEachLane(members, [&](int lane) {
    uint32_t *own = warp.lanes[lane]->operation.words;
    for (size_t i = 0; i < outputs; ++i)
      own[i] = all[i * step + lane];
  });
}

void Warps::completeIfFull(Scheduler &scheduler, Warp &warp,
                           const WarpOperation &operation) {
  const LaneMask members = operation.mask & warp.live;
  if ((warp.waiting & members) != members)
    return;
  bool agreed = true;
  std::optional<uint32_t> total;
  LaneMask ballot = 0;
  simt::forEachLane(members, [&](int lane) {
    const WarpOperation &other = warp.lanes[lane]->operation;
    agreed &= other.op == operation.op &&
              other.function == operation.function &&
              other.argument == operation.argument &&
              (other.mask & warp.live) == members;
    ballot |= other.value != 0 ? bitOf(lane) : 0;
    if (operation.op == simt::Op::Reduce)
      total = total ? combine(simt::Reduction{operation.operand}, *total,
                              other.value)
                    : other.value;
  });
  if (!agreed) // Some are still in an earlier operation, with another mask.
    return;

  warp.waiting &= ~members;
  if (observer)
    observer->noteWarpSync(&warp - warps.data(), members, members == warp.live);
  if (operation.function)
    runCollective(warp, members, operation);
  simt::forEachLane(members, [&](int lane) {
    Fiber &fiber = *warp.lanes[lane];
    const uint32_t source = fiber.operation.operand;
    if (operation.op == simt::Op::Shuffle)
      fiber.result =
          warp.lanes[source < simt::kMaxWarpSize && members & bitOf(source)
                         ? source
                         : lane]
              ->operation.value;
    else
      fiber.result = total ? *total : ballot;
    scheduler.makeReady(&fiber);
  });
}

LaneMask Warps::converge(Scheduler &scheduler, uint32_t site) {
  Fiber &self = scheduler.running();
  self.operation.operand = site;
  converging.push_back(&self);
  scheduler.suspend();
  return self.result;
}

void Warps::yield(Scheduler &scheduler, uint32_t site) {
  Fiber &self = scheduler.running();
  self.operation.operand = site;
  yielded.push_back(&self);
  scheduler.suspend();
}

template <typename IsDue>
bool Warps::releaseYieldedIf(Scheduler &scheduler, IsDue isDue) {
  sortByThread(yielded);
  return std::erase_if(yielded, [&](Fiber *fiber) {
           if (!isDue(fiber))
             return false;
           scheduler.makeReady(fiber);
           return true;
         }) != 0;
}

template <typename IsDue>
bool Warps::releaseConvergedIf(Scheduler &scheduler, IsDue isDue) {
  const auto siteOf = [](const Fiber *fiber) {
    return std::pair(fiber->warp, fiber->operation.operand);
  };
  std::ranges::sort(converging, {}, [&](const Fiber *fiber) {
    return std::pair(siteOf(fiber), fiber->lane());
  });
  std::bitset<kWarps> heldWarps;
  for (const Fiber *fiber : scheduler.spinningFibers())
    heldWarps[fiber->warp] = isLockstep;

  auto kept = converging.begin();
  for (auto first = converging.begin(); first != converging.end();) {
    const std::span group(first,
                          std::ranges::upper_bound(first, converging.end(),
                                                   siteOf(*first), {}, siteOf));
    first += group.size();
    const uint32_t warp = group[0]->warp;
    const bool isHeld = heldWarps[warp] || !std::ranges::all_of(group, isDue);
    heldWarps[warp] = isLockstep;
    LaneMask lanes = 0;
    for (const Fiber *fiber : group)
      lanes |= fiber->laneBit();
    if (observer && isLockstep && !isHeld)
      observer->noteWarpSync(warp, lanes, lanes == warps[warp].live);
    for (Fiber *fiber : group) {
      fiber->result = lanes;
      if (isHeld)
        *kept++ = fiber;
      else
        scheduler.makeReady(fiber);
    }
  }
  const bool hasReleased = kept != converging.end();
  converging.erase(kept, converging.end());
  return hasReleased;
}

void Warps::releaseConverged(Scheduler &scheduler) {
  releaseConvergedIf(scheduler, [](const Fiber *) { return true; });
}

void Warps::releaseEarliest(Scheduler &scheduler) {
  const auto siteOf = [](const Fiber *fiber) {
    return fiber->operation.operand;
  };
  const uint32_t earliest = siteOf(std::ranges::min(yielded, {}, siteOf));
  if (!hasConverging() ||
      !releaseConvergedIf(scheduler, [&](const Fiber *fiber) {
        return siteOf(fiber) < earliest;
      }))
    releaseYieldedIf(scheduler, [&](const Fiber *fiber) {
      return siteOf(fiber) == earliest;
    });
}

bool Warps::releaseLagging(Scheduler &scheduler, uint32_t warp,
                           LaneMask lanes) {
  const auto isLagging = [&](const Fiber *fiber) {
    return fiber->warp == warp && (fiber->laneBit() & lanes) != 0;
  };
  return releaseYieldedIf(scheduler, isLagging) ||
         releaseConvergedIf(scheduler, isLagging);
}

} // namespace gantry::cpu::fibers
