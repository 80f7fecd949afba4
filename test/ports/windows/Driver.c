/* A double of nvcuda.dll. Device memory is the heap, and the kernels are two C
 * functions. A launch runs only once something waits for it. */

#include <cuda.h>

#include <stdio.h>
#include <string.h>
#include <windows.h>

struct Launch {
  void (*kernel)(int32_t *argument, unsigned thread);
  int32_t *argument;
  unsigned threads;
};

static struct Launch pending[256];
static size_t pendingCount;
static SRWLOCK lock = SRWLOCK_INIT;
static char primary;
static _Thread_local CUcontext current, beneath[8];
static _Thread_local size_t depth;

static void square(int32_t *cells, unsigned thread) {
  cells[thread] *= cells[thread];
}

static void hello(int32_t *unused, unsigned thread) {
  (void)unused;
  printf("hello from thread %u\n", thread);
}

/* NVIDIA forbids calls from a DLL's termination. */
static CUresult finish(void) {
  const FARPROC isExiting =
      GetProcAddress(GetModuleHandleA("ntdll"), "RtlDllShutdownInProgress");
  if ((BOOLEAN)isExiting())
    TerminateProcess(GetCurrentProcess(), 99);
  AcquireSRWLockExclusive(&lock);
  for (size_t i = 0; i < pendingCount; ++i)
    for (unsigned thread = 0; thread < pending[i].threads; ++thread)
      pending[i].kernel(pending[i].argument, thread);
  pendingCount = 0;
  ReleaseSRWLockExclusive(&lock);
  return CUDA_SUCCESS;
}

static CUresult succeed(void) { return CUDA_SUCCESS; }
static CUresult refuse(void) { return CUDA_ERROR_NOT_SUPPORTED; }

static CUresult create(void **handle) {
  *handle = malloc(1);
  return CUDA_SUCCESS;
}

static CUresult getPrimary(CUcontext *context) {
  *context = (CUcontext)&primary;
  return CUDA_SUCCESS;
}

static CUresult contextOfStream(CUstream stream, CUcontext *context) {
  (void)stream;
  return getPrimary(context);
}

