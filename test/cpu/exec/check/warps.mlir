// What warp barriers and named barriers order, and what they do not.
// REQUIRES: cuda
// RUN: %{lower} --lines > %t
// RUN: %{run} %t 2>&1 | FileCheck %s --match-full-lines --implicit-check-not={{.}}
// RUN: %{run-failing} %t -e other_half 2>&1 | FileCheck %s --check-prefix=OTHER-HALF
// RUN: %{run-failing} %t -e other_warp 2>&1 | FileCheck %s --check-prefix=OTHER-WARP
// RUN: %{run-failing} %t -e deadlock 2>&1 | FileCheck %s --check-prefix=DEADLOCK
// RUN: %{run-failing} %t -e bystander 2>&1 | FileCheck %s --check-prefix=BYSTANDER

!tile = memref<64xi32, #gpu.address_space<workgroup>>

func.func @exchange(%distance: index, %lanes: i32) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %i0 = arith.constant 0 : i32
  %i16 = arith.constant 16 : i32
  %i63 = arith.constant 63 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    %id = arith.index_cast %tx : index to i32
    memref.store %id, %tile[%tx] : !tile
    %first = arith.andi %id, %i16 : i32
    %mask = arith.shli %lanes, %first : i32
    %whole = arith.cmpi slt, %lanes, %i0 : i32
    %group = arith.select %whole, %lanes, %mask : i32
    nvvm.bar.warp.sync %group : i32
    %other = arith.xori %tx, %distance : index
    %v = memref.load %tile[%other] : !tile
    %is_last = arith.cmpi eq, %v, %i63 : i32
    scf.if %is_last {
      gpu.printf "%d\n", %id : i32
    }
    gpu.terminator
  }
  return
}

// The first warp produces, and the second consumes. The third is not at the barrier.
func.func @hand_over(%reader: index) {
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %c64 = arith.constant 64 : index
  %c96 = arith.constant 96 : index
  %i1 = arith.constant 1 : i32
  %i64 = arith.constant 64 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c96, %sy = %c1, %sz = %c1)
      workgroup(%tile : !tile) {
    %produces = arith.cmpi ult, %tx, %c32 : index
    %takes_part = arith.cmpi ult, %tx, %c64 : index
    scf.if %produces {
      %id = arith.index_cast %tx : index to i32
      memref.store %id, %tile[%tx] : !tile
      nvvm.barrier.arrive id = %i1 number_of_threads = %i64
    } else {
      scf.if %takes_part {
        llvm.call_intrinsic "llvm.nvvm.barrier.cta.sync.aligned.count"(%i1, %i64) : (i32, i32) -> ()
      }
    }
    %reads = arith.cmpi eq, %tx, %reader : index
    scf.if %reads {
      %v = memref.load %tile[%c1] : !tile
      gpu.printf "%d\n", %v : i32
    }
    gpu.terminator
  }
  return
}

func.func @bystander() {
  %c64 = arith.constant 64 : index
  // BYSTANDER: race: read {{.*}} after the write by thread [1,0,0]{{.*[[:space:]].*}}thread: [64,0,0]
  call @hand_over(%c64) : (index) -> ()
  return
}

func.func @main() {
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %i65535 = arith.constant 65535 : i32
  %all = arith.constant -1 : i32
  // CHECK: 47
  call @exchange(%c16, %all) : (index, i32) -> ()
  // CHECK-NEXT: 55
  call @exchange(%c8, %i65535) : (index, i32) -> ()
  // CHECK-NEXT: 1
  %consumer = arith.constant 40 : index
  call @hand_over(%consumer) : (index) -> ()
  return
}

func.func @other_half() {
  %c16 = arith.constant 16 : index
  %i65535 = arith.constant 65535 : i32
  // OTHER-HALF: race: read {{.*}} after the write by thread [16,0,0]{{.*[[:space:]].*}}thread: [0,0,0]
  call @exchange(%c16, %i65535) : (index, i32) -> ()
  return
}

func.func @other_warp() {
  %c32 = arith.constant 32 : index
  %all = arith.constant -1 : i32
  // OTHER-WARP: race:
  call @exchange(%c32, %all) : (index, i32) -> ()
  return
}

func.func @deadlock() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i3 = arith.constant 3 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %first = arith.cmpi eq, %tx, %c0 : index
    scf.if %first {
      // DEADLOCK: deadlock: {{.*}}; waiting are thread [0,0,0] ({{.*}}warps.mlir:[[#@LINE+1]]:{{[0-9]+}}), thread [1,0,0] ({{.*}}warps.mlir:[[#@LINE+3]]:{{[0-9]+}})
      gpu.barrier
    } else {
      nvvm.bar.warp.sync %i3 : i32
    }
    gpu.terminator
  }
  return
}
