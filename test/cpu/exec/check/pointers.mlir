// What only a kernel with plain pointers has: malloc, module globals, padding, results in memory.
// Each kernel is right for 0, and has a bug for another number.
// REQUIRES: cuda
// RUN: %{lower} --lines > %t
// RUN: %{run} %t 2>&1 | FileCheck %s --match-full-lines --implicit-check-not={{.}}
// RUN: %{run-failing} %t -e heap_overrun 2>&1 | FileCheck %s --check-prefix=HEAP
// RUN: %{run-failing} %t -e double_free 2>&1 | FileCheck %s --check-prefix=FREE
// RUN: %{run-failing} %t -e global_overrun 2>&1 | FileCheck %s --check-prefix=GLOBAL
// RUN: %{run-failing} %t -e padding 2>&1 | FileCheck %s --check-prefix=PADDING

module attributes {gpu.container_module} {
gpu.module @kernels {
  llvm.func @malloc(i64) -> !llvm.ptr
  llvm.func @free(!llvm.ptr)
  llvm.func @__nv_sincosf(f32, !llvm.ptr, !llvm.ptr)
  llvm.mlir.global external @table(dense<4> : tensor<64xi32>) {addr_space = 1 : i32} : !llvm.array<64 x i32>
  llvm.mlir.global external @kept() {addr_space = 1 : i32} : !llvm.ptr {
    %none = llvm.mlir.zero : !llvm.ptr
    llvm.return %none : !llvm.ptr
  }

  // A record of 16 bytes has words 0 and 3 written, and is copied in two ways.
  gpu.func @make(%past: i64) kernel {
    %size = arith.constant 48 : i64
    %record = arith.constant 16 : i64
    %zero = arith.constant 0.0 : f32
    %first = llvm.call @malloc(%size) : (i64) -> !llvm.ptr
    %kept = llvm.mlir.addressof @kept : !llvm.ptr<1>
    llvm.store %first, %kept : !llvm.ptr, !llvm.ptr<1>
    %last = llvm.getelementptr %first[3] : (!llvm.ptr) -> !llvm.ptr, i32
    llvm.call @__nv_sincosf(%zero, %first, %last) : (f32, !llvm.ptr, !llvm.ptr) -> ()
    %second = llvm.getelementptr %first[16] : (!llvm.ptr) -> !llvm.ptr, i8
    "llvm.intr.memcpy"(%second, %first, %record) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
    gpu.barrier
    %third = llvm.getelementptr %second[%past] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<16 x i8>
    %beyond = llvm.getelementptr %third[16] : (!llvm.ptr) -> !llvm.ptr, i8
    %all = llvm.load %second : !llvm.ptr -> vector<4xi32>
    // HEAP: pointers.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: write of {{.*}} offset 48 of a kernel's allocation of 48 bytes
    llvm.store %all, %beyond : vector<4xi32>, !llvm.ptr
    gpu.return
  }

  gpu.func @use(%back: i64, %past: i64) kernel {
    %kept = llvm.mlir.addressof @kept : !llvm.ptr<1>
    %first = llvm.load %kept : !llvm.ptr<1> -> !llvm.ptr
    %last = arith.constant 11 : i64
    %word = arith.subi %last, %back : i64
    %cosine = llvm.getelementptr %first[%word] : (!llvm.ptr, i64) -> !llvm.ptr, f32
    // PADDING: pointers.mlir:[[#@LINE+1]]:{{[0-9]+}}: never written: read of 4 bytes at {{.*}}, offset 40 of a kernel's allocation
    %one = llvm.load %cosine : !llvm.ptr -> f32
    %table = llvm.mlir.addressof @table : !llvm.ptr<1>
    %end = llvm.getelementptr %table[63] : (!llvm.ptr<1>) -> !llvm.ptr<1>, i32
    %entry = llvm.getelementptr %end[%past] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, i32
    // GLOBAL: pointers.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: read of 4 bytes at {{.*}}, offset 256 of the global 'table' of 256 bytes
    %four = llvm.load %entry : !llvm.ptr<1> -> i32
    // CHECK: 1.0 4
    gpu.printf "%.1f %d\n", %one, %four : f32, i32
    llvm.call @free(%first) : (!llvm.ptr) -> ()
    gpu.return
  }

  gpu.func @release() kernel {
    %kept = llvm.mlir.addressof @kept : !llvm.ptr<1>
    %first = llvm.load %kept : !llvm.ptr<1> -> !llvm.ptr
    // FREE: pointers.mlir:[[#@LINE+1]]:{{[0-9]+}}: bad free:{{.*[[:space:]].*}}'release', block: [0,0,0], thread: [0,0,0]
    llvm.call @free(%first) : (!llvm.ptr) -> ()
    gpu.return
  }
}

func.func @run(%heap: i64, %back: i64, %global: i64) {
  %c1 = arith.constant 1 : index
  gpu.launch_func @kernels::@make blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%heap : i64)
  gpu.launch_func @kernels::@use blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1) args(%back : i64, %global : i64)
  return
}

func.func @main() {
  %i0 = arith.constant 0 : i64
  call @run(%i0, %i0, %i0) : (i64, i64, i64) -> ()
  return
}

func.func @heap_overrun() {
  %i0 = arith.constant 0 : i64
  %i1 = arith.constant 1 : i64
  call @run(%i1, %i0, %i0) : (i64, i64, i64) -> ()
  return
}

func.func @padding() {
  %i0 = arith.constant 0 : i64
  %i1 = arith.constant 1 : i64
  call @run(%i0, %i1, %i0) : (i64, i64, i64) -> ()
  return
}

func.func @global_overrun() {
  %i0 = arith.constant 0 : i64
  %i1 = arith.constant 1 : i64
  call @run(%i0, %i0, %i1) : (i64, i64, i64) -> ()
  return
}

func.func @double_free() {
  %c1 = arith.constant 1 : index
  call @main() : () -> ()
  gpu.launch_func @kernels::@release blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
  return
}
}
