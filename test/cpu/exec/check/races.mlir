// Races on workgroup memory.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e read_after_write 2>&1 | FileCheck %s --check-prefix=READ-AFTER-WRITE
// RUN: %{run-failing} %t -e mirror 2>&1 | FileCheck %s --check-prefix=MIRROR
// RUN: %{run-failing} %t -e write_after_read 2>&1 | FileCheck %s --check-prefix=WRITE-AFTER-READ
// RUN: %{run-failing} %t -e two_writes 2>&1 | FileCheck %s --check-prefix=TWO-WRITES
// RUN: %{run-failing} %t -e atomic_before_zeroing 2>&1 | FileCheck %s --check-prefix=ATOMIC-BEFORE-ZEROING

!tile = memref<64xi32, #gpu.address_space<workgroup>>

func.func @read_after_write() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %out = gpu.alloc () : memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    %id = arith.index_cast %tx : index to i32
    memref.store %id, %tile[%tx] : !tile
    %half = arith.divui %tx, %c2 : index
    // READ-AFTER-WRITE: races.mlir:[[#@LINE+1]]:{{[0-9]+}}: race: read of 4 bytes at 0x{{[0-9a-f]+}}, offset 0 of the workgroup buffer '{{.*}}' of 256 bytes, with no barrier after the write by thread [0,0,0] ({{.*}}races.mlir:[[#@LINE-2]]:{{[0-9]+}}){{.*[[:space:]].*}}block: [0,0,0], thread: [1,0,0]
    %v = memref.load %tile[%half] : !tile
    memref.store %v, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  return
}

// The first thread reads what the last one writes.
func.func @mirror() {
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %out = gpu.alloc () : memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    %id = arith.index_cast %tx : index to i32
    // MIRROR: races.mlir:[[#@LINE+3]]:{{[0-9]+}}: race: read of 4 bytes {{.*}} after the write by thread [63,0,0] ({{.*}}races.mlir:[[#@LINE+1]]:{{[0-9]+}}){{.*[[:space:]].*}}thread: [0,0,0]
    memref.store %id, %tile[%tx] : !tile
    %mirror = arith.subi %c63, %tx : index
    %v = memref.load %tile[%mirror] : !tile
    memref.store %v, %out[%tx] : memref<64xi32>
    gpu.terminator
  }
  return
}

// The writer is the last of the many that have read.
func.func @write_after_read() {
  %c1 = arith.constant 1 : index
  %c63 = arith.constant 63 : index
  %c64 = arith.constant 64 : index
  %out = gpu.alloc () : memref<64xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    %id = arith.index_cast %tx : index to i32
    memref.store %id, %tile[%tx] : !tile
    gpu.barrier
    %v = memref.load %tile[%c63] : !tile
    memref.store %v, %out[%tx] : memref<64xi32>
    %w = arith.addi %v, %id : i32
    // WRITE-AFTER-READ: races.mlir:[[#@LINE+1]]:{{[0-9]+}}: race: write of 4 bytes at 0x{{[0-9a-f]+}}, offset 252 of {{.*}} after the read by thread [0,0,0]
    memref.store %w, %tile[%tx] : !tile
    gpu.terminator
  }
  return
}

func.func @two_writes() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %i32 = arith.constant 32 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    %id = arith.index_cast %tx : index to i32
    %warp = arith.divui %id, %i32 : i32
    // TWO-WRITES: races.mlir:[[#@LINE+1]]:{{[0-9]+}}: race: write of 4 bytes {{.*}} after the write by thread [31,0,0]{{.*[[:space:]].*}}thread: [32,0,0]
    memref.store %warp, %tile[%bx] : !tile
    gpu.barrier
    %v = memref.load %tile[%c0] : !tile
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  return
}

func.func @atomic_before_zeroing() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    memref.store %i0, %tile[%tx] : !tile
    // ATOMIC-BEFORE-ZEROING: races.mlir:[[#@LINE+1]]:{{[0-9]+}}: race: atomic update of 4 bytes {{.*}} after the write by thread [0,0,0]{{.*[[:space:]].*}}thread: [1,0,0]
    %old = memref.atomic_rmw addi %i1, %tile[%c0] : (i32, !tile) -> i32
    gpu.printf "%d\n", %old : i32
    gpu.terminator
  }
  return
}
