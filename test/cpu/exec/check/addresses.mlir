// Memory that a kernel may not use, or not in that way.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e freed 2>&1 | FileCheck %s --check-prefix=FREED
// RUN: %{run-failing} %t -e unregistered 2>&1 | FileCheck %s --check-prefix=UNREGISTERED
// RUN: %{run-failing} %t -e partly_registered 2>&1 | FileCheck %s --check-prefix=PARTLY-REGISTERED
// RUN: %{run-failing} %t -e misaligned 2>&1 | FileCheck %s --check-prefix=MISALIGNED
// RUN: %{run-failing} %t -e read_only 2>&1 | FileCheck %s --check-prefix=READ-ONLY
// RUN: env GANTRY_CPU_DEVICES=2 %{run-failing} %t -e other_device 2>&1 | FileCheck %s --check-prefix=OTHER-DEVICE

// The second allocation would get the first one's block from the cache.
func.func @freed() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %i1 = arith.constant 1 : i32
  %i2 = arith.constant 2 : i32
  %old = gpu.alloc () : memref<4xi32>
  gpu.dealloc %old : memref<4xi32>
  %new = gpu.alloc () : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %i1, %new[%c2] : memref<4xi32>
    // FREED: addresses.mlir:[[#@LINE+1]]:{{[0-9]+}}: use after free: write of 4 bytes at 0x{{[0-9a-f]+}}, offset 12 of an allocation of 16 bytes{{.*[[:space:]].*}}thread: [0,0,0]
    memref.store %i2, %old[%c3] : memref<4xi32>
    gpu.terminator
  }
  return
}

func.func @unregistered() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %i1 = arith.constant 1 : i32
  %host = memref.alloc() : memref<4xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // UNREGISTERED: addresses.mlir:[[#@LINE+1]]:{{[0-9]+}}: unregistered host memory: write of 4 bytes at 0x{{[0-9a-f]+}}; {{.*}} gpu.host_register{{.*[[:space:]].*}}thread: [0,0,0]
    memref.store %i1, %host[%c0] : memref<4xi32>
    gpu.terminator
  }
  return
}

func.func @partly_registered() {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %i1 = arith.constant 1 : i32
  %host = memref.alloc() : memref<8xi32>
  %half = memref.reinterpret_cast %host to offset: [0], sizes: [4], strides: [1] : memref<8xi32> to memref<4xi32>
  %any = memref.cast %half : memref<4xi32> to memref<*xi32>
  gpu.host_register %any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    // PARTLY-REGISTERED: addresses.mlir:[[#@LINE+1]]:{{[0-9]+}}: out of bounds: write of 4 bytes at 0x{{[0-9a-f]+}}, offset 16 of a registered range of 16 bytes{{.*[[:space:]].*}}thread: [4,0,0]
    memref.store %i1, %host[%tx] : memref<8xi32>
    gpu.terminator
  }
  return
}

func.func @misaligned() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %data = gpu.alloc () : memref<16xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %at = arith.muli %tx, %c6 : index
    %ones = arith.constant dense<1> : vector<4xi32>
    // MISALIGNED: addresses.mlir:[[#@LINE+1]]:{{[0-9]+}}: misaligned: write of {{16|4}} bytes at 0x{{[0-9a-f]+}}18, which must be a multiple of 16{{.*[[:space:]].*}}thread: [1,0,0]
    vector.store %ones, %data[%at] {alignment = 16} : memref<16xi32>, vector<4xi32>
    gpu.terminator
  }
  return
}

memref.global "private" constant @fixed : memref<2xi32> = dense<[1, 2]>

func.func @read_only() {
  %c1 = arith.constant 1 : index
  %i1 = arith.constant 1 : i32
  %host = memref.get_global @fixed : memref<2xi32>
  %any = memref.cast %host : memref<2xi32> to memref<*xi32>
  gpu.host_register %any : memref<*xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // READ-ONLY: addresses.mlir:[[#@LINE+1]]:{{[0-9]+}}: read-only memory: write of 4 bytes at {{.*}}, offset 4 of a read-only registered range
    memref.store %i1, %host[%c1] : memref<2xi32>
    gpu.terminator
  }
  return
}

func.func @other_device() {
  %c1 = arith.constant 1 : index
  %i1 = arith.constant 1 : i32
  %data = gpu.alloc () : memref<2xi32>
  gpu.set_default_device %i1
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // OTHER-DEVICE: addresses.mlir:[[#@LINE+1]]:{{[0-9]+}}: wrong device: write of {{.*}} on device 0, by a kernel on device 1
    memref.store %i1, %data[%c1] : memref<2xi32>
    gpu.terminator
  }
  return
}
