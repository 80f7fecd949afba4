// Findings name an element as the source does, where a buffer of the source is the whole of the
// device's. Each is reported once, and nothing that only follows from one is.
// DEFINE: %{run} = env GANTRY_ON_ERROR=continue gantry-run %s --check
// DEFINE: %{match} = 2>&1 | FileCheck %s --implicit-check-not=gantry:
// RUN: %{run} %{match}
// RUN: %{run} --target=rocm %{match}
// RUN: %{run} --format=isa %{match}

!tile = memref<4x8xf16, #gpu.address_space<workgroup>>
!bytes = memref<?xi8, #gpu.address_space<workgroup>>
!part = memref<2x8xi32, #gpu.address_space<workgroup>>

func.func @race(%out: memref<32xf16>) {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c4, %sz = %c1) workgroup(%tile : !tile) {
    %id = gpu.lane_id
    %bits = arith.index_cast %id : index to i16
    %mine = arith.bitcast %bits : i16 to f16
    // CHECK: gantry: {{.*}}elements.mlir:[[#@LINE+5]]:{{[0-9]+}}: race: read of 2 bytes at %tile[1, 2] of memref<4x8xf16>, with
    // CHECK-NEXT: in kernel 'race_kernel', block: [0,0,0], thread: [
    // CHECK-NEXT: [[#@LINE+3]] | %theirs = memref.load %tile[%c1, %c2] : !tile
    // CHECK-NEXT: [[#@LINE+1]] | memref.store %mine, %tile[%ty, %tx] : !tile
    memref.store %mine, %tile[%ty, %tx] : !tile
    %theirs = memref.load %tile[%c1, %c2] : !tile
    memref.store %theirs, %out[%id] : memref<32xf16>
    gpu.terminator
  }
  return
}

// What it reads is unwritten only because the kernel above was cut short.
func.func @follow_up(%in: memref<32xf16>) {
  %c1 = arith.constant 1 : index
  %c31 = arith.constant 31 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %value = memref.load %in[%c31] : memref<32xf16>
    gpu.printf "%f\n", %value : f16
    gpu.terminator
  }
  return
}

func.func @unwritten() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c64 = arith.constant 64 : index
  %room = arith.constant 128 : i32
  %matrix = gpu.alloc () : memref<3x5xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %row = memref.subview %matrix[2, 0][1, 5][1, 1] : memref<3x5xi32> to memref<5xi32, strided<[1], offset: 10>>
    // CHECK: gantry: {{.*}} never written: read of 4 bytes at %matrix[2, 1] of memref<3x5xi32>{{$}}
    %value = memref.load %row[%c1] : memref<5xi32, strided<[1], offset: 10>>
    gpu.printf "%d\n", %value : i32
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) dynamic_shared_memory_size %room {
    %all = gpu.dynamic_shared_memory : !bytes
    // MLIR gives this memory the size zero, which is no bound.
    %byte = arith.constant 1 : i8
    memref.store %byte, %all[%c2] : !bytes
    %part = memref.view %all[%c64][] : !bytes to !part
    // CHECK: gantry: {{.*}} never written: read of 4 bytes at %part[1, 2] of memref<2x8xi32>{{$}}
    %value = memref.load %part[%c1, %c2] : !part
    gpu.printf "%d\n", %value : i32
    gpu.terminator
  }
  gpu.dealloc %matrix : memref<3x5xi32>
  return
}

// The argument is only a part of its allocation, so the offset says nothing about its indices.
func.func @unwritten_part(%in: memref<2x2xi32>) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // CHECK: gantry: {{.*}} never written: read of 4 bytes at 0x{{.*}}, offset 4 of an allocation of 20 bytes
    %value = memref.load %in[%tx, %tx] : memref<2x2xi32>
    gpu.printf "%d\n", %value : i32
    gpu.terminator
  }
  return
}

func.func @main() {
  %c4 = arith.constant 4 : index
  %out = gpu.alloc () : memref<32xf16>
  %copy = gpu.alloc () : memref<32xf16>
  call @race(%out) : (memref<32xf16>) -> ()
  call @race(%out) : (memref<32xf16>) -> ()
  gpu.memcpy %copy, %out : memref<32xf16>, memref<32xf16>
  call @follow_up(%copy) : (memref<32xf16>) -> ()
  call @unwritten() : () -> ()
  %bytes = gpu.alloc () : memref<20xi8>
  %part = memref.view %bytes[%c4][] : memref<20xi8> to memref<2x2xi32>
  call @unwritten_part(%part) : (memref<2x2xi32>) -> ()
  gpu.dealloc %bytes : memref<20xi8>
  gpu.dealloc %copy : memref<32xf16>
  gpu.dealloc %out : memref<32xf16>
  // CHECK: done
  vector.print str "done\n"
  return
}
