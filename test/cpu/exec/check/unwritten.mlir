// Reads of memory that nothing has written.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e device 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: %{run-failing} %t -e managed 2>&1 | FileCheck %s --check-prefix=MANAGED
// RUN: %{run-failing} %t -e workgroup 2>&1 | FileCheck %s --check-prefix=WORKGROUP
// RUN: %{run-failing} %t -e element 2>&1 | FileCheck %s --check-prefix=ELEMENT
// RUN: %{run} %t -e download 2>&1 | FileCheck %s --check-prefix=DOWNLOAD

// The copy carries over which bytes were written.
func.func @device() {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %i1 = arith.constant 1 : i32
  %first = gpu.alloc () : memref<4xi32>
  %second = gpu.alloc () : memref<4xi32>
  %part = memref.reinterpret_cast %first to offset: [0], sizes: [3], strides: [1] : memref<4xi32> to memref<3xi32>
  gpu.memset %part, %i1 : memref<3xi32>, i32
  gpu.memset %second, %i1 : memref<4xi32>, i32
  gpu.memcpy %second, %first : memref<4xi32>, memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    // DEVICE: unwritten.mlir:[[#@LINE+1]]:{{[0-9]+}}: never written: read of 4 bytes at 0x{{[0-9a-f]+}}, offset 12 of an allocation of 16 bytes{{.*[[:space:]].*}}thread: [3,0,0]
    %v = memref.load %second[%tx] : memref<4xi32>
    memref.store %v, %first[%tx] : memref<4xi32>
    gpu.terminator
  }
  return
}

func.func @managed() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %i1 = arith.constant 1 : i32
  %data = gpu.alloc host_shared () : memref<4xi32>
  memref.store %i1, %data[%c0] : memref<4xi32>
  memref.store %i1, %data[%c1] : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    // MANAGED: unwritten.mlir:[[#@LINE+1]]:{{[0-9]+}}: never written: atomic update of 4 bytes at 0x{{[0-9a-f]+}}, offset 8 of a host_shared allocation of 16 bytes{{.*[[:space:]].*}}thread: [2,0,0]
    %old = memref.atomic_rmw addi %i1, %data[%tx] : (i32, memref<4xi32>) -> i32
    gpu.terminator
  }
  return
}

// The first block has written it, which is nothing to the second.
func.func @workgroup() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %i1 = arith.constant 1 : i32
  %out = gpu.alloc () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1)
      workgroup(%tile : memref<4xi32, #gpu.address_space<workgroup>>) {
    %id = arith.index_cast %tx : index to i32
    %writes = arith.cmpi uge, %tx, %bx : index
    scf.if %writes {
      memref.store %id, %tile[%tx] : memref<4xi32, #gpu.address_space<workgroup>>
    }
    gpu.barrier
    %other = arith.subi %c3, %tx : index
    // WORKGROUP: unwritten.mlir:[[#@LINE+1]]:{{[0-9]+}}: never written: read of 4 bytes at 0x{{[0-9a-f]+}}, offset 0 of the workgroup buffer{{.*[[:space:]].*}}block: [1,0,0], thread: [3,0,0]
    %v = memref.load %tile[%other] : memref<4xi32, #gpu.address_space<workgroup>>
    %w = arith.addi %v, %i1 : i32
    memref.store %w, %out[%tx] : memref<4xi32>
    gpu.terminator
  }
  return
}

// A kernel's copy of a partly written vector passes, and so does the use of its written part.
func.func @element() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %i1 = arith.constant 1 : i32
  %first = gpu.alloc () : memref<4xi32>
  %second = gpu.alloc () : memref<4xi32>
  %part = memref.reinterpret_cast %first to offset: [0], sizes: [3], strides: [1] : memref<4xi32> to memref<3xi32>
  gpu.memset %part, %i1 : memref<3xi32>, i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %all = vector.load %first[%c0] : memref<4xi32>, vector<4xi32>
    vector.store %all, %second[%c0] : memref<4xi32>, vector<4xi32>
    gpu.barrier
    %none = arith.muli %bx, %c4 : index
    %v = vector.load %second[%none] : memref<4xi32>, vector<4xi32>
    %squares = arith.muli %v, %v : vector<4xi32>
    %turned = arith.subi %c3, %tx : index
    %own = vector.extract %squares[%turned] : i32 from vector<4xi32>
    // ELEMENT: never written: read of {{.*}} of an allocation of 16 bytes{{.*[[:space:]].*}}thread: [0,0,0]
    gpu.printf "%d\n", %own : i32
    gpu.terminator
  }
  return
}

func.func @download() {
  %c0 = arith.constant 0 : index
  %host = memref.alloc() : memref<4xi32>
  %data = gpu.alloc () : memref<4xi32>
  // DOWNLOAD: gantry: warning: a copy to the host has only bytes that were never written: read of 16 bytes
  gpu.memcpy %host, %data : memref<4xi32>, memref<4xi32>
  %v = memref.load %host[%c0] : memref<4xi32>
  vector.print %v : i32
  return
}
