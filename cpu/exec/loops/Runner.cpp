// Provides the memory that a kernel's loops run in, and turns their failures
// into faults.

#include "cpu/exec/loops/Runner.h"

#include "cpu/abi/Operations.h"
#include "cpu/exec/common/Faults.h"
#include "cpu/exec/fibers/Block.h"
#include "runtime/support/Text.h"
#include "runtime/support/os/Mapping.h"
#include "runtime/support/process/CrashGuard.h"
#include "runtime/support/process/PerThread.h"

namespace gantry::cpu::loops {
namespace {

/// Memory with kSlackBytes on each side. It grows to the largest size that its
/// host thread has needed. A shared address of 32 bits must be an offset from
/// zero.
class Area {
public:
  char *reserve(size_t bytes) {
    if (pages.size() < bytes + 2 * kSlackBytes)
      pages = Mapping::withLowBitsZero(bytes + 2 * kSlackBytes,
                                       /*guardBytes=*/1 << 20, kSlackBytes);
    return pages.data() + kSlackBytes;
  }

private:
  Mapping pages;
};

struct Workspace {
  Area shared, privates, saved;
};

struct Run : Progress {
  const KernelCall &call;
  std::optional<Fault> fault = {};

  /// Keeps the first fault. The block runs to its end, as on fibers, and no
  /// other starts.
  void fail(Fault::Kind kind, std::string_view where, std::string_view what) {
    endX = 0;
    if (!fault)
      fault = faultIn(call.kernel, kind, where, what);
  }

  std::string locationOf(uint32_t thread) const {
    return describeThread(block, coordinatesOf(thread, call.block));
  }
};

void assertFail(Run &run, uint32_t thread, const char *message,
                const char *file, uint32_t line, const char *function) {
  const std::string where = run.locationOf(thread);
  run.fail(Fault::Kind::Assertion, where,
           reportAssertion(where, message, file, line, function));
}

void trap(Run &run, uint32_t thread) {
  run.fail(Fault::Kind::Stopped, run.locationOf(thread),
           describeCrash({Crash::Kind::Trap}).message);
  abandonGuardedCode("");
}

/// A signal does not say which lane caused it. Fibers can tell, so the block
/// runs once more on them. That is harmless, because the device has failed and
/// its memory no longer counts.
Fault explainCrash(const Crash &crash, const Run &run, const Gangs &gangs,
                   BlockHost &host) {
  const Fault seen = describeCrashOfGang(crash);
  if (gangs.width > 1)
    if (std::optional<Fault> again = runBlock(run.call, run.block, host);
        again && again->kind == seen.kind)
      return std::move(*again);
  const unsigned column = run.gang % gangs.perRow() * gangs.width;
  const unsigned others = std::min(gangs.width, gangs.rowLength - column) - 1;
  const std::string first =
      run.locationOf(run.gang / gangs.perRow() * gangs.rowLength + column);
  return faultIn(run.call.kernel, seen.kind, orOneOfNext(first, others),
                 seen.message);
}

} // namespace

std::optional<Fault> runBlocks(const Code &code, const KernelCall &call,
                               uint64_t first, uint64_t end, BlockHost &host) {
  char *shared = nullptr, *privates = nullptr, *saved = nullptr;
  try {
    Workspace &space = PerThread<Workspace>::get();
    shared = space.shared.reserve(simt::kMaxSharedBytes +
                                  simt::kDynamicSharedAlignment);
    privates = space.privates.reserve(code.privateBytes);
    saved = space.saved.reserve(code.savedBytes);
  } catch (const std::bad_alloc &) {
    return Fault{Fault::Kind::Stopped,
                 concat('\'', call.kernel.name,
                        "': out of host memory for the threads of a block")};
  }
  Run run = {{call.grid, {}, 0, 0}, call};
  const auto crash = runGuarded([&] {
    while (first < end && !run.fault) {
      run.block = coordinatesOf(first, call.grid);
      const uint64_t count =
          std::min<uint64_t>(end - first, call.grid[0] - run.block[0]);
      run.endX = run.block[0] + count;
      code.run(call.arguments.data(), &run, shared, privates, saved);
      first += count;
    }
  });
  if (crash && !run.fault)
    return explainCrash(*crash, run, code.gangs, host);
  return std::move(run.fault);
}

simt::HostSymbols failureCalls() {
  return {{kAssertSymbol, reinterpret_cast<void *>(assertFail)},
          {kTrapSymbol, reinterpret_cast<void *>(trap)}};
}

} // namespace gantry::cpu::loops
