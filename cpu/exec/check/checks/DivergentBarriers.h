// Reports "divergent barrier": the threads of a block wait at different
// barriers, or a part of a warp ends without reaching a barrier at which others
// wait. GPUs often let both pass. A warp that has ended as a whole is no error.

#ifndef GANTRY_CPU_EXEC_CHECK_CHECKS_DIVERGENTBARRIERS_H
#define GANTRY_CPU_EXEC_CHECK_CHECKS_DIVERGENTBARRIERS_H

#include "cpu/exec/check/Check.h"
#include "runtime/support/Text.h"

#include <utility>

namespace gantry::cpu::check {

class DivergentBarrierCheck : public Check {
public:
  void onBlockBegin(Context &context) {
    std::fill_n(blocks.begin(), context.call->clusterBlocks(), Block());
  }

  void onThreadEnd(Context &context, Thread &thread) {
    Block &block = blocks[thread.rank()];
    const uint32_t number = thread.index % simt::kMaxThreadsPerBlock;
    const unsigned size = context.call->kernel.warpSize, warp = number / size;
    const unsigned lanes =
        std::min(size, context.call->blockThreads() - warp * size);
    if (block.ended[warp]++ == 0)
      block.firstEnded[warp] = &thread;
    if (block.ended[warp] == lanes)
      block.firstEnded[warp] = nullptr;
  }

  void onBarrierArrive(Context &context, Thread &thread) {
    if (context.moduleInfo->sites[thread.waitSite].kind != Site::BlockBarrier)
      return;
    const Thread *&first = blocks[thread.rank()].firstWaiting;
    if (!first)
      first = &thread;
    if (thread.waitSite != first->waitSite)
      context.stop(Fault::Kind::Stopped, thread, thread.waitSite, [&] {
        return concat("divergent barrier: the thread waits here, but ",
                      context.nameThread(first->index, first->waitSite),
                      " waits at another barrier");
      });
  }

  void onBarrierOpen(Context &context, uint32_t rank) {
    const Thread *waiter = std::exchange(blocks[rank].firstWaiting, nullptr);
    const auto &first = blocks[rank].firstEnded;
    const auto *ended = std::ranges::find_if(first, std::identity());
    if (waiter && ended != first.end())
      context.noteFault(Fault::Kind::Stopped, *waiter, waiter->waitSite,
                        concat("divergent barrier: the thread waits here, but ",
                               context.nameThread((*ended)->index, 0),
                               " has ended without waiting"));
  }

private:
  static constexpr size_t kWarps =
      simt::kMaxThreadsPerBlock / simt::kMinWarpSize;

  struct Block {
    /// The first thread to arrive since the barrier last opened, or null.
    const Thread *firstWaiting;
    /// For each warp, how many lanes have ended, and if that is only some of
    /// them, the first.
    std::array<uint8_t, kWarps> ended;
    std::array<const Thread *, kWarps> firstEnded;
  };

  std::array<Block, simt::kMaxClusterBlocks> blocks = {};
};

} // namespace gantry::cpu::check

#endif // GANTRY_CPU_EXEC_CHECK_CHECKS_DIVERGENTBARRIERS_H
