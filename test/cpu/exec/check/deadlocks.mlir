// A thread waits for a flag that the others would set after a barrier.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e workgroup 2>&1 | FileCheck %s --check-prefix=WORKGROUP
// RUN: %if full %{ %{run-failing} %t -e global 2>&1 | FileCheck %s --check-prefix=GLOBAL %}

!flag = memref<1xi32, #gpu.address_space<workgroup>>

func.func @workgroup() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%flag : !flag) {
    memref.store %i0, %flag[%c0] : !flag
    gpu.barrier
    %first = arith.cmpi eq, %tx, %c0 : index
    scf.if %first {
      scf.while : () -> () {
        // WORKGROUP: deadlocks.mlir:[[#@LINE+1]]:{{[0-9]+}}: deadlock: the thread spins on workgroup memory that no thread can change; waiting are {{.*}}thread [1,0,0] ({{.*}}deadlocks.mlir:[[#@LINE+8]]:{{[0-9]+}}) and 62 more{{.*[[:space:]].*}}thread: [0,0,0]
        %seen = memref.atomic_rmw addi %i0, %flag[%c0] : (i32, !flag) -> i32
        %unset = arith.cmpi eq, %seen, %i0 : i32
        scf.condition(%unset)
      } do {
        scf.yield
      }
    }
    gpu.barrier
    %old = memref.atomic_rmw addi %i1, %flag[%c0] : (i32, !flag) -> i32
    gpu.terminator
  }
  return
}

func.func @global() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %flag = gpu.alloc () : memref<1xi32>
  gpu.memset %flag, %i0 : memref<1xi32>, i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %first = arith.cmpi eq, %tx, %c0 : index
    scf.if %first {
      scf.while : () -> () {
        // GLOBAL: deadlocks.mlir:[[#@LINE+1]]:{{[0-9]+}}: deadlock: the thread spins on memory that nothing has changed for 10 s; waiting are {{.*}}thread [1,0,0] ({{.*}}deadlocks.mlir:[[#@LINE+8]]:{{[0-9]+}}) and 62 more{{.*[[:space:]].*}}thread: [0,0,0]
        %seen = memref.atomic_rmw addi %i0, %flag[%c0] : (i32, memref<1xi32>) -> i32
        %unset = arith.cmpi eq, %seen, %i0 : i32
        scf.condition(%unset)
      } do {
        scf.yield
      }
    }
    gpu.barrier
    %old = memref.atomic_rmw addi %i1, %flag[%c0] : (i32, memref<1xi32>) -> i32
    gpu.terminator
  }
  return
}
