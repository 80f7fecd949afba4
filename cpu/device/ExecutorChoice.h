// Chooses which executor runs a kernel: fibers, which can run anything and are
// ready when the module has loaded, or vectorised loops, which are faster but
// must be compiled for each shape of block.
//
// This is tiered compilation. A kernel starts on fibers, and is compiled as
// loops once a launch is large enough, or it has run long enough, to repay
// that.

#ifndef GANTRY_CPU_DEVICE_EXECUTORCHOICE_H
#define GANTRY_CPU_DEVICE_EXECUTORCHOICE_H

#include "cpu/abi/Loops.h"
#include "cpu/exec/common/Launch.h"
#include "runtime/support/process/Settings.h"

#include <atomic>
#include <chrono>
#include <mutex>

namespace gantry::cpu {

/// The choice for one kernel with one shape of block. Any thread may call it.
class ExecutorChoice {
public:
  /// Call this before each launch. Returns false if the whole launch must run
  /// with a fiber for each thread. It first compiles the loops if the launch is
  /// large or the settings ask for loops. Otherwise it loads them if the disk
  /// cache has them.
  bool begin(const Program &program, const KernelCall &call);

  /// Returns the loops to run the next blocks with, or null for fibers. The
  /// first caller to find that the kernel has spent long enough on fibers
  /// compiles them, while other threads go on with fibers. This object owns the
  /// result.
  const loops::Code *code(const Program &program, const KernelCall &call);

  /// Whether compiling as loops has been tried, with or without success.
  bool isDecided() const { return decided.load(); }
  void noteTimeOnFibers(std::chrono::nanoseconds time) {
    nanosecondsOnFibers += time.count();
  }

  /// Says which executor the last launch got and why, such as "fibers: it is
  /// recursive". Returns null before the first launch.
  const char *executor() const { return explanation.load(); }

private:
  void decide(const Program &program, const KernelCall &call, bool mayCompile);
  void explain(const KernelCall &call, const char *text);

  std::atomic<int64_t> nanosecondsOnFibers = 0;
  std::atomic<const char *> explanation = nullptr;
  std::atomic<bool> hasLookedInCache = false;
  std::mutex deciding;
  /// Once this is set, `compiled` and `decision` never change, and may be read
  /// without the lock.
  std::atomic<bool> decided = false;
  loops::Code compiled = {};
  std::string decision;
};

/// A kernel's choices, one for each shape of block that it has been launched
/// with. The Kernel owns it. Any thread may call it.
class ExecutorChoices {
public:
  ExecutorChoice &of(Dim3 block) {
    const std::lock_guard lock(mutex);
    return byBlock[block];
  }

private:
  std::mutex mutex;
  std::map<Dim3, ExecutorChoice> byBlock;
};

/// Overrides GANTRY_CPU_EXECUTOR for the launches that start from now on.
void useExecutor(CpuExecutor executor);

} // namespace gantry::cpu

#endif // GANTRY_CPU_DEVICE_EXECUTORCHOICE_H
