/* The functions that MLIR's async lowering and its ExecutionEngine call.
 * docs/async.md states their contract. */

#ifndef GANTRY_ASYNC_H
#define GANTRY_ASYNC_H

#include "gantry/export.h"

#include <stdbool.h>
#include <stdint.h>

typedef void (*MlirAsyncResume)(void *handle);

GANTRY_EXPORT void mlirAsyncRuntimeAddRef(void *object,
                                          int64_t count) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimeDropRef(void *object,
                                           int64_t count) GANTRY_NOEXCEPT;

GANTRY_EXPORT void *mlirAsyncRuntimeCreateToken(void) GANTRY_NOEXCEPT;
GANTRY_EXPORT void *mlirAsyncRuntimeCreateValue(int64_t bytes) GANTRY_NOEXCEPT;
GANTRY_EXPORT void *mlirAsyncRuntimeCreateGroup(int64_t size) GANTRY_NOEXCEPT;
GANTRY_EXPORT int64_t mlirAsyncRuntimeAddTokenToGroup(void *token, void *group)
    GANTRY_NOEXCEPT;
GANTRY_EXPORT void *
mlirAsyncRuntimeGetValueStorage(void *value) GANTRY_NOEXCEPT;

GANTRY_EXPORT void mlirAsyncRuntimeEmplaceToken(void *token) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimeEmplaceValue(void *value) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimeSetTokenError(void *token) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimeSetValueError(void *value) GANTRY_NOEXCEPT;

GANTRY_EXPORT bool mlirAsyncRuntimeIsTokenError(void *token) GANTRY_NOEXCEPT;
GANTRY_EXPORT bool mlirAsyncRuntimeIsValueError(void *value) GANTRY_NOEXCEPT;
GANTRY_EXPORT bool mlirAsyncRuntimeIsGroupError(void *group) GANTRY_NOEXCEPT;

GANTRY_EXPORT void mlirAsyncRuntimeAwaitToken(void *token) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimeAwaitValue(void *value) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimeAwaitAllInGroup(void *group) GANTRY_NOEXCEPT;

GANTRY_EXPORT void
mlirAsyncRuntimeExecute(void *handle, MlirAsyncResume resume) GANTRY_NOEXCEPT;
GANTRY_EXPORT void
mlirAsyncRuntimeAwaitTokenAndExecute(void *token, void *handle,
                                     MlirAsyncResume resume) GANTRY_NOEXCEPT;
GANTRY_EXPORT void
mlirAsyncRuntimeAwaitValueAndExecute(void *value, void *handle,
                                     MlirAsyncResume resume) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimeAwaitAllInGroupAndExecute(
    void *group, void *handle, MlirAsyncResume resume) GANTRY_NOEXCEPT;

/* The lowering emits this spelling. */
GANTRY_EXPORT int64_t mlirAsyncRuntimGetNumWorkerThreads(void) GANTRY_NOEXCEPT;
GANTRY_EXPORT void mlirAsyncRuntimePrintCurrentThreadId(void) GANTRY_NOEXCEPT;

/* `symbols` is an llvm::StringMap, which is left alone: the engine finds the
 * functions above among the process's exports. */
GANTRY_EXPORT void __mlir_execution_engine_init(void *symbols) GANTRY_NOEXCEPT;
GANTRY_EXPORT void __mlir_execution_engine_destroy(void) GANTRY_NOEXCEPT;

#endif /* GANTRY_ASYNC_H */
