// AMD's barrier for workgroup memory does not order global memory between waves.
// REQUIRES: rocm
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t 2>&1 | FileCheck %s

func.func @main() {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  %c128 = arith.constant 128 : index
  %cells = gpu.alloc () : memref<128xindex>
  %out = gpu.alloc () : memref<128xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c128, %sy = %c1, %sz = %c1)
      workgroup(%tile : memref<128xindex, #gpu.address_space<workgroup>>) {
    %near = arith.xori %tx, %c1 : index
    %far = arith.xori %tx, %c64 : index
    memref.store %tx, %tile[%tx] : memref<128xindex, #gpu.address_space<workgroup>>
    memref.store %tx, %cells[%tx] : memref<128xindex>
    amdgpu.lds_barrier
    %a = memref.load %tile[%far] : memref<128xindex, #gpu.address_space<workgroup>>
    %b = memref.load %cells[%near] : memref<128xindex>
    %sum = arith.addi %a, %b : index
    memref.store %sum, %out[%tx] : memref<128xindex>
    // CHECK: lds-barrier.mlir:[[#@LINE+1]]:{{[0-9]+}}: race: read
    %c = memref.load %cells[%far] : memref<128xindex>
    memref.store %c, %out[%tx] : memref<128xindex>
    gpu.terminator
  }
  return
}
