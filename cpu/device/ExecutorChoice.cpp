// Decides when to compile a kernel as loops, and explains the decision.

#include "cpu/device/ExecutorChoice.h"

#include "cpu/compiler/loops/Compile.h"
#include "cpu/exec/loops/Runner.h"
#include "runtime/support/Error.h"
#include "runtime/support/process/ErrorPolicy.h"

namespace gantry::cpu {
namespace {

/// A launch this large spends about as long on fibers as it takes to compile.
constexpr double kManyThreads = 1 << 18;
/// A smaller launch is not worth a look in the disk cache, and the linking of
/// what is there.
constexpr double kSomeThreads = 1 << 9;

/// How long a kernel must run on fibers before it is compiled as loops. This is
/// roughly a quarter of what compiling would take. Most kernels of a test suite
/// never run for that long.
std::chrono::nanoseconds worthCompiling(const Kernel &kernel) {
  return std::chrono::milliseconds(4) +
         std::chrono::microseconds(50) * kernel.instructions;
}

std::atomic<CpuExecutor> &chosenExecutor() {
  static std::atomic<CpuExecutor> chosen = settings().cpuExecutor;
  return chosen;
}

/// Only the fiber executor can run the blocks of such a launch together.
bool needsFibers(const KernelCall &call) {
  return call.clusterBlocks() > 1 || call.isCooperative;
}

std::string describe(const loops::Code &code) {
  if (code.runWarp)
    return concat("warps, ", code.gangs.width, " wide");
  return code.whyNarrow.empty() ? concat("loops, ", code.gangs.width, " wide")
                                : concat("loops, 1 wide: ", code.whyNarrow);
}

} // namespace

void useExecutor(CpuExecutor executor) { chosenExecutor().store(executor); }

bool ExecutorChoice::begin(const Program &program, const KernelCall &call) {
  const CpuExecutor chosen = chosenExecutor().load();
  if (const char *why = program.whyOnFibers();
      why || chosen == CpuExecutor::Fibers) {
    explain(call, why ? why : "fibers: GANTRY_CPU_EXECUTOR says so");
    return false;
  }
  if (needsFibers(call) && isDecided() && compiled.run) {
    explain(
        call,
        "fibers: it was compiled for launches with no cluster or cooperation");
    return false;
  }
  double threads = 1;
  for (size_t axis = 0; axis < 3; ++axis)
    threads *= static_cast<double>(call.grid[axis]) * call.block[axis];
  if (!isDecided() &&
      (chosen == CpuExecutor::Loops || threads >= kManyThreads)) {
    const std::lock_guard lock(deciding);
    decide(program, call, /*mayCompile=*/true);
  } else if (!isDecided() && threads >= kSomeThreads &&
             !hasLookedInCache.exchange(true)) {
    const std::lock_guard lock(deciding);
    decide(program, call, /*mayCompile=*/false);
  }
  explain(call, isDecided() ? decision.c_str()
                            : "fibers: it has had too little work to be worth "
                              "compiling as loops");
  return true;
}

const loops::Code *ExecutorChoice::code(const Program &program,
                                        const KernelCall &call) {
  if (!isDecided() &&
      nanosecondsOnFibers.load() >= worthCompiling(call.kernel).count()) {
    // Other threads go on with fibers meanwhile.
    if (const std::unique_lock lock(deciding, std::try_to_lock); lock) {
      decide(program, call, /*mayCompile=*/true);
      explain(call, decision.c_str());
    }
  }
  return isDecided() &&
                 (compiled.runWarp || (compiled.run && !needsFibers(call)))
             ? &compiled
             : nullptr;
}

void ExecutorChoice::decide(const Program &program, const KernelCall &call,
                            bool mayCompile) {
  if (isDecided())
    return;
  try {
    std::optional<loops::Code> code =
        mayCompile
            ? loops::compile(program, call.kernel, call.block,
                             needsFibers(call), loops::failureCalls())
            : loops::findCompiled(program, call.kernel, call.block,
                                  needsFibers(call), loops::failureCalls());
    if (!code)
      return;
    compiled = std::move(*code);
    decision = describe(compiled);
  } catch (const std::exception &why) {
    decision = concat("fibers: ", why.what());
  }
  decided.store(true);
}

void ExecutorChoice::explain(const KernelCall &call, const char *text) {
  if (explanation.exchange(text) != text && settings().cpuExplain)
    notify(concat('\'', call.kernel.name, "' in blocks of ",
                  join(call.block, " x "), " runs on ", text));
}

} // namespace gantry::cpu
