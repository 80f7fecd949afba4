// The contract of each function.

#include "test/async/Harness.h"

#include <algorithm>
#include <cstring>
#include <utility>

using namespace gantry::test;

namespace {

using Abi = AsyncTest;

TEST_F(Abi, StorageIsZeroedStableAndAlignedForAnyVector) {
  for (size_t power = 1; power <= 1 << 20; power *= 2) {
    // The second of each size reuses the memory that the first has dirtied.
    for (const size_t bytes : {power, power, 3 * power, 3 * power, power - 1}) {
      void *value = mlirAsyncRuntimeCreateValue(bytes);
      auto *storage =
          static_cast<char *>(mlirAsyncRuntimeGetValueStorage(value));
      const size_t alignment =
          bytes == power - 1 ? 16 : std::max<size_t>(power, 16);
      EXPECT_EQ(reinterpret_cast<uintptr_t>(storage) % alignment, 0U) << bytes;
      EXPECT_EQ(std::string(storage, bytes), std::string(bytes, 0)) << bytes;
      std::memset(storage, 0xff, bytes);
      mlirAsyncRuntimeEmplaceValue(value);
      EXPECT_EQ(mlirAsyncRuntimeGetValueStorage(value), storage);
      drop(value);
    }
  }
}

TEST_F(Abi, AnObjectIsFreedByItsLastReferenceInAnyOrder) {
  const auto addTwo = [](void *token) { mlirAsyncRuntimeAddRef(token, 2); };
  const auto dropTwo = [](void *token) { mlirAsyncRuntimeDropRef(token, 2); };
  using Steps = std::vector<void (*)(void *)>;
  for (const Steps &steps :
       {Steps{emplace, drop}, Steps{drop, emplace}, Steps{dropTwo},
        Steps{drop, drop}, Steps{addTwo, emplace, drop, dropTwo},
        Steps{emplace, addTwo, dropTwo, drop},
        Steps{drop, addTwo, emplace, drop, drop}}) {
    // The block that was freed last is the next to be used.
    void *token = newToken();
    for (size_t i = 0; i < steps.size(); ++i) {
      steps[i](token);
      void *probe = newToken();
      EXPECT_EQ(probe == token, i + 1 == steps.size());
      dropTwo(probe);
    }
  }
}

TEST_F(Abi, AGroupCountsToItsSizeAndRanksItsMembers) {
  void *group = mlirAsyncRuntimeCreateGroup(3);
  bool complete = false;
  mlirAsyncRuntimeAwaitAllInGroupAndExecute(
      group, new Body([&] { complete = true; }), runBody);
  void *tokens[] = {newToken(), newToken(), newToken()};
  emplace(tokens[0]);
  EXPECT_EQ(mlirAsyncRuntimeAddTokenToGroup(tokens[0], group), 0);
  EXPECT_EQ(mlirAsyncRuntimeAddTokenToGroup(tokens[1], group), 1);
  EXPECT_FALSE(mlirAsyncRuntimeIsGroupError(group));
  mlirAsyncRuntimeSetTokenError(tokens[1]);
  EXPECT_TRUE(mlirAsyncRuntimeIsGroupError(group));
  EXPECT_FALSE(complete);
  EXPECT_EQ(mlirAsyncRuntimeAddTokenToGroup(tokens[2], group), 2);
  drop(group);
  std::ranges::for_each(tokens, drop);
  EXPECT_FALSE(complete);
  emplace(tokens[2]);
  EXPECT_TRUE(complete);
}

TEST_F(Abi, AGroupIsInErrorAsSoonAsAMemberIs) {
  // So many that marking them all takes longer than waking the host.
  std::vector<void *> groups(20'000);
  for (int round = 0; round < 10; ++round) {
    void *token = newToken();
    for (void *&group : groups) {
      group = mlirAsyncRuntimeCreateGroup(1);
      mlirAsyncRuntimeAddTokenToGroup(token, group);
    }
    execute([=] {
      std::this_thread::sleep_for(1ms);
      mlirAsyncRuntimeSetTokenError(token);
    });
    join(token);
    EXPECT_TRUE(std::ranges::all_of(groups, mlirAsyncRuntimeIsGroupError));
    std::ranges::for_each(groups, joinGroup);
  }
}

TEST_F(Abi, AnEmptyGroupIsComplete) {
  void *group = mlirAsyncRuntimeCreateGroup(0);
  EXPECT_FALSE(mlirAsyncRuntimeIsGroupError(group));
  joinGroup(group);
}

/// Logs the order in which a tree of continuations runs after `root`.
void plantTree(void *root, std::string &log, std::thread::id &thread) {
  void *first = newToken(), *second = newToken();
  const auto note = [&](char name) {
    return [&log, &thread, name] {
      log += std::this_thread::get_id() == thread ? name : '?';
    };
  };
  after(root, [=] {
    note('a')();
    emplace(first);
    emplace(second);
  });
  after(first, note('b'));
  after(first, note('c'));
  after(second, note('d'));
  after(root, note('e'));
  drop(first);
  drop(second);
}

TEST_F(Abi, ContinuationsRunDepthFirstInOrderOnTheCompletingThread) {
  for (const bool onWorker : {false, true}) {
    // A thread that the system holds up for long loses them to the pool.
    std::string log;
    for (int attempt = 0; attempt < 5 && log != "abcde"; ++attempt) {
      log.clear();
      std::thread::id thread;
      void *root = newToken();
      plantTree(root, log, thread);
      const auto start = [&] {
        thread = std::this_thread::get_id();
        emplace(root);
      };
      onWorker ? execute(start) : start();
      __mlir_execution_engine_destroy();
      drop(root);
    }
    EXPECT_EQ(log, "abcde");
  }
}

TEST_F(Abi, ACompleteObjectResumesAtOnce) {
  void *token = newToken();
  emplace(token);
  const auto check = [&] {
    int calls = 0;
    after(token, [&] { after(token, [&] { ++calls; }); });
    EXPECT_EQ(calls, 1);
  };
  check();
  join(spawn(check));
  drop(token);
}

TEST_F(Abi, AContinuationMayReadAnObjectThatOnlyTheProducerHeld) {
  void *token = newToken(), *done = newToken();
  after(token, [=] {
    void *usurper = newToken();
    EXPECT_TRUE(mlirAsyncRuntimeIsTokenError(token));
    mlirAsyncRuntimeDropRef(usurper, 2);
    emplace(done);
  });
  drop(token);
  execute([=] { mlirAsyncRuntimeSetTokenError(token); });
  join(done);
}

/// A coroutine that awaits over and over, and notes how deep its stack gets.
struct Repeater {
  void step() {
    const auto frame = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    // A stack is known by its thread.
    static thread_local uintptr_t highest = 0;
    highest = std::max(highest, frame);
    deepest = std::max<size_t>(deepest, highest - frame);
    --left;
  }

  int64_t left = fullRun() ? 10'000'000 : 200'000;
  size_t deepest = 0;
  void *token = newToken();
};

TEST_F(Abi, AChainOfAnyLengthUsesBoundedStack) {
  static Repeater *state;
  for (const bool throughGroups : {false, true}) {
    Repeater repeater;
    state = &repeater;
    const MlirAsyncResume link = [](void *next) {
      state->step();
      emplace(next);
    };
    void *last = repeater.token;
    for (int64_t i = 0; i < repeater.left; ++i) {
      void *next = newToken();
      if (throughGroups) {
        void *group = mlirAsyncRuntimeCreateGroup(1);
        mlirAsyncRuntimeAddTokenToGroup(last, group);
        mlirAsyncRuntimeAwaitAllInGroupAndExecute(group, next, link);
        drop(group);
      } else {
        mlirAsyncRuntimeAwaitTokenAndExecute(last, next, link);
      }
      drop(std::exchange(last, next));
    }
    throughGroups ? mlirAsyncRuntimeExecute(repeater.token, emplace)
                  : emplace(repeater.token);
    join(last);
    EXPECT_EQ(repeater.left, 0);
    EXPECT_LT(repeater.deepest, 64U << 10);
  }
}

TEST_F(Abi, ALoopOfReadyAwaitsUsesBoundedStack) {
  static void *ready;
  static const MlirAsyncResume again = [](void *handle) {
    auto &repeater = *static_cast<Repeater *>(handle);
    repeater.step();
    if (repeater.left == 0)
      emplace(repeater.token);
    else
      mlirAsyncRuntimeAwaitTokenAndExecute(ready, handle, again);
  };
  emplace(ready = newToken());
  Repeater repeater;
  again(&repeater);
  join(repeater.token);
  EXPECT_LT(repeater.deepest, 64U << 10);
  drop(ready);
}

TEST_F(Abi, ReportsTheConfiguredWorkerCount) {
  const char *setting = std::getenv("GANTRY_THREADS");
  if (!setting)
    GTEST_SKIP() << "needs GANTRY_THREADS";
  EXPECT_EQ(mlirAsyncRuntimGetNumWorkerThreads(), std::stoi(setting));
}

TEST_F(Abi, ManyHostThreadsComeAndGo) {
  std::atomic<int> sum = 0;
  for (int wave = 0; wave < 4; ++wave) {
    std::vector<std::jthread> hosts(16);
    for (std::jthread &host : hosts)
      host = std::jthread([&] {
        join(spawn([&] { ++sum; }));
        parallelFor(10, [&](int) { ++sum; });
        // These outlive their host.
        for (int i = 0; i < 89; ++i)
          execute([&] { ++sum; });
      });
  }
  __mlir_execution_engine_destroy();
  EXPECT_EQ(sum, 4 * 16 * 100);
}

} // namespace
