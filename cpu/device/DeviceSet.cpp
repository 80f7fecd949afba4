// Spreads a launch's blocks over host threads, and keeps each device's fault
// and the kernels' output.

#include "cpu/device/DeviceSet.h"

#include "cpu/abi/Hostcall.h"
#include "cpu/abi/NvidiaChips.h"
#include "cpu/device/ExecutorChoice.h"
#include "cpu/device/Findings.h"
#include "cpu/device/FloatEnvironment.h"
#include "cpu/device/ProfiledLaunch.h"
#include "cpu/exec/check/Buffers.h"
#include "cpu/exec/check/CheckedRun.h"
#include "cpu/exec/check/DevicePages.h"
#include "cpu/exec/check/StreamOrder.h"
#include "cpu/exec/common/Faults.h"
#include "cpu/exec/common/Interrupts.h"
#include "cpu/exec/common/Shuffler.h"
#include "cpu/exec/fibers/Block.h"
#include "cpu/exec/loops/Runner.h"
#include "runtime/support/Error.h"
#include "runtime/support/os/Debugger.h"
#include "runtime/support/process/Checking.h"
#include "runtime/support/process/CrashGuard.h"
#include "runtime/support/process/ErrorPolicy.h"
#include "runtime/support/process/Output.h"
#include "runtime/support/process/Settings.h"
#include "runtime/support/process/WorkerCount.h"

#include <latch>
#include <thread>

