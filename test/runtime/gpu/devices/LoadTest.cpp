// Sixteen threads launch, allocate and free across two devices.

#include "gantry/control.h"
#include "runtime/support/Text.h"
#include "runtime/support/os/Library.h"
#include "test/runtime/gpu/wrapper/Fixture.h"

#include <barrier>
#include <fstream>
#include <malloc.h>
#include <map>
#include <random>
#include <unistd.h>

using namespace gantry;
using namespace gantry::test;

/// Null without a sanitizer.
// NOLINTNEXTLINE(readability-identifier-naming,bugprone-reserved-identifier)
extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();

namespace {

using Load = WrapperTest;

constexpr int kThreads = 16, kPhases = 10;

/// An int on a device, and what it will hold once `ready` has completed.
struct Parcel {
  int *cell;
  int value;
  void *ready;
};

/// Launches, allocations and frees. Copies, streams and events come on top.
std::atomic<int64_t> operations;
std::atomic<int64_t> wrongResults;

class Worker {
public:
  explicit Worker(int seed) : random(seed) {}

  /// Computes on one device, and then checks another round's result, which is
  /// mostly another thread's, on either.
  void round() {
    const Parcel made = produce();
    std::unique_lock lock(mutex);
    const std::optional<Parcel> taken =
        std::exchange(mailboxes[random() % mailboxes.size()], made);
    lock.unlock();
    if (taken)
      consume(*taken);
  }

  void emptyMailboxes() {
    for (std::optional<Parcel> &parcel : mailboxes)
      if (const auto taken = std::exchange(parcel, std::nullopt))
        consume(*taken);
  }

private:
  void *streamOnEitherDevice() {
    mgpuSetDefaultDevice(random() % 2);
    return mgpuStreamCreate();
  }

  int *allocate(void *stream) {
    ++operations;
    return static_cast<int *>(mgpuMemAlloc(512 << random() % 3, stream, 0));
  }

  static void free(int *cell, void *stream) {
    ++operations;
    mgpuMemFree(cell, stream);
  }

  /// Releases a block and the stream with their work still pending.
  Parcel produce() {
    void *stream = streamOnEitherDevice();
    int *step = allocate(stream), *sum = allocate(stream);
    const int start = random() % 1'000'000, by = random() % 1000;
    const int threads = 1 + random() % 8;
    mgpuMemset32(sum, start, 1, stream);
    launch("store", stream, step, by);
    launchIn(kernels(), "accumulate", {2, threads}, stream, sum, step);
    operations += 2;
    free(step, stream);
    void *ready = mgpuEventCreate();
    mgpuEventRecord(ready, stream);
    mgpuStreamDestroy(stream);
    return {sum, start + 2 * threads * by, ready};
  }

  void consume(const Parcel &parcel) {
    void *stream = streamOnEitherDevice();
    mgpuStreamWaitEvent(stream, parcel.ready);
    mgpuEventDestroy(parcel.ready);
    int *copy = allocate(stream), result = -1;
    mgpuMemcpy(copy, parcel.cell, sizeof(int), stream);
    free(parcel.cell, stream);
    launch("accumulate", stream, copy, copy);
    ++operations;
    mgpuMemcpy(&result, copy, sizeof result, stream);
    free(copy, stream);
    finish(stream);
    wrongResults += result != 2 * parcel.value;
  }

  static inline std::mutex mutex;
  static inline std::array<std::optional<Parcel>, kThreads> mailboxes;
  std::minstd_rand random;
};

/// The driver's objects, if it is the CPU device, and the process's memory.
std::map<std::string, int64_t> usage() {
  std::map<std::string, int64_t> counts;
  // Not linked, as its exports could then stand in for a real driver's.
  if (direct::isCpuDevice())
    for (const char *kind : {"streams", "events", "modules", "allocations"})
      counts[kind] =
          Library("libgantry_cpu.so")
              .find<int64_t (*)(const char *)>("gantryCpuLiveCount")(kind);
  // A sanitizer's own tables make the resident size rise and fall.
  if (__sanitizer_get_current_allocated_bytes) {
    counts["KiB"] = __sanitizer_get_current_allocated_bytes() / 1024;
    return counts;
  }
  // So does what the threads have freed, which their arenas keep.
  malloc_trim(0);
  int64_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  counts["KiB"] = resident * getpagesize() / 1024;
  return counts;
}

/// What the program has, which leaves out the pools. Events are not here: a
/// thread keeps a few for its copies.
std::map<std::string, int64_t> held() {
  std::map<std::string, int64_t> counts;
  for (const char *name : {"gpu.live_allocations", "gpu.live_bytes",
                           "gpu.live_streams", "gpu.live_modules"})
    counts[name] = gantryCounter(name);
  return counts;
}

/// A leak grows in every phase. A pool grows only when the scheduler holds work
/// up for longer than it has before, which may happen at any time.
int64_t leastLateGrowth(const std::vector<int64_t> &counts) {
  int64_t least = INT64_MAX;
  for (size_t i = counts.size() / 2; i < counts.size(); ++i)
    least = std::min(least, counts[i] - counts[i - 1]);
  return least;
}

int64_t operationsWanted() {
  if (const char *count = std::getenv("GANTRY_TEST_OPERATIONS"))
    return std::stoll(count);
  return std::getenv("GANTRY_TEST_FULL") ? 1'000'000 : 50'000;
}

TEST_F(Load, ResultsAreRightAndMemoryAndHandlesStayFlat) {
  const int64_t total = operationsWanted();
  kernels();
  const auto before = held();
  std::vector<std::map<std::string, int64_t>> after;
  std::barrier phaseEnd(kThreads, [&]() noexcept { after.push_back(usage()); });
  std::vector<std::jthread> threads;
  for (int seed = 1; seed <= kThreads; ++seed)
    threads.emplace_back([&, seed] {
      Worker worker(seed);
      for (int phase = 1; phase <= kPhases; ++phase) {
        while (operations < total * phase / kPhases)
          worker.round();
        phaseEnd.arrive_and_wait();
      }
    });
  threads.clear();
  Worker(0).emptyMailboxes();
  mgpuSetDefaultDevice(0);

  EXPECT_EQ(wrongResults, 0);
  EXPECT_EQ(held(), before);
  std::cout << operations << " operations. After each tenth:\n";
  for (const auto &[kind, last] : after.back()) {
    std::vector<int64_t> counts;
    counts.reserve(after.size());
    for (auto &phase : after)
      counts.push_back(phase[kind]);
    std::cout << kind << ": " << join(counts, " ") << '\n';
    EXPECT_LE(leastLateGrowth(counts), kind == "KiB" ? 256 : 32) << kind;
  }
}

} // namespace
