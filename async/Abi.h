// The functions that MLIR's async lowering and its ExecutionEngine call.
// docs/async.md states their contract.

#ifndef GANTRY_ASYNC_ABI_H
#define GANTRY_ASYNC_ABI_H

#include "gantry/export.h"

#include <cstdint>

using MlirAsyncResume = void (*)(void *handle);

GANTRY_EXPORT void mlirAsyncRuntimeAddRef(void *object, int64_t count) noexcept;
GANTRY_EXPORT void mlirAsyncRuntimeDropRef(void *object,
                                           int64_t count) noexcept;

GANTRY_EXPORT void *mlirAsyncRuntimeCreateToken() noexcept;
GANTRY_EXPORT void *mlirAsyncRuntimeCreateValue(int64_t bytes) noexcept;
GANTRY_EXPORT void *mlirAsyncRuntimeCreateGroup(int64_t size) noexcept;
GANTRY_EXPORT int64_t mlirAsyncRuntimeAddTokenToGroup(void *token,
                                                      void *group) noexcept;
GANTRY_EXPORT void *mlirAsyncRuntimeGetValueStorage(void *value) noexcept;

GANTRY_EXPORT void mlirAsyncRuntimeEmplaceToken(void *token) noexcept;
GANTRY_EXPORT void mlirAsyncRuntimeEmplaceValue(void *value) noexcept;
GANTRY_EXPORT void mlirAsyncRuntimeSetTokenError(void *token) noexcept;
GANTRY_EXPORT void mlirAsyncRuntimeSetValueError(void *value) noexcept;

GANTRY_EXPORT bool mlirAsyncRuntimeIsTokenError(void *token) noexcept;
GANTRY_EXPORT bool mlirAsyncRuntimeIsValueError(void *value) noexcept;
GANTRY_EXPORT bool mlirAsyncRuntimeIsGroupError(void *group) noexcept;

GANTRY_EXPORT void mlirAsyncRuntimeAwaitToken(void *token) noexcept;
GANTRY_EXPORT void mlirAsyncRuntimeAwaitValue(void *value) noexcept;
GANTRY_EXPORT void mlirAsyncRuntimeAwaitAllInGroup(void *group) noexcept;

GANTRY_EXPORT void mlirAsyncRuntimeExecute(void *handle,
                                           MlirAsyncResume resume) noexcept;
GANTRY_EXPORT void
mlirAsyncRuntimeAwaitTokenAndExecute(void *token, void *handle,
                                     MlirAsyncResume resume) noexcept;
GANTRY_EXPORT void
mlirAsyncRuntimeAwaitValueAndExecute(void *value, void *handle,
                                     MlirAsyncResume resume) noexcept;
GANTRY_EXPORT void
mlirAsyncRuntimeAwaitAllInGroupAndExecute(void *group, void *handle,
                                          MlirAsyncResume resume) noexcept;

/// The lowering emits this spelling.
GANTRY_EXPORT int64_t mlirAsyncRuntimGetNumWorkerThreads() noexcept;
GANTRY_EXPORT void mlirAsyncRuntimePrintCurrentThreadId() noexcept;

/// `symbols` is an llvm::StringMap, which is left alone: the engine finds the
/// functions above among the process's exports.
GANTRY_EXPORT void __mlir_execution_engine_init(void *symbols) noexcept;
GANTRY_EXPORT void __mlir_execution_engine_destroy() noexcept;

#endif // GANTRY_ASYNC_ABI_H
