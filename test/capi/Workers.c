/* Tasks of one library fail and print in another, while the host reads and
 * clears the last error and changes the callbacks. */

#include "Check.h"

#include "gantry/async.h"
#include "gantry/utils.h"

enum { kTasks = 8, kRounds = 2000 };

static atomic_int handled, characters, finished;

/* Each is right only with its own context. */
static void countOne(const char *message, void *context) {
  CHECK(context == &handled && strstr(message, "stdSort"));
  ++handled;
}

static void countOther(const char *message, void *context) {
  CHECK(context == NULL);
  gantryLastError(NULL, 0);
  countOne(message, &handled);
}

static void countPrinted(int stream, const char *text, size_t length,
                         void *context) {
  CHECK(stream == GANTRY_STDOUT && length == 2 && memcmp(text, "42", 2) == 0);
  *(atomic_int *)context += 2;
}

static void failAndPrint(void *unused) {
  (void)unused;
  const GantryMemRef1d empty = {0};
  for (int round = 0; round < kRounds; ++round) {
    _mlir_ciface_stdSortI64(1 + round, &empty);
    printI64(42);
  }
  ++finished;
}

int main(void) {
  gantrySetErrorHandler(countOne, &handled);
  gantrySetPrintSink(countPrinted, &characters);
  for (int i = 0; i < kTasks; ++i)
    mlirAsyncRuntimeExecute(NULL, failAndPrint);
  while (finished < kTasks) {
    char text[100];
    const size_t length = gantryLastError(text, sizeof text);
    CHECK(length == strlen(text));
    CHECK(length == 0 || strstr(text, "memref that has 0"));
    gantrySetErrorHandler(countOther, NULL);
    gantryClearLastError();
    gantrySetErrorHandler(countOne, &handled);
  }
  CHECK(handled == kTasks * kRounds && characters == 2 * handled);
  CHECK(gantryCounter("errors") == handled);
  CHECK(gantryCounter("async.tasks") == kTasks);
  return 0;
}
