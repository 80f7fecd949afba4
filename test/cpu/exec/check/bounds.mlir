// Accesses that leave their buffer, by as little as one byte.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e past_end 2>&1 | FileCheck %s --check-prefix=PAST-END
// RUN: %{run-failing} %t -e last_byte 2>&1 | FileCheck %s --check-prefix=LAST-BYTE
// RUN: %{run-failing} %t -e before_start 2>&1 | FileCheck %s --check-prefix=BEFORE-START
// RUN: %{run-failing} %t -e masked 2>&1 | FileCheck %s --check-prefix=MASKED
// RUN: %{run-failing} %t -e private 2>&1 | FileCheck %s --check-prefix=PRIVATE

// The allocation fills a page, so another could well begin right behind it.
func.func @past_end() {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c205 = arith.constant 205 : index
  %i1 = arith.constant 1 : i32
  %data = gpu.alloc () : memref<1024xi32>
  %next = gpu.alloc () : memref<1024xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c5, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c205, %sy = %c1, %sz = %c1) {
    %i = gpu.global_id x
    // PAST-END: gantry: {{.*}}bounds.mlir:[[#@LINE+3]]:{{[0-9]+}}: out of bounds: write of 4 bytes at 0x{{[0-9a-f]+}}, offset 4096 of an allocation of 4096 bytes
    // PAST-END-NEXT: in kernel 'past_end_kernel', block: [4,0,0], thread: [204,0,0]
    // PAST-END-NOT: failed on the device
    memref.store %i1, %data[%i] : memref<1024xi32>
    gpu.terminator
  }
  return
}

func.func @last_byte() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %data = gpu.alloc () : memref<7xi8>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %at = arith.muli %tx, %c4 : index
    %ones = arith.constant dense<1> : vector<4xi8>
    // LAST-BYTE: bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: write of {{4 bytes at .*, offset 4|1 byte at .*, offset 7}} of an allocation of 7 bytes{{.*[[:space:]].*}}thread: [1,0,0]
    vector.store %ones, %data[%at] : memref<7xi8>, vector<4xi8>
    gpu.terminator
  }
  return
}

func.func @before_start() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %i1 = arith.constant 1 : i32
  %data = gpu.alloc host_shared () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %left = arith.subi %tx, %c1 : index
    // BEFORE-START: bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: atomic update of 4 bytes at 0x{{[0-9a-f]+}}, offset -4 of a host_shared allocation of 16 bytes{{.*[[:space:]].*}}thread: [0,0,0]
    %old = memref.atomic_rmw addi %i1, %data[%left] : (i32, memref<4xi32>) -> i32
    gpu.terminator
  }
  return
}

func.func @masked() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i6 = arith.constant 6 : i32
  %data = gpu.alloc () : memref<6xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %id = arith.index_cast %tx : index to i32
    %count = arith.addi %id, %i6 : i32
    %counts = vector.broadcast %count : i32 to vector<8xi32>
    %places = arith.constant dense<[0, 1, 2, 3, 4, 5, 6, 7]> : vector<8xi32>
    %mask = arith.cmpi ult, %places, %counts : vector<8xi32>
    %ones = arith.constant dense<1> : vector<8xi32>
    // MASKED: bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: write of 4 bytes at 0x{{[0-9a-f]+}}, offset 24 of an allocation of 24 bytes{{.*[[:space:]].*}}thread: [1,0,0]
    vector.maskedstore %data[%c0], %mask, %ones : memref<6xi32>, vector<8xi1>, vector<8xi32>
    gpu.terminator
  }
  return
}

// PTX has one array for this buffer and the arguments of printf.
func.func @private() {
  %c1 = arith.constant 1 : index
  %c603 = arith.constant 603 : index
  %i1 = arith.constant 1 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c603, %sy = %c1, %sz = %c1)
      private(%own : memref<600xi32, #gpu.address_space<private>>) {
    %id = arith.index_cast %tx : index to i32
    memref.store %id, %own[%c1] : memref<600xi32, #gpu.address_space<private>>
    // PRIVATE: bounds.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: write of 4 bytes at 0x{{[0-9a-f]+}}, offset {{2400|2408}} of a private buffer of {{2400|2408}} bytes{{.*[[:space:]].*}}thread: [{{600|602}},0,0]
    memref.store %i1, %own[%tx] : memref<600xi32, #gpu.address_space<private>>
    %v = memref.load %own[%c1] : memref<600xi32, #gpu.address_space<private>>
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  return
}
