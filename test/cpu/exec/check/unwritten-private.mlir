// Private memory that nothing has written, and unwritten values that wait in it.
// RUN: %{lower} --lines > %t
// RUN: %{run} %t -e written_part 2>&1 | FileCheck %s --check-prefix=SOUND --implicit-check-not=gantry
// RUN: %{run-failing} %t -e unwritten_part 2>&1 | FileCheck %s --check-prefix=UNWRITTEN
// RUN: %{run-failing} %t -e copied_part 2>&1 | FileCheck %s --check-prefix=COPIED

!own = memref<600xi32, #gpu.address_space<private>>

// Each thread copies 8 elements, of which 4 were written, and then uses the element `used`.
func.func @stage(%count: index, %used: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %i7 = arith.constant 7 : i32
  %in = gpu.alloc () : memref<8xi32>
  %out = gpu.alloc host_shared () : memref<4xi32>
  %part = memref.reinterpret_cast %in to offset: [0], sizes: [4], strides: [1] : memref<8xi32> to memref<4xi32>
  gpu.memset %part, %i7 : memref<4xi32>, i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) private(%own : !own) {
    scf.for %i = %c0 to %count step %c1 {
      %v = memref.load %in[%i] : memref<8xi32>
      memref.store %v, %own[%i] : !own
    }
    // UNWRITTEN: unwritten-private.mlir:[[#@LINE+2]]:{{[0-9]+}}: never written: read of 4 bytes at 0x{{[0-9a-f]+}}, offset 36 of a private buffer of 2400 bytes{{.*[[:space:]].*}}thread: [0,0,0]
    // COPIED: unwritten-private.mlir:[[#@LINE+1]]:{{[0-9]+}}: never written: read of 4 bytes at 0x{{[0-9a-f]+}}, offset 20 of a private buffer of 2400 bytes{{.*[[:space:]].*}}thread: [0,0,0]
    %found = memref.load %own[%used] : !own
    %square = arith.muli %found, %found : i32
    memref.store %square, %out[%tx] : memref<4xi32>
    gpu.terminator
  }
  // SOUND: 49
  %result = memref.load %out[%c1] : memref<4xi32>
  vector.print %result : i32
  gpu.dealloc %in : memref<8xi32>
  gpu.dealloc %out : memref<4xi32>
  return
}

func.func @written_part() {
  %c3 = arith.constant 3 : index
  %c8 = arith.constant 8 : index
  call @stage(%c8, %c3) : (index, index) -> ()
  return
}

func.func @copied_part() {
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  call @stage(%c8, %c5) : (index, index) -> ()
  return
}

func.func @unwritten_part() {
  %c8 = arith.constant 8 : index
  %c9 = arith.constant 9 : index
  call @stage(%c8, %c9) : (index, index) -> ()
  return
}
