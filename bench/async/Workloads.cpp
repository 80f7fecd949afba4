// The async workloads, through the C ABI as generated code calls it. Those
// whose name starts with "tbb_" do the same work with oneTBB. Each checks its
// result.

#include "gantry/async.h"

#include <benchmark/benchmark.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_group.h>

#include <algorithm>
#include <future>
#include <thread>

/// From loop.mlir.
extern "C" void accumulate(uint32_t *allocated, uint32_t *aligned,
                           int64_t offset, int64_t size, int64_t stride);

namespace {

using namespace std::chrono_literals;
using benchmark::State;
using Clock = std::chrono::steady_clock;

void require(State &state, bool correct) {
  if (!correct)
    state.SkipWithError("wrong result");
}

void join(void *token) {
  mlirAsyncRuntimeAwaitToken(token);
  mlirAsyncRuntimeDropRef(token, 1);
}

/// A task that counts its runs.
struct Job {
  void *start() {
    void *result = token = mlirAsyncRuntimeCreateToken();
    mlirAsyncRuntimeExecute(this, [](void *handle) {
      auto &job = *static_cast<Job *>(handle);
      ++job.runs;
      mlirAsyncRuntimeEmplaceToken(job.token);
    });
    return result;
  }

  void *token = nullptr;
  int64_t runs = 0;
};

void runAll(std::vector<Job> &jobs) {
  void *group = mlirAsyncRuntimeCreateGroup(std::ssize(jobs));
  for (Job &job : jobs) {
    void *token = job.start();
    mlirAsyncRuntimeAddTokenToGroup(token, group);
    mlirAsyncRuntimeDropRef(token, 1);
  }
  mlirAsyncRuntimeAwaitAllInGroup(group);
  mlirAsyncRuntimeDropRef(group, 1);
}

void runAllWithTbb(std::vector<Job> &jobs) {
  tbb::task_group group;
  for (Job &job : jobs)
    group.run([&job] { ++job.runs; });
  group.wait();
}

void spawn(State &state, void (*run)(std::vector<Job> &)) {
  std::vector<Job> jobs(50'000);
  for ([[maybe_unused]] auto turn : state)
    run(jobs);
  require(state, std::ranges::count(jobs, state.iterations(), &Job::runs) ==
                     std::ssize(jobs));
}

/// A task that waits for the one before it in an array, and counts on from it.
struct Stage {
  void *token;
  int64_t count;
};

void chain(State &state) {
  std::vector<Stage> stages(40'001);
  const MlirAsyncResume begin = [](void *handle) {
    mlirAsyncRuntimeAwaitTokenAndExecute(
        static_cast<Stage *>(handle)[-1].token, handle, [](void *resumed) {
          auto *stage = static_cast<Stage *>(resumed);
          stage->count = stage[-1].count + 1;
          mlirAsyncRuntimeDropRef(stage[-1].token, 1);
          mlirAsyncRuntimeEmplaceToken(stage->token);
        });
  };
  for ([[maybe_unused]] auto turn : state) {
    for (Stage &stage : stages) {
      stage = {mlirAsyncRuntimeCreateToken(), 0};
      if (&stage != stages.data())
        mlirAsyncRuntimeExecute(&stage, begin);
    }
    mlirAsyncRuntimeExecute(stages[0].token, mlirAsyncRuntimeEmplaceToken);
    join(stages.back().token);
    require(state, stages.back().count == std::ssize(stages) - 1);
  }
}

int64_t &payload(void *value) {
  return *static_cast<int64_t *>(mlirAsyncRuntimeGetValueStorage(value));
}

/// A coroutine that counts the leaves of a binary tree.
struct Subtree {
  static void *start(int height) {
    void *value = mlirAsyncRuntimeCreateValue(sizeof(int64_t));
    mlirAsyncRuntimeExecute(new Subtree{height, value}, resume);
    return value;
  }

  static void resume(void *handle) {
    auto *frame = static_cast<Subtree *>(handle);
    int64_t leaves = frame->height == 0;
    if (frame->height != 0) {
      if (frame->awaited == 0)
        for (void *&child : frame->children)
          child = start(frame->height - 1);
      if (frame->awaited != 2)
        return mlirAsyncRuntimeAwaitValueAndExecute(
            frame->children[frame->awaited++], frame, resume);
      for (void *child : frame->children) {
        leaves += payload(child);
        mlirAsyncRuntimeDropRef(child, 1);
      }
    }
    payload(frame->value) = leaves;
    mlirAsyncRuntimeEmplaceValue(frame->value);
    delete frame;
  }

  int height;
  void *value;
  int awaited = 0;
  void *children[2] = {};
};

int64_t countLeaves(int height) {
  void *root = Subtree::start(height);
  mlirAsyncRuntimeAwaitValue(root);
  const int64_t leaves = payload(root);
  mlirAsyncRuntimeDropRef(root, 1);
  return leaves;
}

int64_t countLeavesWithTbb(int height) {
  if (height == 0)
    return 1;
  int64_t halves[2];
  tbb::task_group group;
  for (int64_t &half : halves)
    group.run([&half, height] { half = countLeavesWithTbb(height - 1); });
  group.wait();
  return halves[0] + halves[1];
}

void tree(State &state, int64_t (*count)(int)) {
  for ([[maybe_unused]] auto turn : state)
    require(state, count(15) == 1 << 15);
}

/// Locks are cheaper until a process has a second thread.
void startPool() {
  Job job;
  join(job.start());
}

void token(State &state) {
  startPool();
  bool failed = false;
  for ([[maybe_unused]] auto turn : state) {
    void *token = mlirAsyncRuntimeCreateToken();
    mlirAsyncRuntimeEmplaceToken(token);
    mlirAsyncRuntimeAwaitToken(token);
    failed |= mlirAsyncRuntimeIsTokenError(token);
    mlirAsyncRuntimeDropRef(token, 1);
  }
  require(state, !failed);
}

void value(State &state) {
  startPool();
  int64_t count = 0;
  for ([[maybe_unused]] auto turn : state) {
    void *value = mlirAsyncRuntimeCreateValue(sizeof count);
    payload(value) = 1;
    mlirAsyncRuntimeEmplaceValue(value);
    mlirAsyncRuntimeAwaitValue(value);
    count += payload(value);
    mlirAsyncRuntimeDropRef(value, 1);
  }
  require(state, count == state.iterations());
}

void compiledLoop(uint32_t *counts, int size) {
  accumulate(counts, counts, 0, size, 1);
}

void tbbLoop(uint32_t *counts, int size) {
  tbb::parallel_for(
      tbb::blocked_range(0, size, 512), [counts](const auto &block) {
        const int end = block.end();
        for (int position = block.begin(); position != end; ++position)
          counts[position] += position;
      });
}

void loop(State &state, void (*run)(uint32_t *, int), int size) {
  std::vector<uint32_t> counts(size);
  for ([[maybe_unused]] auto turn : state)
    run(counts.data(), size);
  uint32_t expected = 0;
  for (const uint32_t count : counts) {
    require(state, count == expected);
    expected += state.iterations();
  }
}

void roundTrip(State &state) {
  Job job;
  for ([[maybe_unused]] auto turn : state)
    join(job.start());
  require(state, job.runs == state.iterations());
}

/// The median time for a task to start on a pool that has fallen asleep.
void wakeUp(State &state) {
  using Promise = std::promise<Clock::time_point>;
  std::vector<std::chrono::duration<double>> delays(101);
  for ([[maybe_unused]] auto turn : state) {
    for (auto &delay : delays) {
      auto promise = std::make_unique<Promise>();
      auto begun = promise->get_future();
      std::this_thread::sleep_for(2ms);
      const Clock::time_point queued = Clock::now();
      mlirAsyncRuntimeExecute(promise.release(), [](void *handle) {
        std::unique_ptr<Promise>(static_cast<Promise *>(handle))
            ->set_value(Clock::now());
      });
      delay = begun.get() - queued;
    }
    std::ranges::sort(delays);
    state.SetIterationTime(delays[50].count());
  }
}

void idleCpu(State &state) {
  std::vector<Job> jobs(1000);
  for ([[maybe_unused]] auto turn : state) {
    runAll(jobs);
    const double before = std::clock();
    std::this_thread::sleep_for(200ms);
    state.SetIterationTime((std::clock() - before) / CLOCKS_PER_SEC);
  }
}

} // namespace

int main(int argc, char **argv) {
  const auto add = [](auto... arguments) {
    return benchmark::RegisterBenchmark(arguments...);
  };
  for (auto *timed :
       {add("spawn", spawn, runAll), add("tbb_spawn", spawn, runAllWithTbb),
        add("chain", chain), add("tree", tree, countLeaves),
        add("tbb_tree", tree, countLeavesWithTbb), add("token", token),
        add("value", value), add("loop_fine", loop, compiledLoop, 1 << 12),
        add("tbb_loop_fine", loop, tbbLoop, 1 << 12),
        add("loop_coarse", loop, compiledLoop, 1 << 20),
        add("tbb_loop_coarse", loop, tbbLoop, 1 << 20),
        add("round_trip", roundTrip)})
    timed->UseRealTime();
  for (auto *manual : {add("wake_up", wakeUp), add("idle_cpu", idleCpu)})
    manual->UseManualTime()->Iterations(1);
  benchmark::Initialize(&argc, argv);
  return benchmark::RunSpecifiedBenchmarks() == 0;
}
