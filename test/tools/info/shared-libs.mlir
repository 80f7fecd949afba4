// RUN: gantry-info --shared-libs cuda,async | FileCheck %s -DL=%{lib} --match-full-lines
// RUN: gantry-info --shared-libs=' CUDA_runtime,,cuda' --shared-libs async,runner_utils \
// RUN:   | FileCheck %s -DL=%{lib} --match-full-lines
// CHECK: [[L]]/libmlir_cuda_runtime.so,[[L]]/libmlir_async_runtime.so,[[L]]/libmlir_runner_utils.so,[[L]]/libmlir_c_runner_utils.so

// Through a link, as from a folder on the PATH.
// RUN: rm -rf %t && mkdir -p %t/bin && ln -s %{lib}/../bin/gantry-info %t/link
// RUN: %t/link --shared-libs rocm,async | xargs -I LIBS env GANTRY_DEVICE=cpu \
// RUN:   mlir-runner %s -entry-point-result=void --shared-libs=LIBS | FileCheck %s --check-prefix=RAN
// RAN: 42

// RUN: not gantry-info --shared-libs opencl 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: 'opencl' is not a library; use any of: cuda, rocm, async,
// RUN: not gantry-info --shared-libs cuda,rocm 2>&1 | FileCheck %s --check-prefix=BOTH
// BOTH: choose one
// RUN: cp %{lib}/../bin/gantry-info %t/bin
// RUN: not %t/bin/gantry-info --shared-libs async 2>&1 | FileCheck %s --check-prefix=GONE
// GONE: libmlir_async_runtime.so is missing
// RUN: mkdir %t/a,b && mv %t/bin %t/a,b
// RUN: not %t/a,b/bin/gantry-info --shared-libs async 2>&1 | FileCheck %s --check-prefix=COMMA
// COMMA: has a comma in it
// RUN: not gantry-info cuda 2>&1 | FileCheck %s --check-prefix=USAGE
// USAGE: usage:

llvm.func @mgpuStreamCreate() -> !llvm.ptr
llvm.func @mlirAsyncRuntimeCreateToken() -> !llvm.ptr
llvm.func @printI64(i64)

llvm.func @main() {
  %stream = llvm.call @mgpuStreamCreate() : () -> !llvm.ptr
  %token = llvm.call @mlirAsyncRuntimeCreateToken() : () -> !llvm.ptr
  %answer = llvm.mlir.constant(42 : i64) : i64
  llvm.call @printI64(%answer) : (i64) -> ()
  llvm.return
}