static CUresult captureStatus(CUstream stream, CUstreamCaptureStatus *status) {
  (void)stream;
  *status = CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

static CUresult exchangeCaptureMode(CUstreamCaptureMode *mode) {
  static _Thread_local CUstreamCaptureMode threadMode;
  const CUstreamCaptureMode previous = threadMode;
  threadMode = *mode;
  *mode = previous;
  return CUDA_SUCCESS;
}

/* It keeps no table of memory, so every pointer is unknown. */
static CUresult pointerAttribute(void) { return CUDA_ERROR_INVALID_VALUE; }

static CUresult getCurrent(CUcontext *context) {
  *context = current;
  return CUDA_SUCCESS;
}

static CUresult setCurrent(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}

static CUresult pushCurrent(CUcontext context) {
  if (depth == ARRAYSIZE(beneath))
    abort();
  beneath[depth++] = current;
  return setCurrent(context);
}

static CUresult popCurrent(CUcontext *context) {
  if (depth == 0)
    return CUDA_ERROR_INVALID_CONTEXT;
  if (context)
    *context = current;
  return setCurrent(beneath[--depth]);
}

static CUresult getZero(int *value) { return *value = 0, CUDA_SUCCESS; }
static CUresult getCount(int *count) { return *count = 1, CUDA_SUCCESS; }
static CUresult getVersion(int *number) { return *number = 11030, succeed(); }

static CUresult getName(char *name, int length) {
  snprintf(name, length, "driver double");
  return CUDA_SUCCESS;
}

static CUresult getMemory(size_t *bytes) {
  *bytes = (size_t)6 << 30;
  return CUDA_SUCCESS;
}

static CUresult deviceAttribute(int *value, CUdevice_attribute which) {
  *value = which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR   ? 8
           : which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0
                                                                   : 1024;
  return CUDA_SUCCESS;
}

static CUresult functionAttribute(int *value, CUfunction_attribute which) {
  *value = which == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0;
  return CUDA_SUCCESS;
}

static CUresult allocate(void **address, size_t bytes) {
  if (!current)
    return CUDA_ERROR_INVALID_CONTEXT;
  *address = bytes >> 32 ? NULL : _aligned_malloc(bytes, 256);
  return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult release(void *address) {
  finish();
  _aligned_free(address);
  return CUDA_SUCCESS;
}

static CUresult copy(void *to, const void *from, size_t bytes) {
  finish();
  memcpy(to, from, bytes);
  return CUDA_SUCCESS;
}

static CUresult fill32(uint32_t *to, unsigned bits, size_t count) {
  finish();
  while (count--)
    *to++ = bits;
  return CUDA_SUCCESS;
}

/* Memory that cannot be written must be declared so. */
static CUresult pin(void *start, size_t bytes, unsigned flags) {
  (void)bytes;
  MEMORY_BASIC_INFORMATION area;
  VirtualQuery(start, &area, sizeof area);
  return area.Protect != PAGE_READONLY || flags & CU_MEMHOSTREGISTER_READ_ONLY
             ? CUDA_SUCCESS
             : CUDA_ERROR_INVALID_VALUE;
}

static CUresult getFunction(void **function, void *module, const char *name) {
  (void)module;
  *function = !strcmp(name, "square")  ? square
              : !strcmp(name, "hello") ? hello
                                       : NULL;
  return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

static CUresult launch(void *kernel, unsigned gridX, unsigned gridY,
                       unsigned gridZ, unsigned blockX, unsigned blockY,
                       unsigned blockZ, unsigned sharedBytes, CUstream stream,
                       void **params) {
  if (!stream || sharedBytes)
    return CUDA_ERROR_INVALID_VALUE;
  AcquireSRWLockExclusive(&lock);
  if (pendingCount == ARRAYSIZE(pending))
    abort();
  pending[pendingCount++] =
      (struct Launch){kernel, *(int32_t **)params[0],
                      gridX * gridY * gridZ * blockX * blockY * blockZ};
  ReleaseSRWLockExclusive(&lock);
  return CUDA_SUCCESS;
}

/* The calling convention lets a function ignore its last arguments. */
static const struct {
  const char *name;
  void *function;
} kFunctions[] = {
    {"cuCtxGetCurrent", getCurrent},
    {"cuCtxGetDevice", getZero},
    {"cuCtxPopCurrent", popCurrent},
    {"cuCtxPushCurrent", pushCurrent},
    {"cuCtxSetCurrent", setCurrent},
    {"cuCtxSynchronize", finish},
    {"cuDeviceGet", getZero},
    {"cuDeviceGetAttribute", deviceAttribute},
    {"cuDeviceGetCount", getCount},
    {"cuDeviceGetName", getName},
    {"cuDevicePrimaryCtxRetain", getPrimary},
    {"cuDeviceTotalMem", getMemory},
    {"cuDriverGetVersion", getVersion},
    {"cuEventCreate", create},
    {"cuEventDestroy", succeed},
    {"cuEventElapsedTime", getZero},
    {"cuEventQuery", finish},
    {"cuEventRecord", succeed},
    {"cuEventSynchronize", finish},
    {"cuFuncGetAttribute", functionAttribute},
    {"cuGetErrorName", cuGetErrorName},
    {"cuLaunchKernel", launch},
    {"cuMemAlloc", allocate},
    {"cuMemFree", release},
    {"cuMemHostRegister", pin},
    {"cuMemHostUnregister", succeed},
    {"cuMemcpyAsync", copy},
    {"cuMemsetD32Async", fill32},
    {"cuModuleGetFunction", getFunction},
    {"cuModuleLoadDataEx", create},
    {"cuModuleUnload", succeed},
    {"cuPointerGetAttribute", pointerAttribute},
    {"cuStreamCreate", create},
    {"cuStreamDestroy", succeed},
    {"cuStreamGetCaptureInfo", captureStatus},
    {"cuStreamGetCtx", contextOfStream},
    {"cuStreamIsCapturing", captureStatus},
    {"cuStreamQuery", finish},
    {"cuStreamSynchronize", finish},
    {"cuStreamWaitEvent", succeed},
    {"cuThreadExchangeStreamCaptureMode", exchangeCaptureMode},
};

/* DOUBLE_INIT is what it returns. */
CUresult cuInit(unsigned flags) {
  const char *result = getenv("DOUBLE_INIT");
  return flags    ? CUDA_ERROR_INVALID_VALUE
         : result ? strtol(result, NULL, 10)
                  : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr) {
  *pStr = error ? "DOUBLE_ERROR" : "CUDA_SUCCESS";
  return CUDA_SUCCESS;
}

/* It has CUDA 11.3's functions, and those not listed refuse. */
CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion,
                          cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus) {
  (void)flags, (void)symbolStatus;
  *pfn = cudaVersion <= 11030 ? refuse : NULL;
  for (size_t i = 0; i < ARRAYSIZE(kFunctions); ++i)
    if (!strcmp(symbol, kFunctions[i].name))
      *pfn = kFunctions[i].function;
  return CUDA_SUCCESS;
}
