// The C ABI. Each function converts its arguments, asks the checker if there is
// one, and calls the core.

#include "async/Abi.h"

#include "async/Await.h"
#include "async/Census.h"
#include "async/Checker.h"
#include "async/Continuations.h"
#include "async/Lifetime.h"
#include "async/Pool.h"
#include "runtime/support/Error.h"

#include <cstdio>
#include <pthread.h>

using namespace gantry;
using namespace gantry::async;

namespace {

Object *asObject(void *object) { return static_cast<Object *>(object); }

bool checking() { return __builtin_expect(config.check, false); }

/// For calls that generated code cannot do without: it never tests for null.
template <typename Body>
auto essential(Body &&body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const Error &error) {
    reportFatalError(error.what());
  } catch (const std::bad_alloc &) {
    reportFatalError("out of host memory for async tasks");
  }
}

Object *track(Object *object, int64_t size = 0) {
  if (checking())
    checker::created(object, size);
  return object;
}

void completeAs(const char *call, void *object, Kind kind, bool failed) {
  essential([&] {
    if (!checking() || checker::mayComplete(call, object, kind, failed))
      complete(thisThread(), asObject(object), failed);
  });
}

bool usable(const char *call, void *object, Kind kind) {
  return !checking() || checker::mayUse(call, object, kind);
}

void block(const char *call, void *object, Kind kind) {
  essential([&] {
    if (checking())
      checker::await(call, thisThread(), object, kind);
    else if (!asObject(object)->completion.isComplete())
      await(thisThread(), asObject(object)->completion);
  });
}

void suspend(const char *call, void *object, Kind kind, void *handle,
             Resume resume) {
  essential([&] {
    if (checking())
      checker::continueAfter(call, thisThread(), object, kind, handle, resume);
    else
      continueAfter(thisThread(), asObject(object)->completion, handle, resume);
  });
}

} // namespace

void mlirAsyncRuntimeAddRef(void *object, int64_t count) noexcept {
  if (!checking() || checker::mayAddRef(__func__, object, count))
    asObject(object)->addRef(count);
}

void mlirAsyncRuntimeDropRef(void *object, int64_t count) noexcept {
  if (!checking() || checker::mayDropRef(__func__, object, count))
    release(thisThread(), asObject(object), count);
}

void *mlirAsyncRuntimeCreateToken() noexcept {
  return essential([] { return track(createToken(thisThread())); });
}

void *mlirAsyncRuntimeCreateValue(int64_t bytes) noexcept {
  return essential([&] { return track(createValue(thisThread(), bytes)); });
}

void *mlirAsyncRuntimeCreateGroup(int64_t size) noexcept {
  return essential(
      [&] { return track(createGroup(thisThread(), size), size); });
}

int64_t mlirAsyncRuntimeAddTokenToGroup(void *token, void *group) noexcept {
  if (checking() && !checker::mayAddToGroup(__func__, token, group))
    return 0;
  return essential([&] {
    return addToGroup(thisThread(), asObject(token),
                      static_cast<Group *>(group));
  });
}

void *mlirAsyncRuntimeGetValueStorage(void *value) noexcept {
  return usable(__func__, value, Kind::Value)
             ? static_cast<Value *>(value)->storage
             : nullptr;
}

void mlirAsyncRuntimeEmplaceToken(void *token) noexcept {
  completeAs(__func__, token, Kind::Token, /*failed=*/false);
}

void mlirAsyncRuntimeEmplaceValue(void *value) noexcept {
  completeAs(__func__, value, Kind::Value, /*failed=*/false);
}

void mlirAsyncRuntimeSetTokenError(void *token) noexcept {
  completeAs(__func__, token, Kind::Token, /*failed=*/true);
}

void mlirAsyncRuntimeSetValueError(void *value) noexcept {
  completeAs(__func__, value, Kind::Value, /*failed=*/true);
}

bool mlirAsyncRuntimeIsTokenError(void *token) noexcept {
  return usable(__func__, token, Kind::Token) &&
         asObject(token)->completion.isFailed();
}

bool mlirAsyncRuntimeIsValueError(void *value) noexcept {
  return usable(__func__, value, Kind::Value) &&
         asObject(value)->completion.isFailed();
}

bool mlirAsyncRuntimeIsGroupError(void *group) noexcept {
  return usable(__func__, group, Kind::Group) &&
         static_cast<Group *>(group)->anyFailed.load(std::memory_order_acquire);
}

void mlirAsyncRuntimeAwaitToken(void *token) noexcept {
  block(__func__, token, Kind::Token);
}

void mlirAsyncRuntimeAwaitValue(void *value) noexcept {
  block(__func__, value, Kind::Value);
}

void mlirAsyncRuntimeAwaitAllInGroup(void *group) noexcept {
  block(__func__, group, Kind::Group);
}

void mlirAsyncRuntimeExecute(void *handle, Resume resume) noexcept {
  essential([&] {
    Thread &self = thisThread();
    if (checking())
      checker::execute(self, handle, resume);
    else
      pool::push(self, census::submit(self, handle, resume));
  });
}

void mlirAsyncRuntimeAwaitTokenAndExecute(void *token, void *handle,
                                          Resume resume) noexcept {
  suspend(__func__, token, Kind::Token, handle, resume);
}

void mlirAsyncRuntimeAwaitValueAndExecute(void *value, void *handle,
                                          Resume resume) noexcept {
  suspend(__func__, value, Kind::Value, handle, resume);
}

void mlirAsyncRuntimeAwaitAllInGroupAndExecute(void *group, void *handle,
                                               Resume resume) noexcept {
  suspend(__func__, group, Kind::Group, handle, resume);
}

int64_t mlirAsyncRuntimGetNumWorkerThreads() noexcept {
  thisThread();
  return config.workers;
}

void mlirAsyncRuntimePrintCurrentThreadId() noexcept {
  // The number that std::thread::id prints, flushed as std::endl does.
  std::printf("Current thread id: %lu\n", pthread_self());
  std::fflush(stdout);
}

void __mlir_execution_engine_init(void * /*symbols*/) noexcept {
  engineCreated();
}

void __mlir_execution_engine_destroy() noexcept { essential(engineDestroyed); }
