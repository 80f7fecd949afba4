// Blocking awaits may nest deeper than there are workers. A func.func that is called from
// async.execute is enough to get one.

// RUN: %{lower} %s -o %t
// RUN: %{run} %t | FileCheck %s --match-full-lines
// RUN: env GANTRY_THREADS=1 %{run} %t | FileCheck %s --match-full-lines

// CHECK: 0
func.func @descend(%left: memref<index>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.load %left[] : memref<index>
  %more = arith.cmpi ne, %n, %c0 : index
  cf.cond_br %more, ^spawn, ^done
^spawn:
  %m = arith.subi %n, %c1 : index
  memref.store %m, %left[] : memref<index>
  %t = async.execute {
    func.call @descend(%left) : (memref<index>) -> ()
    async.yield
  }
  async.await %t : !async.token
  return
^done:
  return
}

func.func @main() {
  %c8 = arith.constant 8 : index
  %workers = async.runtime.num_worker_threads : index
  %depth = arith.addi %workers, %c8 : index
  %left = memref.alloca() : memref<index>
  memref.store %depth, %left[] : memref<index>
  call @descend(%left) : (memref<index>) -> ()
  %r = memref.load %left[] : memref<index>
  vector.print %r : index
  return
}
