/* A client of libcuda.so.1. The first argument chooses what it does, and the
 * second is a module. */

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(holds)                                                         \
  ((holds) ? (void)0 : (printf("line %d failed\n", __LINE__), exit(2)))
#define CALL(call) REQUIRE((call) == CUDA_SUCCESS)

static void launchCount(CUfunction kernel, CUdeviceptr out, unsigned threads,
                        CUstream stream) {
  void *parameters[] = {&out};
  CALL(cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, stream, parameters,
                      NULL));
}

static void readLast(void *cells) { ((int *)cells)[0] = ((int *)cells)[7]; }

static void useLibrary(const char *path) {
  CUlibrary library;
  CUkernel kernel;
  CALL(cuLibraryLoadFromFile(&library, path, NULL, NULL, 0, NULL, NULL, 0));
  REQUIRE(cuLibraryGetKernel(&kernel, library, "absent") ==
          CUDA_ERROR_NOT_FOUND);
  CALL(cuLibraryGetKernel(&kernel, library, "count"));
  /* Each device has globals of its own. */
  for (int device = 0; device < 2; ++device) {
    CUcontext context;
    CUdeviceptr step, out;
    CUstream stream;
    int value = 5, registers;
    CALL(cuDevicePrimaryCtxRetain(&context, device));
    CALL(cuCtxSetCurrent(context));
    CALL(cuLibraryGetGlobal(&step, NULL, library, "step"));
    if (device == 0)
      CALL(cuMemcpyHtoD(step, &value, sizeof value));
    REQUIRE(cuMemcpyHtoD(step, &context, 8) == CUDA_ERROR_INVALID_VALUE);
    CALL(cuMemAllocManaged(&out, 32, CU_MEM_ATTACH_GLOBAL));
    CALL(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    launchCount((CUfunction)kernel, out, 8, stream);
    CALL(cuLaunchHostFunc(stream, readLast, (void *)out));
    CALL(cuStreamSynchronize(stream));
    CALL(cuKernelGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel,
                              device));
    printf("%d, with %d registers\n", *(int *)out, registers);
  }
  CALL(cuLibraryUnload(library));
  REQUIRE(cuLibraryUnload(library) == CUDA_ERROR_INVALID_HANDLE);
}

static void useMemory(void) {
  CUdeviceptr first, second, start;
  size_t bytes;
  char text[8] = "abcdefg";
  CALL(cuMemAlloc(&first, 8));
  CALL(cuMemAllocAsync(&second, 8, NULL));
  CALL(cuMemcpyHtoD(first, text, 8));
  CALL(cuMemsetD8(first + 1, '-', 3));
  CALL(cuMemcpyDtoD(second, first, 8));
  CALL(cuMemcpyDtoH(text, second, 8));
  CALL(cuMemGetAddressRange(&start, &bytes, second + 7));
  REQUIRE(start == second && bytes == 8);
  CALL(cuMemFreeAsync(second, NULL));
  REQUIRE(cuMemcpyDtoH(text, second, 8) == CUDA_ERROR_INVALID_VALUE);
  REQUIRE(cuMemcpyHtoD((CUdeviceptr)text, text, 8) == CUDA_ERROR_INVALID_VALUE);
  puts(text);
}

int main(int argc, char **argv) {
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr out;
  CUmemoryPool pool;
  REQUIRE(argc == 3);
  CALL(cuInit(0));
  CALL(cuDevicePrimaryCtxRetain(&context, 0));
  CALL(cuCtxSetCurrent(context));
  if (strcmp(argv[1], "library") == 0) {
    useLibrary(argv[2]);
  } else if (strcmp(argv[1], "memory") == 0) {
    useMemory();
  } else if (strcmp(argv[1], "unsupported") == 0) {
    for (int turn = 0; turn < 2; ++turn)
      REQUIRE(cuDeviceGetDefaultMemPool(&pool, 0) == CUDA_ERROR_NOT_SUPPORTED);
  } else { /* It overruns a buffer, and does not wait. */
    CALL(cuModuleLoad(&module, argv[2]));
    CALL(cuModuleGetFunction(&kernel, module, "count"));
    CALL(cuMemAlloc(&out, 32));
    launchCount(kernel, out, 9, NULL);
  }
  return 0;
}
