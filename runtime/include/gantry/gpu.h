/* The functions that MLIR's GPU lowering calls. docs/cuda.md describes them.
 *
 * MLIR passes 8- and 16-bit arguments without extending them, so they are
 * declared here as 32 bits, of which only the low ones are read. */

#ifndef GANTRY_GPU_H
#define GANTRY_GPU_H

#include "gantry/export.h"

#include <stddef.h>
#include <stdint.h>

GANTRY_EXPORT void *mgpuModuleLoad(void *image, size_t bytes);
GANTRY_EXPORT void *mgpuModuleLoadJIT(void *text, int32_t optLevel);
GANTRY_EXPORT void mgpuModuleUnload(void *module);
GANTRY_EXPORT void *mgpuModuleGetFunction(void *module, const char *name);
GANTRY_EXPORT void mgpuLaunchKernel(void *function, int64_t gridX,
                                    int64_t gridY, int64_t gridZ,
                                    int64_t blockX, int64_t blockY,
                                    int64_t blockZ, int32_t sharedBytes,
                                    void *stream, void **params, void **extra,
                                    int64_t paramCount);

GANTRY_EXPORT void *mgpuStreamCreate(void);
GANTRY_EXPORT void mgpuStreamDestroy(void *stream);
GANTRY_EXPORT void mgpuStreamSynchronize(void *stream);
GANTRY_EXPORT void mgpuStreamWaitEvent(void *stream, void *event);

GANTRY_EXPORT void *mgpuEventCreate(void);
GANTRY_EXPORT void mgpuEventDestroy(void *event);
GANTRY_EXPORT void mgpuEventSynchronize(void *event);
GANTRY_EXPORT void mgpuEventRecord(void *event, void *stream);

GANTRY_EXPORT void *mgpuMemAlloc(uint64_t bytes, void *stream,
                                 uint32_t hostShared);
GANTRY_EXPORT void mgpuMemFree(void *address, void *stream);
GANTRY_EXPORT void mgpuMemcpy(void *to, void *from, size_t bytes, void *stream);
GANTRY_EXPORT void mgpuMemset32(void *to, uint32_t bits, size_t elements,
                                void *stream);
GANTRY_EXPORT void mgpuMemset16(void *to, uint32_t bits, size_t elements,
                                void *stream);

GANTRY_EXPORT void mgpuMemHostRegister(void *start, uint64_t bytes);
GANTRY_EXPORT void mgpuMemHostUnregister(void *start);
GANTRY_EXPORT void mgpuMemHostRegisterMemRef(int64_t rank, void *descriptor,
                                             int64_t elementBytes);
GANTRY_EXPORT void mgpuMemHostUnregisterMemRef(int64_t rank, void *descriptor,
                                               int64_t elementBytes);

GANTRY_EXPORT void mgpuSetDefaultDevice(int32_t ordinal);

#endif /* GANTRY_GPU_H */
