// In a checked program, each index is tested against its own dimension. Every access here is at
// the very edge if %k is 0, and one past it if %k is 1, though mostly still inside the allocation.
// DEFINE: %{run} = env GANTRY_ON_ERROR=continue gantry-run %s --check -O0
// DEFINE: %{match} = 2>&1 | FileCheck %s --implicit-check-not=gantry:
// RUN: %{run} %{match}
// RUN: %{run} --target=rocm -e in_kernel %{match} --check-prefixes=CHECK,KERNEL
// RUN: %{run} -e in_kernel %{match} --check-prefixes=CHECK,KERNEL
// RUN: %if full %{ env GANTRY_ON_ERROR=continue gantry-run %s --check -e in_kernel --format=isa \
// RUN:   %{match} --check-prefixes=CHECK,KERNEL %}

!rows = memref<?x8xf32>
!four = vector<4xf32>

// CHECK: valid
func.func @accesses(%a: !rows, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %c99 = arith.constant 99 : index
  %one = arith.constant 1.0 : f32
  %ones = arith.constant dense<1.0> : !four
  %k2 = arith.addi %k, %c2 : index
  %k3 = arith.addi %k, %c3 : index
  %k4 = arith.addi %k, %c4 : index
  %k7 = arith.addi %k, %c7 : index
  %minus = arith.subi %c0, %k : index

  // CHECK: gantry: {{.*}}indices.mlir:[[#@LINE+3]]:3: out of bounds: write of %a[1, 8] of memref<4x8xf32>
  // KERNEL-NEXT: in kernel 'in_kernel_kernel', block: [0,0,0], thread: [0,0,0]
  // CHECK: [[#@LINE+1]] | memref.store %one, %a[%c1, %k7] : !rows
  memref.store %one, %a[%c1, %k7] : !rows
  // CHECK: gantry: {{.*}} read of %a[1, -1] of memref<4x8xf32>
  %before = memref.load %a[%c1, %minus] : !rows
  // CHECK: gantry: {{.*}} write of %a[4, 0] of memref<4x8xf32>
  memref.store %before, %a[%k3, %c0] : !rows
  // CHECK: gantry: {{.*}} read of %a[0, 9] of memref<4x8xf32>
  %affine = affine.load %a[0, symbol(%k) * 2 + 7] : !rows
  %corner = memref.subview %a[1, 1][2, 3][1, 1] : !rows to memref<2x3xf32, strided<[8, 1], offset: 9>>
  // CHECK: gantry: {{.*}} write of %corner[0, 3] of memref<2x3xf32>
  memref.store %affine, %corner[%c0, %k2] : memref<2x3xf32, strided<[8, 1], offset: 9>>

  // CHECK: gantry: {{.*}} read of %a[0, 8] of memref<4x8xf32>
  %row = vector.load %a[%c0, %k4] : !rows, !four
  %square = vector.broadcast %row : !four to vector<2x4xf32>
  // CHECK: gantry: {{.*}} write of %a[4, 0] of memref<4x8xf32>
  vector.store %square, %a[%k2, %c0] : !rows, vector<2x4xf32>

  // Only the lanes that are on count.
  %mask = vector.create_mask %k3 : vector<4xi1>
  // CHECK: gantry: {{.*}} read of %a[2, 8] of memref<4x8xf32>
  %some = vector.maskedload %a[%c2, %c5], %mask, %ones : !rows, vector<4xi1>, !four into !four
  %lanes = vector.create_mask %k : vector<4xi1>
  // CHECK: gantry: {{.*}} write of %a[99, 0] of memref<4x8xf32>
  vector.maskedstore %a[%c99, %c0], %lanes, %some : !rows, vector<4xi1>, !four
  %last = arith.constant dense<[false, false, false, true]> : vector<4xi1>
  %packed = arith.ori %lanes, %last : vector<4xi1>
  // CHECK: gantry: {{.*}} write of %a[0, 8] of memref<4x8xf32>
  vector.compressstore %a[%c0, %c7], %packed, %ones : !rows, vector<4xi1>, !four
  // A gather may cross rows, but not leave the memref.
  %offsets = arith.constant dense<[-8, 0, 23, 24]> : vector<4xi32>
  // CHECK: gantry: {{.*}} read of %a[1, 24] of memref<4x8xf32>
  %gathered = vector.gather %a[%c1, %c0][%offsets], %mask, %ones
      : !rows, vector<4xi32>, vector<4xi1>, !four into !four
  %flat = memref.subview %a[1, 0][1, 8][1, 1] : !rows to memref<8xf32, strided<[1], offset: 8>>
  %steps = arith.constant dense<[7, 0, 1, -1]> : vector<4xindex>
  // CHECK: gantry: {{.*}} write of %flat[-1] of memref<8xf32>
  vector.scatter %flat[%c0][%steps], %mask, %gathered
      : memref<8xf32, strided<[1], offset: 8>>, vector<4xindex>, vector<4xi1>, !four

  // A transfer pads a dimension that is not in_bounds, and may be padded away whole.
  %padded = vector.transfer_read %a[%c3, %k7], %one : !rows, vector<2x4xf32>
  vector.transfer_write %padded, %a[%k4, %k7] {in_bounds = [false, true]} : vector<2x4xf32>, !rows
  // CHECK: gantry: {{.*}} write of %a[3, 8] of memref<4x8xf32>
  vector.transfer_write %padded, %a[%c3, %k4] {in_bounds = [false, true]} : vector<2x4xf32>, !rows
  // CHECK: gantry: {{.*}} read of %a[4, 7] of memref<4x8xf32>
  %column = vector.transfer_read %a[%k, %c7], %one
      {in_bounds = [true], permutation_map = affine_map<(i, j) -> (i)>} : !rows, !four
  // The mask of a transposed transfer is in the memref's order.
  %box = vector.create_mask %c2, %k3 : vector<2x4xi1>
  %turned = vector.broadcast %one : f32 to vector<4x2xf32>
  vector.mask %box {
    // CHECK: gantry: {{.*}} write of %a[2, 8] of memref<4x8xf32>
    vector.transfer_write %turned, %a[%c2, %c5]
        {in_bounds = [true, true], permutation_map = affine_map<(i, j) -> (j, i)>} : vector<4x2xf32>, !rows
  } : vector<2x4xi1>
  vector.store %column, %a[%c0, %c0] : !rows, !four

  // CHECK: gantry: {{.*}} atomic update of %a[2, 8] of memref<4x8xf32>
  %old = memref.atomic_rmw addf %one, %a[%c2, %k7] : (f32, !rows) -> f32
  return
}

func.func private @filled() -> !rows {
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %a = memref.alloc(%c4) : !rows
  linalg.fill ins(%zero : f32) outs(%a : !rows)
  return %a : !rows
}

// The third call finds nothing new.
func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = call @filled() : () -> !rows
  call @accesses(%a, %c0) : (!rows, index) -> ()
  vector.print str "valid\n"
  call @accesses(%a, %c1) : (!rows, index) -> ()
  call @accesses(%a, %c1) : (!rows, index) -> ()
  vector.print str "done\n"
  return
}

func.func @in_kernel() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %a = call @filled() : () -> !rows
  %any = memref.cast %a : !rows to memref<*xf32>
  gpu.host_register %any : memref<*xf32>
  scf.for %turn = %c0 to %c3 step %c1 {
    %k = arith.minui %turn, %c1 : index
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
      func.call @accesses(%a, %k) : (!rows, index) -> ()
      gpu.terminator
    }
    %isFirst = arith.cmpi eq, %turn, %c0 : index
    scf.if %isFirst {
      vector.print str "valid\n"
    }
  }
  vector.print str "done\n"
  return
}
// CHECK: done
