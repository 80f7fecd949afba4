// Lambdas as tasks and continuations, and other aids for tests of the C ABI.

#ifndef GANTRY_TEST_ASYNC_HARNESS_H
#define GANTRY_TEST_ASYNC_HARNESS_H

#include "gantry/async.h"

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

namespace gantry::test {

using namespace std::chrono_literals;
using Body = std::function<void()>;

inline bool fullRun() { return std::getenv("GANTRY_TEST_FULL"); }

inline void runBody(void *body) {
  const std::unique_ptr<Body> owned(static_cast<Body *>(body));
  (*owned)();
}

inline void *newToken() { return mlirAsyncRuntimeCreateToken(); }
inline void emplace(void *token) { mlirAsyncRuntimeEmplaceToken(token); }
inline void drop(void *object) { mlirAsyncRuntimeDropRef(object, 1); }

inline void execute(Body body) {
  mlirAsyncRuntimeExecute(new Body(std::move(body)), runBody);
}

inline void after(void *token, Body body) {
  mlirAsyncRuntimeAwaitTokenAndExecute(token, new Body(std::move(body)),
                                       runBody);
}

/// As async.execute: returns a token that is emplaced when the body has run.
inline void *spawn(Body body) {
  void *token = newToken();
  execute([token, body = std::move(body)] {
    body();
    emplace(token);
  });
  return token;
}

/// Awaits a token and drops it.
inline void join(void *token) {
  mlirAsyncRuntimeAwaitToken(token);
  drop(token);
}

inline void joinGroup(void *group) {
  mlirAsyncRuntimeAwaitAllInGroup(group);
  drop(group);
}

/// Makes the calls that -async-parallel-for emits for blocks [begin, end).
inline void dispatchLoop(void *group, int begin, int end,
                         const std::function<void(int)> &block) {
  for (int middle; end - begin > 1; end = middle) {
    middle = (begin + end) / 2;
    mlirAsyncRuntimeAddRef(group, 1);
    void *token =
        spawn([=, &block] { dispatchLoop(group, middle, end, block); });
    mlirAsyncRuntimeAddTokenToGroup(token, group);
    drop(token);
  }
  drop(group);
  block(begin);
}

inline void parallelFor(int blocks, const std::function<void(int)> &block) {
  void *group = mlirAsyncRuntimeCreateGroup(blocks - 1);
  mlirAsyncRuntimeAddRef(group, 1);
  dispatchLoop(group, 0, blocks, block);
  joinGroup(group);
}

/// Holds a thread outside the runtime, asleep or busy, until it is raised.
class Flag {
public:
  void raise() { raised = true; }
  void sleep() const {
    while (!raised)
      std::this_thread::sleep_for(20ms);
  }
  void spin() const {
    while (!raised) {
    }
  }

private:
  std::atomic<bool> raised = false;
};

/// Occupies every worker with a spin loop for as long as it lives.
class BusyPool {
public:
  BusyPool() {
    for (void *&token : tokens)
      token = spawn([this] {
        ++started;
        done.spin();
      });
    while (started != tokens.size())
      std::this_thread::yield();
  }
  ~BusyPool() {
    done.raise();
    for (void *token : tokens)
      join(token);
  }

private:
  std::vector<void *> tokens =
      std::vector<void *>(mlirAsyncRuntimGetNumWorkerThreads());
  std::atomic<size_t> started = 0;
  Flag done;
};

/// Makes a hang fail, and starts each death test in a fresh process.
class AsyncTest : public testing::Test {
  void SetUp() override {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    alarm(fullRun() ? 3600 : 120);
  }
};

} // namespace gantry::test

#endif // GANTRY_TEST_ASYNC_HARNESS_H
