// A missing wait for an asynchronous copy.
// REQUIRES: cuda
// RUN: %{lower} --lines > %t
// RUN: %{run} %t -e sound | FileCheck %s --check-prefix=SOUND
// RUN: %{run-failing} %t -e early 2>&1 | FileCheck %s --check-prefix=EARLY

!tile = memref<2x4xi32, #gpu.address_space<workgroup>>

// Copies two rows in a group each, waits for the first, and reads `row`.
func.func @read(%row: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i7 = arith.constant 7 : i32
  %data = gpu.alloc () : memref<2x4xi32>
  gpu.memset %data, %i7 : memref<2x4xi32>, i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    %first = nvgpu.device_async_copy %data[%c0, %c0], %tile[%c0, %c0], 1 : memref<2x4xi32> to !tile
    %older = nvgpu.device_async_create_group %first
    %second = nvgpu.device_async_copy %data[%c1, %c0], %tile[%c1, %c0], 1 : memref<2x4xi32> to !tile
    %newer = nvgpu.device_async_create_group %second
    nvgpu.device_async_wait %newer {numGroups = 1 : i32}
    gpu.barrier
    // EARLY: async-copies.mlir:[[#@LINE+1]]:{{[0-9]+}}: missing wait: read of 4 bytes at 0x{{[0-9a-f]+}}, offset 16 of the workgroup buffer {{.*}}pending cp.async of {{.*}}async-copies.mlir:[[#@LINE-4]]:{{.*}}needs cp.async.commit_group and cp.async.wait_group
    %v = memref.load %tile[%row, %c0] : !tile
    // SOUND: 7
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  gpu.dealloc %data : memref<2x4xi32>
  return
}

func.func @sound() {
  %c0 = arith.constant 0 : index
  call @read(%c0) : (index) -> ()
  return
}

func.func @early() {
  %c1 = arith.constant 1 : index
  call @read(%c1) : (index) -> ()
  return
}
