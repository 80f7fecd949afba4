/* The utilities, and the control functions. */

#include "Check.h"

#include "gantry/utils.h"

static void testPrinting(void) {
  printOpen();
  printI64(-3);
  printComma();
  printF16(0x3e00);
  printComma();
  printF64(0.25);
  printClose();
  printFlops(2e9);
  printString("end");
  printNewline();
  CHECK_PRINTED("( -3, 1.5, 0.25 ){2.000000 GFLOPS\n}end\n");

  gantrySetPrintSink(NULL, NULL);
  printString("This line goes to stdout.\n");
  CHECK_PRINTED("");
  listen();
}

static void testMemRefs(void) {
  int64_t from[] = {3, 0, 1, 0, 2}, to[3] = {0};
  const GantryMemRef1d strided = {from, from, 0, 3, 2},
                       dense = {to, to, 0, 3, 1};
  const GantryUnrankedMemRef source = {1, &strided}, target = {1, &dense};
  memrefCopy(sizeof *from, &source, &target);
  _mlir_ciface_stdSortI64(3, &dense);
  printMemrefI64(1, &dense);
  CHECK(strstr(printed.bytes, "data = \n[1,  2,  3]\n"));
  CHECK(verifyMemRefI64(1, &dense, &dense) == 0);
  forget(&printed);
}

static void testLastError(void) {
  char text[8] = "unset";
  CHECK(gantryLastError(text, sizeof text) == 0 && text[0] == '\0');

  const GantryMemRef1d empty = {0};
  _mlir_ciface_stdSortI64(1, &empty);
  CHECK_ERROR("stdSort is asked to sort 1 elements");
  CHECK(gantryLastError(text, sizeof text) > sizeof text);
  CHECK(strcmp(text, "stdSort") == 0);

  gantryClearLastError();
  CHECK(gantryLastError(NULL, 0) == 0);
}

static void testCounters(void) {
  CHECK(gantryCounter("errors") == 1);
  CHECK(gantryCounter("launches") == -1 && gantryCounter(NULL) == -1);
  size_t index = 1;
  for (; gantryCounterName(index); ++index)
    CHECK(gantryCounter(gantryCounterName(index)) == 0);
  CHECK(index > 10);
}

int main(void) {
  listen();
  testPrinting();
  testMemRefs();
  testLastError();
  testCounters();
  return 0;
}
