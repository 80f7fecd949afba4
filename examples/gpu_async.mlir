// Two kinds of asynchrony together. async.execute runs a task on a host thread;
// a chain of GPU tokens orders work on one stream without blocking that thread.
// Four tasks each sum the squares of their own 1000 numbers on a stream of
// their own, so their copies and kernels can overlap.
//
//   gantry-run examples/gpu_async.mlir
//
// CHECK: ( 332833500, 2331833500, 6330833500, 12329833500 )

// The sum of the squares of %first, ..., %first + 999.
func.func @sum_of_squares(%first: index) -> i64 {
  %c1 = arith.constant 1 : index
  %blocks = arith.constant 10 : index
  %threads = arith.constant 100 : index
  %zero = arith.constant 0 : i64
  %host = memref.alloca() : memref<i64>
  memref.store %zero, %host[] : memref<i64>

  // Each operation waits for the one before, and the host for none but the last.
  %stream = gpu.wait async
  %sum, %allocated = gpu.alloc async [%stream] () : memref<i64>
  %cleared = gpu.memcpy async [%allocated] %sum, %host : memref<i64>, memref<i64>
  %summed = gpu.launch async [%cleared]
      blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
    %id = gpu.global_id x
    %position = arith.addi %first, %id : index
    %number = arith.index_cast %position : index to i64
    %square = arith.muli %number, %number : i64
    %before = memref.atomic_rmw addi %square, %sum[] : (i64, memref<i64>) -> i64
    gpu.terminator
  }
  %copied = gpu.memcpy async [%summed] %host, %sum : memref<i64>, memref<i64>
  %freed = gpu.dealloc async [%copied] %sum : memref<i64>
  gpu.wait [%freed]

  %result = memref.load %host[] : memref<i64>
  return %result : i64
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c1000 = arith.constant 1000 : index
  %sums = memref.alloca() : memref<4xi64>

  %tasks = async.create_group %c4 : !async.group
  scf.for %i = %c0 to %c4 step %c1 {
    %task = async.execute {
      %first = arith.muli %i, %c1000 : index
      %sum = func.call @sum_of_squares(%first) : (index) -> i64
      memref.store %sum, %sums[%i] : memref<4xi64>
      async.yield
    }
    %rank = async.add_to_group %task, %tasks : !async.token
  }
  async.await_all %tasks

  %all = vector.load %sums[%c0] : memref<4xi64>, vector<4xi64>
  vector.print %all : vector<4xi64>
  return
}
