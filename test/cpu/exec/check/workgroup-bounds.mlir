// Accesses that leave their workgroup buffer, or are misaligned.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e into_next 2>&1 | FileCheck %s --check-prefix=INTO-NEXT
// RUN: %{run-failing} %t -e dynamic 2>&1 | FileCheck %s --check-prefix=DYNAMIC
// RUN: %{run-failing} %t -e misaligned 2>&1 | FileCheck %s --check-prefix=MISALIGNED

// An unchecked run has the second buffer right behind the first.
func.func @into_next() {
  %c1 = arith.constant 1 : index
  %c9 = arith.constant 9 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c9, %sy = %c1, %sz = %c1)
      workgroup(%a : memref<8xi32, #gpu.address_space<workgroup>>, %b : memref<9xi32, #gpu.address_space<workgroup>>) {
    %id = arith.index_cast %tx : index to i32
    // INTO-NEXT: workgroup-bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: write of 4 bytes at 0x{{[0-9a-f]+}}, offset 32 of the workgroup buffer '{{.*}}' of 32 bytes{{.*[[:space:]].*}}block: [0,0,0], thread: [8,0,0]
    memref.store %id, %a[%tx] : memref<8xi32, #gpu.address_space<workgroup>>
    memref.store %id, %b[%tx] : memref<9xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %x = memref.load %a[%c1] : memref<8xi32, #gpu.address_space<workgroup>>
    %y = memref.load %b[%c1] : memref<9xi32, #gpu.address_space<workgroup>>
    gpu.printf "%d %d\n", %x, %y : i32, i32
    gpu.terminator
  }
  return
}

func.func @dynamic() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %i1 = arith.constant 1 : i32
  %i31 = arith.constant 31 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1)
      dynamic_shared_memory_size %i31 {
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %words = memref.view %bytes[%c0][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<8xi32, #gpu.address_space<workgroup>>
    // DYNAMIC: workgroup-bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: write of 4 bytes at 0x{{[0-9a-f]+}}, offset 28 of dynamic workgroup memory of 31 bytes{{.*[[:space:]].*}}thread: [7,0,0]
    memref.store %i1, %words[%tx] : memref<8xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %v = memref.load %words[%bx] : memref<8xi32, #gpu.address_space<workgroup>>
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  return
}

func.func @misaligned() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %i1 = arith.constant 1 : i32
  %i32 = arith.constant 32 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1)
      dynamic_shared_memory_size %i32 {
    %bytes = gpu.dynamic_shared_memory : memref<?xi8, #gpu.address_space<workgroup>>
    %at = arith.muli %tx, %c6 : index
    %word = memref.view %bytes[%at][] : memref<?xi8, #gpu.address_space<workgroup>> to memref<1xi32, #gpu.address_space<workgroup>>
    // MISALIGNED: workgroup-bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: misaligned: write of 4 bytes at 0x{{[0-9a-f]+}}6, which must be a multiple of 4{{.*[[:space:]].*}}thread: [1,0,0]
    memref.store %i1, %word[%c0] : memref<1xi32, #gpu.address_space<workgroup>>
    gpu.barrier
    %v = memref.load %word[%bx] : memref<1xi32, #gpu.address_space<workgroup>>
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  return
}
