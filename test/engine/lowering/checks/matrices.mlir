// A matrix whose rows are the memref's must lie inside it. One with a stride of its own need not.
// RUN: not gantry-run %s --check 2>&1 | FileCheck %s

!matrix = !gpu.mma_matrix<16x16xf32, "COp">

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c24 = arith.constant 24 : index
  %c32 = arith.constant 32 : index
  %wide = gpu.alloc () : memref<32x32xf32>
  %flat = gpu.alloc () : memref<2x256xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c1, %sz = %c1) {
    %one = arith.constant 1.0 : f32
    %ones = gpu.subgroup_mma_constant_matrix %one : !matrix
    gpu.subgroup_mma_store_matrix %ones, %flat[%c1, %c0] {leadDimension = 16 : index} : !matrix, memref<2x256xf32>
    gpu.subgroup_mma_store_matrix %ones, %wide[%c16, %c16] {leadDimension = 32 : index} : !matrix, memref<32x32xf32>
    // CHECK: out of bounds: write of %wide[0, 32] of memref<32x32xf32>
    gpu.subgroup_mma_store_matrix %ones, %wide[%c0, %c24] {leadDimension = 32 : index} : !matrix, memref<32x32xf32>
    gpu.terminator
  }
  return
}
