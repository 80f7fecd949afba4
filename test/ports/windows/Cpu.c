/* What the async runtime and the utilities ask of Windows. */

#include "Scenarios.h"

#include "gantry/async.h"
#include "gantry/sparse.h"
#include "gantry/utils.h"

enum { kWaiters = 1100 };
static void *gate;
static atomic_int waiting, onFibers;

/* Uses a page of stack for each level. */
static int descend(int depth) {
  volatile char page[4096];
  page[0] = 1;
  return depth ? descend(depth - 1) + page[0] : 0;
}

static void waitAtGate(void *done) {
  const DWORD thread = GetCurrentThreadId();
  const int place = ++waiting;
  mlirAsyncRuntimeAwaitToken(gate);
  onFibers += IsThreadAFiber();
  CHECK(thread == GetCurrentThreadId());
  if (place == 1 || place == kWaiters) {
    CHECK(descend(1024) == 1024);
    getTensorFilename(987); /* Throws and catches. */
  }
  mlirAsyncRuntimeEmplaceToken(done);
}

/* The awaits past the first 1024 are on fibers. */
static void blockingAwaits(void) {
  listen();
  gate = mlirAsyncRuntimeCreateToken();
  void *group = mlirAsyncRuntimeCreateGroup(kWaiters);
  for (int i = 0; i < kWaiters; ++i) {
    void *done = mlirAsyncRuntimeCreateToken();
    mlirAsyncRuntimeAddTokenToGroup(done, group);
    mlirAsyncRuntimeExecute(done, waitAtGate);
  }
  while (waiting != kWaiters)
    Sleep(10);
  mlirAsyncRuntimeEmplaceToken(gate);
  mlirAsyncRuntimeAwaitAllInGroup(group);
  CHECK(onFibers >= kWaiters - 1024 - 2 && gantryCounter("errors") == 2);
}

static void fillValue(void *value) {
  memset(mlirAsyncRuntimeGetValueStorage(value), 7, 1 << 16);
  mlirAsyncRuntimeEmplaceValue(value);
}

static DWORD WINAPI awaitValues(void *unused) {
  for (int i = 0; i < 100; ++i) {
    void *value = mlirAsyncRuntimeCreateValue(1 << 16);
    const char *bytes = mlirAsyncRuntimeGetValueStorage(value);
    mlirAsyncRuntimeExecute(value, fillValue);
    mlirAsyncRuntimeAwaitValue(value);
    CHECK((uintptr_t)bytes % 64 == 0 && bytes[(1 << 16) - 1] == 7);
    mlirAsyncRuntimeDropRef(value, 1);
  }
  return unused != NULL;
}

static void hostsComeAndGo(void) {
  __mlir_execution_engine_init(NULL);
  for (int round = 0; round < 5; ++round)
    onThreads(8, awaitValues);
  __mlir_execution_engine_destroy();
  CHECK(gantryCounter("async.tasks") == 5 * 8 * 100);
  CHECK(gantryCounter("async.live_objects") == 0);
}

static void printing(void) {
  printf("%lu|", GetCurrentThreadId());
  printF64(1e100);
  printf("|");
  printU64(UINT64_MAX);
  printNewline();
  mlirAsyncRuntimePrintCurrentThreadId();
}

/* Highway's sort spills 32-byte registers, whatever the stack's alignment. */
static void sorting(void) {
  enum { kCount = 10007 };
  static int64_t keys[kCount];
  for (int round = 0; round < 4; ++round) {
    *(volatile char *)__builtin_alloca(1) = 0;
    for (int64_t i = 0; i < kCount; ++i)
      keys[i] = (i * 5003 % kCount) << 33;
    _mlir_ciface_stdSortI64(kCount,
                            &(GantryMemRef1d){keys, keys, 0, kCount, 1});
    for (int64_t i = 0; i < kCount; ++i)
      CHECK(keys[i] == i << 33);
  }
}

static void alignedBlocks(void) {
  for (uint64_t alignment = 1; alignment <= 8192; alignment *= 2) {
    void *block = mlirAlignedAlloc(alignment, 100);
    CHECK(block && (uintptr_t)block % alignment == 0);
    mlirAlignedFree(memset(block, 1, 100));
  }
}

/* Reads the matrix TENSOR0, and writes it to TENSOR1. */
static void copyMatrix(void) {
  uint64_t dynamic[] = {0, 0}, identity[] = {0, 1};
  GantrySparseReader *reader = _mlir_ciface_createCheckedSparseTensorReader(
      getTensorFilename(0), &(GantryMemRef1d){dynamic, dynamic, 0, 2, 1}, 1);
  GantryMemRef1d sizes, map = {identity, identity, 0, 2, 1};
  _mlir_ciface_getSparseTensorReaderDimSizes(&sizes, reader);
  const int64_t count = getSparseTensorReaderNSE(reader);
  uint64_t *places = calloc(2 * count, sizeof *places);
  double *values = calloc(count, sizeof *values);
  _mlir_ciface_getSparseTensorReaderReadToBuffers0F64(
      reader, &map, &map, &(GantryMemRef1d){places, places, 0, 2 * count, 1},
      &(GantryMemRef1d){values, values, 0, count, 1});

  GantrySparseWriter *writer = createSparseTensorWriter(getTensorFilename(1));
  _mlir_ciface_outSparseTensorWriterMetaData(writer, 2, count, &sizes);
  for (int64_t i = 0; i < count; ++i)
    _mlir_ciface_outSparseTensorWriterNextF64(
        writer, 2, &(GantryMemRef1d){places, places, 2 * i, 2, 1},
        &(GantryMemRef0d){values, values, i});
  delSparseTensorWriter(writer);
}

SCENARIOS(OF(blockingAwaits), OF(hostsComeAndGo), OF(printing), OF(sorting),
          OF(alignedBlocks), OF(copyMatrix))
