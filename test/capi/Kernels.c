/* The CUDA wrapper on the CPU device, as an embedder sees it. */

#include "Check.h"

#include "gantry/gpu.h"

static char ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n"
    ".extern .func (.param .b32 n) vprintf(.param .b64 f, .param .b64 a);\n"
    ".global .b8 text[4] = {104, 105, 10, 0};\n"
    ".visible .entry store(.param .u64 to) {\n"
    "  .reg .b64 %a;\n"
    "  ld.param.u64 %a, [to];\n"
    "  st.u32 [%a], 7;\n"
    "  ret;\n"
    "}\n"
    ".visible .entry hello(.param .u64 to) {\n"
    "  .reg .b64 %a;\n"
    "  .param .b64 f;\n  .param .b64 a;\n  .param .b32 n;\n"
    "  cvta.global.u64 %a, text;\n"
    "  st.param.b64 [f], %a;\n"
    "  st.param.b64 [a], 0;\n"
    "  call.uni (n), vprintf, (f, a);\n"
    "  ret;\n"
    "}\n";

static void *module, *stream;

static void launch(const char *name, int64_t threads, void *to) {
  void *params[] = {&to};
  mgpuLaunchKernel(mgpuModuleGetFunction(module, name), 1, 1, 1, threads, 1, 1,
                   0, stream, params, NULL, 1);
}

static void checkKernelsRun(void) {
  int32_t result = 0;
  void *cell = mgpuMemAlloc(sizeof result, stream, 0);
  mgpuMemset32(cell, 1, 1, stream);
  launch("store", 1, cell);
  mgpuMemcpy(&result, cell, sizeof result, stream);
  mgpuStreamSynchronize(stream);
  CHECK(gantryCounter("gpu.live_allocations") == 1);
  CHECK(gantryCounter("gpu.live_bytes") == 4);
  mgpuMemFree(cell, stream);
  CHECK(result == 7 && errors.length == 0);
}

static void testCounters(void) {
  checkKernelsRun();
  checkKernelsRun();
  launch("store", 2048, NULL);
  CHECK_ERROR("2048 threads");
  CHECK(gantryCounter("gpu.launches") == 2);
  CHECK(gantryCounter("gpu.copies") == 2);
  CHECK(gantryCounter("gpu.copied_bytes") == 8);
  CHECK(gantryCounter("gpu.memsets") == 2);
  CHECK(gantryCounter("gpu.allocations") == 2);
  CHECK(gantryCounter("gpu.module_loads") == 1);
  CHECK(gantryCounter("gpu.live_modules") == 1);
  CHECK(gantryCounter("gpu.live_streams") == 1);
  void *event = mgpuEventCreate();
  CHECK(gantryCounter("gpu.live_events") == 1);
  mgpuEventDestroy(event);
}

static void testPrintf(void) {
  launch("hello", 2, NULL);
  mgpuStreamSynchronize(stream);
  CHECK_PRINTED("hi\nhi\n");
}

static const char *faultOfStore(void) {
  return getenv("GANTRY_CHECK")
             ? "where there is no memory\n  in kernel 'store'"
             : "kernel 'store' failed on the device";
}

static void testFaultsAreOverOnceReported(void) {
  for (int round = 0; round < 3; ++round) {
    launch("store", 1, (void *)64);
    mgpuStreamSynchronize(stream);
    CHECK_ERROR(faultOfStore());
    checkKernelsRun();
  }
}

/* Generated code would store to the result, so it cannot be null. */
static void testAllocationThatMeetsAFault(void) {
  launch("store", 1, (void *)64);
  while (errors.length == 0) {
    int32_t *shared = mgpuMemAlloc(1 << 20, NULL, 1);
    *shared = 1;
    mgpuMemFree(shared, stream);
  }
  CHECK_ERROR(faultOfStore());
  checkKernelsRun();
}

int main(void) {
  listen();
  module = mgpuModuleLoadJIT(ptx, 0);
  stream = mgpuStreamCreate();
  testCounters();
  testPrintf();
  testFaultsAreOverOnceReported();
  testAllocationThatMeetsAFault();

  mgpuStreamDestroy(stream);
  mgpuStreamDestroy(stream);
  mgpuModuleUnload(module);
  for (size_t i = 0; gantryCounterName(i); ++i)
    if (strstr(gantryCounterName(i), "live"))
      CHECK(gantryCounter(gantryCounterName(i)) == 0);
  CHECK(errors.length == 0);
  return 0;
}
