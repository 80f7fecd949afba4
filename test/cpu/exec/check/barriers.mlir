// Barriers that only some threads reach.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e gone_past 2>&1 | FileCheck %s --check-prefix=GONE-PAST
// RUN: %{run-failing} %t -e only_the_barrier 2>&1 | FileCheck %s --check-prefix=ONLY-THE-BARRIER
// RUN: %{run-failing} %t -e uneven_loop 2>&1 | FileCheck %s --check-prefix=UNEVEN-LOOP
// RUN: %{run-failing} %t -e returned 2>&1 | FileCheck %s --check-prefix=RETURNED

func.func @gone_past() {
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c64 = arith.constant 64 : index
  %i1 = arith.constant 1 : i32
  %out = gpu.alloc () : memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %some = arith.cmpi ult, %tx, %c40 : index
    scf.if %some {
      // GONE-PAST: barriers.mlir:[[#@LINE+1]]:{{[0-9]+}}: divergent barrier: the thread waits here, but thread [40,0,0] has ended without waiting{{.*[[:space:]].*}}block: [0,0,0], thread: [0,0,0]
      gpu.barrier
    }
    memref.store %i1, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  return
}

func.func @only_the_barrier() {
  %c1 = arith.constant 1 : index
  %c40 = arith.constant 40 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %some = arith.cmpi uge, %tx, %c40 : index
    scf.if %some {
      // ONLY-THE-BARRIER: barriers.mlir:[[#@LINE+1]]:{{[0-9]+}}: divergent barrier: the thread waits here, but thread [{{32|0}},0,0] has ended{{.*[[:space:]].*}}thread: [40,0,0]
      gpu.barrier
    }
    gpu.terminator
  }
  return
}

func.func @uneven_loop() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c100 = arith.constant 100 : index
  %i1 = arith.constant 1 : i32
  %i2 = arith.constant 2 : i32
  %i3 = arith.constant 3 : i32
  %out = gpu.alloc () : memref<100xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    scf.for %i = %tx to %c100 step %sx {
      memref.store %i1, %out[%i] : memref<100xi32>
      gpu.barrier
    }
    memref.store %i2, %out[%tx] : memref<100xi32>
    // UNEVEN-LOOP: barriers.mlir:[[#@LINE+1]]:{{[0-9]+}}: divergent barrier: the thread waits here, but thread [0,0,0] ({{.*}}barriers.mlir:[[#@LINE-3]]:{{[0-9]+}}) waits at another barrier{{.*[[:space:]].*}}thread: [36,0,0]
    gpu.barrier
    memref.store %i3, %out[%tx] : memref<100xi32>
    gpu.terminator
  }
  return
}

// The threads that skip the barrier do nothing more.
func.func @returned() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c40 = arith.constant 40 : index
  %c64 = arith.constant 64 : index
  %i1 = arith.constant 1 : i32
  %out = gpu.alloc () : memref<40xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %some = arith.cmpi ult, %tx, %c40 : index
    scf.if %some {
      // RETURNED: barriers.mlir:[[#@LINE+1]]:{{[0-9]+}}: divergent barrier: the thread waits here, but thread [40,0,0] has ended{{.*[[:space:]].*}}thread: [0,0,0]
      gpu.barrier
      memref.store %i1, %out[%tx] : memref<40xi32>
    }
    gpu.terminator
  }
  gpu.dealloc %out : memref<40xi32>
  return
}