namespace gantry::cpu {
namespace {

/// However large the blocks are, this many more than the workers can wait for
/// each other.
constexpr unsigned kLeastSpareThreads = 256;
/// With more running blocks than this for each worker, a stalled one sleeps.
constexpr unsigned kLeastCrowd = 16;
constexpr std::chrono::microseconds kSleepForEachInCrowd(100);
constexpr uint64_t kMaxThreadsInShare = 1 << 20, kShuffledBlocks = 64;
constexpr std::chrono::seconds kStallWarningTimeout(3);
/// How often a launch gives way, and for how long at most.
constexpr unsigned kMostGuests = 4;
constexpr std::chrono::seconds kGuestTimeout(2);
/// Output is flushed when it reaches this size. A GPU would overwrite its
/// oldest output instead.
constexpr size_t kOutputBufferBytes = 1 << 20;

size_t bytesPerDevice() {
  const size_t mib = settings().cpuMemoryMib;
  return mib != 0 ? mib << 20 : physicalMemoryBytes();
}

/// Returns how many blocks of this size the chip holds at once.
unsigned residentBlocks(unsigned threads, size_t sharedBytes) {
  return ownChip().multiprocessors * ownChip().occupancy(threads, sharedBytes);
}

void delay(unsigned milliseconds) {
  if (milliseconds != 0)
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
}

} // namespace

/// One launch. Its blocks start in order, each on whichever thread is free.
/// This class treats a whole cluster as one block.
class DeviceSet::Grid final : public BlockHost,
                              public std::enable_shared_from_this<Grid> {
public:
  Grid(DeviceSet &devices, int device, std::shared_ptr<const Program> program,
       KernelCall kernelCall)
      : devices(devices), device(device), program(std::move(program)),
        call(std::move(kernelCall)),
        blocks(uint64_t{call.grid[0]} * call.grid[1] * call.grid[2] /
               call.clusterBlocks()) {}

  /// Runs the whole grid. The calling thread runs blocks too, so the grid
  /// makes progress however busy the pool is.
  void run() {
    const RunningKernel kernel(interruptsAtLaunch);
    running = &kernel;
    if (kernel.isInterrupted())
      noteFault({});
    if (hasFailed())
      return;
    if (call.observer)
      findings = std::make_unique<LaunchFindings>(*program, call);
    if (program->profile)
      counters =
          std::make_unique<ProfiledLaunch>(*program, call, devices.memory);
    if (ExecutorChoice &known = call.kernel.executorChoices->of(call.block);
        known.begin(*program, call))
      choice = &known;
    char *workspace = reinterpret_cast<char *>(&gridWorkspace);
    if (call.isCooperative) {
      call.gridWorkspace = &gridWorkspace;
      if (call.observer)
        check::addBuffer({workspace, sizeof gridWorkspace,
                          check::Extent::Kind::Registered, device});
      const std::lock_guard lock(devices.recruiting);
      recruitAll(devices.cooperativePool);
    } else if (!call.seed && !program->isDebuggable) {
      // One thread can repeat a schedule, and a debugger's user can follow it.
      recruitAll(devices.workerPool);
    }
    mayStart.count_down();
    runBlocks();
    std::unique_lock lock(mutex);
    runnerLeft.wait(lock, [&] { return runners == 0; });
    if (call.isCooperative && call.observer)
      check::removeBuffer(workspace);
    // The launch must end for the checker before a wait for it returns, though
    // a late recruit may keep this object for longer.
    call.observer.reset();
    if (counters)
      counters->end();
  }

  bool isCancelled() override {
    return hasFailed() || (findings && findings->hasLostBlock());
  }
  bool goesOnAfter(const Fault &fault) override {
    return findings && findings->goesOnInBlock(fault);
  }
  bool announceToDebugger(const Fault &fault) override {
    if (settings().onError != OnError::Abort || !hasDebugger())
      return false;
    devices.flushOutput();
    // An embedder's print sink might keep the text until the launch has ended.
    std::fprintf(
        stderr, "gantry: %s\n",
        (findings ? findings->reportOf(fault) : fault.message).c_str());
    return true;
  }
  /// Each stalled block starts two more, so that thousands are soon running.
  void noteStalled() override {
    const unsigned most = std::max(
        kLeastSpareThreads,
        residentBlocks(call.blockThreads(), call.kernel.staticSharedBytes +
                                                call.dynamicSharedBytes));
    for (int i = 0; i < 2 && nextBlock.load() < blocks && spares++ < most; ++i)
      recruit(devices.sparePool);
    const std::lock_guard lock(mutex);
    hasStalled = true;
    runnerLeft.notify_all();
  }
  void yieldToAnotherBlock() override {
    if (call.isCooperative || guests.load() >= kMostGuests ||
        nextBlock.load() >= blocks)
      return;
    std::unique_lock lock(mutex);
    const unsigned guest = guests;
    if (hasStalled || guest >= kMostGuests)
      return;
    ++guests;
    devices.sparePool.submit([self = shared_from_this(), guest] {
      self->runBlocks(1);
      const std::lock_guard held(self->mutex);
      self->hasGuestEnded[guest] = true;
      self->runnerLeft.notify_all();
    });
    runnerLeft.wait_for(lock, kGuestTimeout,
                        [&] { return hasGuestEnded[guest] || hasStalled; });
  }
  void noteStillStalled() override {
    // Many threads that only spin would starve those that have work.
    const unsigned crowd = runners.load() / devices.workers;
    if (crowd > kLeastCrowd)
      std::this_thread::sleep_for(kSleepForEachInCrowd * crowd);
    else
      std::this_thread::yield();
    const uint64_t started = nextBlock.load();
    const auto now = std::chrono::steady_clock::now();
    const std::unique_lock lock(mutex, std::try_to_lock);
    if (!lock || started >= blocks || call.isCooperative)
      return;
    if (started != startedAtLastLook) {
      startedAtLastLook = started;
      warnAt = now + kStallWarningTimeout;
    } else if (now > warnAt) {
      warnAt = decltype(warnAt)::max();
      warn(concat(
          "the ", runners.load(), " running blocks of '", call.kernel.name,
          "' are all waiting, and the CPU device can start no more of its ",
          blocks, "; if they wait for each other, the kernel will never end"));
    }
  }
  void print(std::string_view text) override {
    if (!findings || !takeIndexReport(text))
      devices.print(text);
  }
  void cacheTensorMap(const char *address, std::span<char> map) override {
    devices.memory.cacheTensorMap(address, map);
  }
  void evictTensorMap(const char *address) override {
    devices.memory.evictTensorMap(address);
  }

private:
  /// Once true, this stays true even if the fault is cleared, because some
  /// blocks have already been abandoned.
  bool hasFailed() {
    if (devices.faultOf(device))
      cancelled.store(true);
    return cancelled.load();
  }

  void noteFault(Fault fault) {
    if (running->isInterrupted())
      fault = {Fault::Kind::Stopped,
               concat('\'', call.kernel.name, "' was interrupted")};
    else if (findings && !hasFailed() && findings->goesOnAfterBlock(fault))
      return;
    devices.noteFault(device, std::move(fault));
  }

  void recruit(ThreadPool &pool) {
    pool.submit([weak = weak_from_this()] {
      if (const std::shared_ptr<Grid> grid = weak.lock())
        grid->runBlocks();
    });
  }

  void recruitAll(ThreadPool &pool) {
    for (uint64_t i = 1; i < blocks && i <= pool.capacity(); ++i)
      recruit(pool);
  }

  Dim3 firstOfCluster(uint64_t number) const {
    const Dim3 &grid = call.grid, &size = call.cluster;
    const Dim3 id = coordinatesOf(
        number, {grid[0] / size[0], grid[1] / size[1], grid[2] / size[2]});
    return {id[0] * size[0], id[1] * size[1], id[2] * size[2]};
  }

  /// Blocks change places only with their near neighbours. A GPU starts them
  /// roughly in order, and kernels that wait for earlier blocks count on that.
  uint64_t shuffled(uint64_t number, unsigned seed) const {
    const uint64_t first = number - number % kShuffledBlocks;
    return first + Shuffler(seed, first)
                       .permutation(std::min(kShuffledBlocks,
                                             blocks - first))[number - first];
  }

  void runBlocks(uint64_t most = UINT64_MAX) {
    std::unique_lock lock(mutex);
    ++runners;
    lock.unlock();
    // Blocks that spin would starve the thread that is making the rest.
    if (call.isCooperative)
      mayStart.wait();
    claimBlocks(most);
    lock.lock();
    --runners;
    runnerLeft.notify_all();
  }

  void claimBlocks(uint64_t most) {
    if (nextBlock.load() >= blocks)
      return;
    const DefaultFloatEnvironment environment;
    const check::DeviceScope scope;
    std::optional<profile::Tracer> tracer;
    if (counters)
      tracer.emplace(*program->probes, call, *counters);
    for (; most != 0 && nextBlock.load() < blocks && !hasFailed(); --most) {
      const loops::Code *code = choice ? choice->code(*program, call) : nullptr;
      if (tracer)
        tracer->beginCluster();
      std::optional<Fault> fault =
          code && code->run ? runAsLoops(*code) : runOnFibers(code);
      if (tracer)
        tracer->endCluster();
      // The process may end as soon as the device has the fault.
      if (tracer && fault)
        counters->noteFault(*tracer);
      if (fault || isCancelled())
        amdgpu::resetHostcalls();
      if (findings)
        findings->reportDeferred();
      if (fault)
        noteFault(std::move(*fault));
    }
    if (tracer)
      counters->take(*tracer);
  }

  /// Claims blocks by guided self-scheduling: each share is a fraction of
  /// what is left, so that the threads finish together. A thread may claim
  /// many at a time because blocks that run as loops never wait for each
  /// other.
  std::optional<Fault> runAsLoops(const loops::Code &code) {
    const uint64_t left = blocks - std::min(blocks, nextBlock.load());
    const uint64_t least = std::clamp<uint64_t>(blocks / (2 * devices.workers),
                                                1, code.blocksAtOnce);
    const uint64_t share =
        std::clamp<uint64_t>(left / (4 * devices.workers), least,
                             kMaxThreadsInShare / code.gangs.threads());
    const uint64_t first = nextBlock.fetch_add(share);
    return loops::runBlocks(code, call, first, std::min(first + share, blocks),
                            *this);
  }

  std::optional<Fault> runOnFibers(const loops::Code *warpCode) {
    const uint64_t number = nextBlock++;
    if (number >= blocks)
      return std::nullopt;
    const Dim3 id =
        firstOfCluster(call.seed ? shuffled(number, *call.seed) : number);
    if (!choice || choice->isDecided())
      return runBlock(call, id, *this, warpCode);
    const auto start = std::chrono::steady_clock::now();
    std::optional<Fault> fault = runBlock(call, id, *this);
    choice->noteTimeOnFibers(std::chrono::steady_clock::now() - start);
    return fault;
  }

  DeviceSet &devices;
  const int device;
  const std::shared_ptr<const Program> program;
  KernelCall call;
  const uint64_t blocks;
  const uint64_t interruptsAtLaunch = interruptCount();
  /// This is valid until run() returns, and no block starts after that.
  const RunningKernel *running = nullptr;
  /// This is null if the launch must stay on fibers.
  ExecutorChoice *choice = nullptr;
  /// Only a checked launch has this.
  std::unique_ptr<LaunchFindings> findings;
  /// Only a profiled launch has this.
  std::unique_ptr<ProfiledLaunch> counters;
  std::atomic<uint64_t> nextBlock = 0;
  /// How often a spare thread has been wanted.
  std::atomic<unsigned> spares = 0;
  std::atomic<bool> cancelled = false;
  alignas(8) std::array<uint32_t, 2> gridWorkspace = {sizeof gridWorkspace, 0};
  std::latch mayStart{1};

  std::mutex mutex;
  std::condition_variable runnerLeft;
  /// How many threads are in runBlocks. It changes only under the mutex.
  std::atomic<unsigned> runners = 0;
  /// A guest is a block that runs while another gives way.
  std::atomic<unsigned> guests = 0;
  std::array<bool, kMostGuests> hasGuestEnded = {};
  bool hasStalled = false;
  uint64_t startedAtLastLook = 0;
  std::chrono::steady_clock::time_point warnAt;
};

DeviceSet::DeviceSet()
    : deviceCount(settings().cpuDevices), workers(workerCount()),
      memory(deviceCount, bytesPerDevice()), queues(deviceCount),
      faults(deviceCount), workerPool(workers - 1),
      sparePool(std::max(kLeastSpareThreads, residentBlocks(1, 0))),
      cooperativePool(residentBlocks(1, 0)) {
  check::listenToWrappers();
}

void DeviceSet::launch(const std::shared_ptr<Queue> &queue,
                       std::shared_ptr<const Program> program,
                       KernelCall call) {
  if (program->moduleInfo) {
    call.observer = check::observeLaunch(*program, call.kernel, queue->device);
    call.seed = settings().cpuSeed;
  } else {
    check::noteUncheckedLaunch();
  }
  queues.submit(queue, [grid = std::make_shared<Grid>(*this, queue->device,
                                                      std::move(program),
                                                      std::move(call))] {
    delay(settings().cpuKernelDelayMs);
    grid->run();
  });
}

Position DeviceSet::transfer(const std::shared_ptr<Queue> &queue,
                             const void *to, const void *from, size_t bytes,
                             std::function<void()> work) {
  check::TransferCheck check;
  if (isChecking())
    check = check::observeTransfer(queue->device, to, from, bytes);
  else
    check::noteUncheckedTransfer(to);
  return queues.submit(queue, [this, device = queue->device, to, from,
                               check = std::move(check),
                               work = std::move(work)] {
    delay(settings().cpuCopyDelayMs);
    if (check)
      noteCopyOfResults(to, from);
    if (std::optional<Fault> fault = check ? check() : std::nullopt)
      noteFault(device, std::move(*fault));
    if (faultOf(device))
      return;
    if (const auto crash = runGuarded([&] { work(); }))
      noteFault(device, {Fault::Kind::BadAddress,
                         concat("a copy or memset reached ", crash->address)});
  });
}

void DeviceSet::noteFault(int device, Fault fault) {
  if (isChecking() && !faultOf(device) && goesOnAfterCall(fault))
    return;
  // The wait that reports the fault will announce no order.
  check::trustSubmittedWork();
  const auto *made = new Fault(std::move(fault));
  if (const Fault *none = nullptr;
      !faults[device].compare_exchange_strong(none, made))
    delete made;
}

void DeviceSet::clearFaults() {
  const std::lock_guard lock(clearingMutex);
  for (int device = 0; device < deviceCount; ++device) {
    if (!faultOf(device))
      continue;
    queues.waitForDevice(device);
    clearedFaults.emplace_back(faults[device].exchange(nullptr));
  }
}

void DeviceSet::print(std::string_view text) {
  std::unique_lock lock(outputMutex);
  output += text;
  const bool isFull = output.size() >= kOutputBufferBytes;
  lock.unlock();
  if (isFull)
    flushOutput();
}

void DeviceSet::flushOutput() {
  const std::lock_guard lock(outputMutex);
  if (output.empty())
    return;
  writeOutput(output);
  gantry::flushOutput();
  output.clear();
}

} // namespace gantry::cpu
