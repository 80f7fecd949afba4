// Sums the integers below a million on the device, in three steps: each thread
// adds up its share, each block combines its threads' sums, and one thread of
// each block adds that to the total.
//
//   gantry-run examples/reduction.mlir
//
// CHECK: 499999500000

func.func @sum(%values: memref<?xi64>) -> i64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 32 : index
  %threads = arith.constant 256 : index
  %zero = arith.constant 0 : i64
  %n = memref.dim %values, %c0 : memref<?xi64>

  %host_total = memref.alloca() : memref<i64>
  memref.store %zero, %host_total[] : memref<i64>
  %input = gpu.alloc (%n) : memref<?xi64>
  %total = gpu.alloc () : memref<i64>
  gpu.memcpy %input, %values : memref<?xi64>, memref<?xi64>
  gpu.memcpy %total, %host_total : memref<i64>, memref<i64>

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    // Neighbouring threads read neighbouring elements, a whole grid apart each time.
    %first = gpu.global_id x
    %stride = arith.muli %gx, %sx : index
    %mine = scf.for %i = %first to %n step %stride iter_args(%sum = %zero) -> i64 {
      %value = memref.load %input[%i] : memref<?xi64>
      %next = arith.addi %sum, %value : i64
      scf.yield %next : i64
    }
    %ours = gpu.all_reduce add %mine uniform {} : (i64) -> i64
    %leads = arith.cmpi eq, %tx, %c0 : index
    scf.if %leads {
      %before = memref.atomic_rmw addi %ours, %total[] : (i64, memref<i64>) -> i64
    }
    gpu.terminator
  }

  gpu.memcpy %host_total, %total : memref<i64>, memref<i64>
  gpu.dealloc %input : memref<?xi64>
  gpu.dealloc %total : memref<i64>
  %result = memref.load %host_total[] : memref<i64>
  return %result : i64
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 1000000 : index
  %values = memref.alloc(%n) : memref<?xi64>
  scf.for %i = %c0 to %n step %c1 {
    %value = arith.index_cast %i : index to i64
    memref.store %value, %values[%i] : memref<?xi64>
  }
  %sum = call @sum(%values) : (memref<?xi64>) -> i64
  vector.print %sum : i64
  memref.dealloc %values : memref<?xi64>
  return
}
