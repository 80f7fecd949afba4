// One process for each GPU. Each rank sums the squares of its own 1000 numbers
// on its own device, and MPI adds the sums up. GANTRY_GPU=rank gives each rank
// the device of its local rank, from before the kernels are loaded.
//
//   GANTRY_GPU=rank mpirun -n 2 gantry-run examples/mpi_ranks.mlir --shared-libs=libmpi.so.40
//
// CHECK-DAG: ( 0, 332833500, 2664667000 )
// CHECK-DAG: ( 1, 2331833500, 2664667000 )

// MPI libraries differ in their ABI. The other value is "MPICH".
module attributes {dlti.map = #dlti.map<"MPI:Implementation" = "OpenMPI">} {
  // Adds the squares of %first, ..., %first + 999 to %host.
  func.func @add_squares(%first: index, %host: memref<1xi64>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %blocks = arith.constant 10 : index
    %threads = arith.constant 100 : index
    %sum = gpu.alloc () : memref<1xi64>
    gpu.memcpy %sum, %host : memref<1xi64>, memref<1xi64>
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) {
      %id = gpu.global_id x
      %position = arith.addi %first, %id : index
      %number = arith.index_cast %position : index to i64
      %square = arith.muli %number, %number : i64
      %before = memref.atomic_rmw addi %square, %sum[%c0] : (i64, memref<1xi64>) -> i64
      gpu.terminator
    }
    gpu.memcpy %host, %sum : memref<1xi64>, memref<1xi64>
    gpu.dealloc %sum : memref<1xi64>
    return
  }

  func.func @main() {
    %c0 = arith.constant 0 : index
    %c1000 = arith.constant 1000 : index
    %zero = arith.constant 0 : i64
    %started = mpi.init : !mpi.retval
    %world = mpi.comm_world : !mpi.comm
    %status, %rank = mpi.comm_rank(%world) : !mpi.retval, i32

    %mine = memref.alloca() : memref<1xi64>
    memref.store %zero, %mine[%c0] : memref<1xi64>
    %position = arith.index_cast %rank : i32 to index
    %first = arith.muli %position, %c1000 : index
    call @add_squares(%first, %mine) : (index, memref<1xi64>) -> ()

    // MPI is given host memory, so it need not know of GPUs.
    %ours = memref.alloca() : memref<1xi64>
    mpi.allreduce(%mine, %ours, MPI_SUM, %world) : memref<1xi64>, memref<1xi64>

    %who = arith.extsi %rank : i32 to i64
    %part = memref.load %mine[%c0] : memref<1xi64>
    %total = memref.load %ours[%c0] : memref<1xi64>
    %line = vector.from_elements %who, %part, %total : vector<3xi64>
    vector.print %line : vector<3xi64>
    %ended = mpi.finalize : !mpi.retval
    return
  }
}
