/* The DLLs as a host finds them at run time. This program imports none. */

#include "Scenarios.h"

static void *find(const char *dll, const char *name) {
  void *address = (void *)GetProcAddress(LoadLibraryA(dll), name);
  CHECK(address);
  return address;
}

#define CALL(dll, name, Type, ...) ((Type)find(dll, #name))(__VA_ARGS__)

static const char *const kDlls[] = {"mlir_async_runtime", "mlir_c_runner_utils",
                                    "mlir_cuda_runtime", "mlir_float16_utils",
                                    "mlir_runner_utils"};

/* FIRST picks the one that is loaded first, and then freed. */
static void oneStateForAll(void) {
  const char *number = getenv("FIRST");
  const char *first = kDlls[number ? *number - '0' : 0];
  const HMODULE module = LoadLibraryA(first);
  void *setSink = (void *)GetProcAddress(module, "gantrySetPrintSink");
  ((void (*)(GantryPrintSink, void *))setSink)(keepPrinted, &printed);
  CHECK(FreeLibrary(module) && GetModuleHandleA(first) == module);

  CALL("mlir_c_runner_utils", printI64, void (*)(int64_t), INT64_MIN);
  CALL("mlir_float16_utils", printF16, void (*)(uint32_t), 0xbe00);
  CALL("mlir_runner_utils", printF16, void (*)(uint32_t), 0xc000);
  CHECK_PRINTED("-9223372036854775808-1.5-2");

  CALL(first, gantrySetErrorHandler, void (*)(GantryErrorHandler, void *),
       keepError, &errors);
  CALL("mlir_cuda_runtime", mgpuStreamCreate, void *(*)(void));
  CHECK(strstr(errors.bytes, "no NVIDIA GPU"));
  for (size_t i = 0; i < ARRAYSIZE(kDlls); ++i)
    CHECK(CALL(kDlls[i], gantryCounter, int64_t (*)(const char *), "errors") ==
          1);
}

/* As a host with another C run-time sets it. */
static void settingFromWindows(void) {
  SetEnvironmentVariableW(L"GANTRY_THREADS", L"37");
  CHECK(CALL("mlir_async_runtime", mlirAsyncRuntimGetNumWorkerThreads,
             int64_t (*)(void)) == 37);
}

static void slowTask(void *unused) {
  Sleep(200);
  printf("task ends%s\n", unused ? "?" : "");
  fflush(stdout);
}

static void startSlowTask(void) {
  CALL("mlir_async_runtime", mlirAsyncRuntimeExecute,
       void (*)(void *, void (*)(void *)), NULL, slowTask);
}

/* As a host that Microsoft's compiler built leaves. */
static void exitThroughUcrt(void) {
  void (*ucrtExit)(int) = find("ucrtbase", "exit");
  startSlowTask();
  ucrtExit(0);
}

static void exitThroughWindows(void) {
  startSlowTask();
  ExitProcess(0);
}

SCENARIOS(OF(oneStateForAll), OF(settingFromWindows), OF(startSlowTask),
          OF(exitThroughUcrt), OF(exitThroughWindows))
