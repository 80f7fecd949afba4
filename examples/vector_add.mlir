// Adds two vectors of 1000 integers on the device, from an async task, while the
// host thread sums the inputs itself. Prints the first and last element of the
// result, its sum, and the host's sum.
//
//   scripts/run examples/vector_add.mlir
//
// CHECK: 0
// CHECK-NEXT: 2997
// CHECK-NEXT: 1498500
// CHECK-NEXT: 1498500

func.func @sum(%values: memref<1000xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000 : index
  %zero = arith.constant 0 : i32
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero) -> i32 {
    %value = memref.load %values[%i] : memref<1000xi32>
    %next = arith.addi %sum, %value : i32
    scf.yield %next : i32
  }
  return %total : i32
}

func.func @add(%a: memref<1000xi32>, %b: memref<1000xi32>, %result: memref<1000xi32>) {
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 8 : index
  %threads = arith.constant 128 : index
  %x = gpu.alloc () : memref<1000xi32>
  %y = gpu.alloc () : memref<1000xi32>
  gpu.memcpy %x, %a : memref<1000xi32>, memref<1000xi32>
  gpu.memcpy %y, %b : memref<1000xi32>, memref<1000xi32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %n = arith.constant 1000 : index
    %first = arith.muli %bx, %sx : index
    %i = arith.addi %first, %tx : index
    %inside = arith.cmpi ult, %i, %n : index
    scf.if %inside {
      %left = memref.load %x[%i] : memref<1000xi32>
      %right = memref.load %y[%i] : memref<1000xi32>
      %both = arith.addi %left, %right : i32
      memref.store %both, %x[%i] : memref<1000xi32>
    }
    gpu.terminator
  }
  gpu.memcpy %result, %x : memref<1000xi32>, memref<1000xi32>
  gpu.dealloc %x : memref<1000xi32>
  gpu.dealloc %y : memref<1000xi32>
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 999 : index
  %n = arith.constant 1000 : index
  %a = memref.alloc() : memref<1000xi32>
  %b = memref.alloc() : memref<1000xi32>
  %result = memref.alloc() : memref<1000xi32>
  scf.for %i = %c0 to %n step %c1 {
    %once = arith.index_cast %i : index to i32
    %twice = arith.addi %once, %once : i32
    memref.store %once, %a[%i] : memref<1000xi32>
    memref.store %twice, %b[%i] : memref<1000xi32>
  }

  %added = async.execute {
    func.call @add(%a, %b, %result) : (memref<1000xi32>, memref<1000xi32>, memref<1000xi32>) -> ()
    async.yield
  }
  %sumA = call @sum(%a) : (memref<1000xi32>) -> i32
  %sumB = call @sum(%b) : (memref<1000xi32>) -> i32
  %expected = arith.addi %sumA, %sumB : i32
  async.await %added : !async.token

  %front = memref.load %result[%c0] : memref<1000xi32>
  %back = memref.load %result[%last] : memref<1000xi32>
  %total = call @sum(%result) : (memref<1000xi32>) -> i32
  vector.print %front : i32
  vector.print %back : i32
  vector.print %total : i32
  vector.print %expected : i32
  memref.dealloc %a : memref<1000xi32>
  memref.dealloc %b : memref<1000xi32>
  memref.dealloc %result : memref<1000xi32>
  return
}
