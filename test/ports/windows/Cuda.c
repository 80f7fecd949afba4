/* The CUDA wrapper, on the driver double or on none. */

#include "Scenarios.h"

#include "gantry/gpu.h"

static const char kPtx[] = ".version 7.0\n.target sm_80\n.address_size 64\n"
                           ".visible .entry square(.param .u64 p) { ret; }\n"
                           ".visible .entry hello(.param .u64 p) { ret; }\n";
static void *module;

static void load(void) { module = mgpuModuleLoadJIT((void *)kPtx, 0); }

static void launch(const char *name, int64_t blocks, int64_t threads,
                   void *stream, void *argument) {
  void *params[] = {&argument};
  mgpuLaunchKernel(mgpuModuleGetFunction(module, name), blocks, 1, 1, threads,
                   1, 1, 0, stream, params, NULL, 1);
}

static DWORD WINAPI squareSome(void *unused) {
  for (int32_t round = 0; round < 200; ++round) {
    int32_t cells[7] = {0, 1, 2, 3, 4, round, 6};
    void *stream = mgpuStreamCreate(), *event = mgpuEventCreate();
    mgpuMemHostRegister(cells, sizeof cells);
    void *device = mgpuMemAlloc(sizeof cells, stream, 0);
    mgpuMemcpy(device, cells, sizeof cells, stream);
    mgpuMemset32(device, 9, 1, stream);
    launch("square", 2, 3, stream, device);
    mgpuMemcpy(cells, device, sizeof cells, stream);
    mgpuEventRecord(event, stream);
    mgpuEventSynchronize(event);
    mgpuMemHostUnregister(cells);
    mgpuMemFree(device, stream);
    mgpuEventDestroy(event);
    mgpuStreamDestroy(stream);
    CHECK(cells[0] == 81 && cells[5] == round * round && cells[6] == 6);
  }
  return unused != NULL;
}

static void kernels(void) {
  load();
  onThreads(8, squareSome);
  onThreads(8, squareSome);
  CHECK(gantryCounter("gpu.launches") == 16 * 200);
  CHECK(gantryCounter("gpu.live_bytes") == 0);
}

static void describe(void) { fputs(gantryCudaDescribe(), stdout); }

/* The error for each must have all 64 bits of the number. */
static void largeNumbers(void) {
  listen();
  load();
  void *stream = mgpuStreamCreate();
  launch("square", (INT64_C(1) << 32) + 1, 1, stream, NULL);
  CHECK_ERROR("4294967297");
  CHECK(!mgpuMemAlloc((UINT64_C(1) << 32) + 256, stream, 0));
  CHECK_ERROR("4294967552");
}

/* MLIR 19's PTX has no terminator, and a constant may be registered. */
static void pageRights(void) {
  char *page = VirtualAlloc(NULL, 2 * 4096, MEM_RESERVE, PAGE_NOACCESS);
  CHECK(VirtualAlloc(page, 4096, MEM_COMMIT, PAGE_READWRITE));
  char *text = page + 4096 - strlen(kPtx);
  for (size_t i = 0; kPtx[i]; ++i)
    text[i] = kPtx[i];
  DWORD before;
  CHECK(VirtualProtect(page, 4096, PAGE_READONLY, &before));
  CHECK(mgpuModuleGetFunction(mgpuModuleLoadJIT(text, 0), "hello"));
  mgpuMemHostRegister(page, 4096);
}

static void exitWithKernelPending(void) {
  load();
  launch("hello", 1, 2, mgpuStreamCreate(), NULL);
  puts("main ends");
}

static DWORD WINAPI readInput(void *unused) { return getchar() + !unused; }

static void failWhileReading(void) {
  CreateThread(NULL, 0, readInput, NULL, 0, NULL);
  Sleep(100);
  load();
  puts("before");
  mgpuModuleGetFunction(module, "absent");
  puts("after");
}

SCENARIOS(OF(load), OF(kernels), OF(describe), OF(largeNumbers), OF(pageRights),
          OF(exitWithKernelPending), OF(failWhileReading))
