/* What the tests in C share: checks, and callbacks that keep what they get. */

#ifndef GANTRY_TEST_CAPI_CHECK_H
#define GANTRY_TEST_CAPI_CHECK_H

#include "gantry/control.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Text {
  char bytes[4096];
  atomic_size_t length;
};

/* Errors are followed by a newline, and text for stderr is put in braces. */
static struct Text errors, printed;

static inline void keep(struct Text *text, const char *bytes, size_t length) {
  const size_t start = atomic_fetch_add(&text->length, length);
  if (start + length >= sizeof text->bytes)
    abort();
  memcpy(text->bytes + start, bytes, length);
}

static inline void forget(struct Text *text) {
  memset(text->bytes, 0, sizeof text->bytes);
  text->length = 0;
}

static inline void keepError(const char *message, void *context) {
  keep(context, message, strlen(message));
  keep(context, "\n", 1);
}

static inline void keepPrinted(int stream, const char *text, size_t length,
                               void *context) {
  keep(context, "{", stream == GANTRY_STDERR);
  keep(context, text, length);
  keep(context, "}", stream == GANTRY_STDERR);
}

static inline void listen(void) {
  gantrySetErrorHandler(keepError, &errors);
  gantrySetPrintSink(keepPrinted, &printed);
}

static inline void check(int holds, const char *what, const char *file,
                         int line) {
  if (holds)
    return;
  fprintf(stderr, "%s:%d: failed: %s\nerrors: %s\nprinted: %s\n", file, line,
          what, errors.bytes, printed.bytes);
  exit(1);
}

#define CHECK(condition) check(!!(condition), #condition, __FILE__, __LINE__)

/* That there has been just one error since the last look, with this in it. */
#define CHECK_ERROR(part)                                                      \
  (CHECK(strstr(errors.bytes, part)),                                          \
   CHECK(errors.length == gantryLastError(NULL, 0) + 1), forget(&errors))

#define CHECK_PRINTED(text)                                                    \
  (CHECK(strcmp(printed.bytes, text) == 0), forget(&printed))

#endif /* GANTRY_TEST_CAPI_CHECK_H */
