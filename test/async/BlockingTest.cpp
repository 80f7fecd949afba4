// Programs whose threads block, in the runtime or outside it. Most of these
// assert by finishing: the fixture turns a hang into a failure.

#include "test/async/Harness.h"

#include <latch>
#include <unistd.h>

using namespace gantry::test;

namespace {

using Blocking = AsyncTest;

/// More awaits than the pool gives threads to, so that fibers take over.
constexpr int kBeyondThreads = 1200;

/// Unlike pthread_self(), the compiler does not assume this to be constant.
pid_t threadNow() { return gettid(); }

int descend(int depth) {
  if (depth == 0)
    return 0;
  int below = 0;
  const pid_t thread = threadNow();
  join(spawn([&] { below = descend(depth - 1); }));
  EXPECT_EQ(threadNow(), thread);
  return below + 1;
}

TEST_F(Blocking, AwaitsNestToAnyDepthAndReturnOnTheirThread) {
  const int depth = fullRun() ? 5000 : kBeyondThreads;
  EXPECT_EQ(descend(depth), depth);
}

TEST_F(Blocking, AwaitsMayEndInTheOrderInWhichTheyBegan) {
  std::vector<void *> baton(kBeyondThreads + 1);
  for (void *&token : baton)
    token = newToken();
  std::latch started(kBeyondThreads);
  int turn = 0;
  for (int i = 0; i < kBeyondThreads; ++i)
    execute([&, i] {
      const pid_t thread = threadNow();
      void *next = baton[i + 1], *mine = baton[i];
      started.count_down();
      join(mine);
      EXPECT_EQ(threadNow(), thread);
      EXPECT_EQ(turn++, i);
      emplace(next);
    });
  started.wait();
  emplace(baton.front());
  join(baton.back());
  EXPECT_EQ(turn, kBeyondThreads);
}

int fibonacci(int n) {
  if (n < 2)
    return n;
  int left = 0;
  void *token = spawn([&] { left = fibonacci(n - 1); });
  const int right = fibonacci(n - 2);
  join(token);
  return left + right;
}

TEST_F(Blocking, RecursionWithBlockingAwaits) { EXPECT_EQ(fibonacci(15), 610); }

TEST_F(Blocking, TasksThatSleepOrSpinDoNotStallReadyWork) {
  for (const auto hold : {&Flag::sleep, &Flag::spin}) {
    Flag flag;
    std::vector<void *> tokens(mlirAsyncRuntimGetNumWorkerThreads() + 1);
    for (void *&token : tokens)
      token = spawn([&] { (flag.*hold)(); });
    join(spawn([&] { flag.raise(); }));
    for (void *token : tokens)
      join(token);
  }
}

TEST_F(Blocking, TasksThatRespawnDoNotStarveOthers) {
  std::atomic<bool> stop = false;
  const Body poll = [&] {
    if (!stop)
      execute(poll);
  };
  join(spawn([&] {
    execute([&] { stop = true; });
    for (int i = 0; i < 8; ++i)
      execute(poll);
  }));
  __mlir_execution_engine_destroy();
  EXPECT_TRUE(stop);
}

TEST_F(Blocking, TasksThatRepeatALoopDoNotStarveOthers) {
  std::atomic<bool> stop = false;
  std::vector<void *> tokens(mlirAsyncRuntimGetNumWorkerThreads());
  std::latch started(std::ssize(tokens));
  for (void *&token : tokens)
    token = spawn([&] {
      started.count_down();
      while (!stop)
        parallelFor(4, [](int) {});
    });
  started.wait();
  join(spawn([&] { stop = true; }));
  for (void *token : tokens)
    join(token);
}

/// Each way in which a task might wait for what follows an await.
void awaitThenRaise() {
  Flag afterToken, afterGroup;
  void *token = newToken();
  void *bystander = spawn([&] { afterToken.sleep(); });
  void *producer = spawn([&] {
    emplace(token);
    afterToken.sleep();
  });
  void *latest = spawn([&] { afterToken.sleep(); });
  join(token);
  afterToken.raise();

  void *group = mlirAsyncRuntimeCreateGroup(1);
  void *done = newToken();
  token = newToken();
  execute([&] {
    emplace(token);
    afterGroup.sleep();
    emplace(done);
  });
  mlirAsyncRuntimeAddTokenToGroup(token, group);
  drop(token);
  joinGroup(group);
  afterGroup.raise();
  for (void *other : {bystander, producer, latest, done})
    join(other);
}

TEST_F(Blocking, ATaskMayWaitForWhatFollowsAnAwait) {
  const BusyPool busy;
  awaitThenRaise();
  join(spawn(awaitThenRaise));
}

TEST_F(Blocking, AnAwaitedLoopRunsNothingButItsOwnParts) {
  const auto body = [] {
    Flag afterLoop;
    std::vector<void *> tokens(8);
    parallelFor(8, [&](int block) {
      if (block % 2 == 0) {
        tokens[block] = spawn([&] { afterLoop.sleep(); });
        return;
      }
      void *trigger = newToken(), *done = tokens[block] = newToken();
      after(trigger, [&afterLoop, done] {
        afterLoop.sleep();
        emplace(done);
      });
      emplace(trigger);
      drop(trigger);
    });
    afterLoop.raise();
    for (void *token : tokens)
      join(token);
  };
  const BusyPool busy;
  body();
  join(spawn(body));
}

TEST_F(Blocking, TheCallerRunsALoopWhileThePoolIsBusy) {
  const BusyPool busy;
  const pid_t caller = threadNow();
  std::atomic<int> own = 0, all = 0;
  for (int i = 0; i < 10; ++i)
    parallelFor(4, [&](int) {
      parallelFor(4, [&](int) {
        own += threadNow() == caller;
        ++all;
      });
    });
  EXPECT_EQ(all, 160);
  EXPECT_GT(own, 10);
}

TEST_F(Blocking, ThePartsOfALoopMayWaitForEachOther) {
  std::latch everyone(4);
  parallelFor(4, [&](int) { everyone.arrive_and_wait(); });
  EXPECT_TRUE(everyone.try_wait());
}

TEST_F(Blocking, OtherTasksNeverRunOnTheHost) {
  const pid_t host = threadNow();
  for (int i = 0; i < 1000; ++i)
    join(spawn([&] { EXPECT_NE(threadNow(), host); }));
}

TEST_F(Blocking, AContinuationMayAwaitItsProducersNextResult) {
  void *first = newToken(), *second = newToken(), *done = newToken();
  after(first, [=] {
    join(second);
    emplace(done);
  });
  execute([=] {
    emplace(first);
    emplace(second);
  });
  join(done);
  drop(first);
}

TEST_F(Blocking, AContinuationMayWaitForALaterOne) {
  for (const bool onWorker : {false, true}) {
    Flag flag;
    void *root = newToken(), *signal = newToken(), *done = newToken();
    after(root, [=] { join(signal); });
    after(root, [&] {
      flag.sleep();
      emplace(done);
    });
    after(root, [&] {
      emplace(signal);
      flag.raise();
    });
    onWorker ? execute([=] { emplace(root); }) : emplace(root);
    join(done);
    __mlir_execution_engine_destroy();
    drop(root);
  }
}

TEST_F(Blocking, ATaskMayWaitForItsOwnContinuation) {
  Flag flag;
  void *token = newToken();
  after(token, [&] { flag.raise(); });
  join(spawn([&] {
    emplace(token);
    flag.spin();
  }));
  drop(token);
}

} // namespace
