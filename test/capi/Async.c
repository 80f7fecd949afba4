/* The async runtime, and its counters. */

#include "Check.h"

#include "gantry/async.h"

enum { kTasks = 100 };

static void produce(void *value) {
  *(int32_t *)mlirAsyncRuntimeGetValueStorage(value) = 3;
  mlirAsyncRuntimeEmplaceValue(value);
}

static atomic_int total;

/* Waits inside the task, for a value that another task makes. */
static void consume(void *token) {
  void *value = mlirAsyncRuntimeCreateValue(total % 2 ? 4 : 400);
  mlirAsyncRuntimeExecute(value, produce);
  mlirAsyncRuntimeAwaitValue(value);
  total += *(int32_t *)mlirAsyncRuntimeGetValueStorage(value);
  mlirAsyncRuntimeDropRef(value, 1);
  mlirAsyncRuntimeEmplaceToken(token);
}

int main(void) {
  listen();
  __mlir_execution_engine_init(NULL);
  void *group = mlirAsyncRuntimeCreateGroup(kTasks);
  for (int i = 0; i < kTasks; ++i) {
    void *token = mlirAsyncRuntimeCreateToken();
    mlirAsyncRuntimeExecute(token, consume);
    mlirAsyncRuntimeAddTokenToGroup(token, group);
    mlirAsyncRuntimeDropRef(token, 1);
  }
  mlirAsyncRuntimeAwaitAllInGroup(group);
  __mlir_execution_engine_destroy();
  CHECK(total == 3 * kTasks && !mlirAsyncRuntimeIsGroupError(group));
  CHECK(gantryCounter("async.tasks") == 2 * (int64_t)kTasks);
  CHECK(gantryCounter("async.live_objects") == 1);
  mlirAsyncRuntimeDropRef(group, 1);
  CHECK(gantryCounter("async.live_objects") == 0);

  mlirAsyncRuntimePrintCurrentThreadId();
  CHECK(strstr(printed.bytes, "Current thread id: ") && errors.length == 0);
  return 0;
}
