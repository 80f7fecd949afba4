// A failed assertion in a task reaches its dependents and their group. A checked
// run finds nothing wrong with generated code, nested parallel loops included.

// RUN: %{lower} %s | env GANTRY_CHECK=1 %{run} 2>&1 | FileCheck %s --match-full-lines \
// RUN:   --implicit-check-not='{{.*gantry.*}}'

func.func @fill(%grid: memref<32x32xi32>, %row: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %one = arith.constant 1 : i32
  scf.parallel (%column) = (%c0) to (%c32) step (%c1) {
    memref.store %one, %grid[%row, %column] : memref<32x32xi32>
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c32 = arith.constant 32 : index
  %false = arith.constant false
  %zero = arith.constant 0 : i32

  %failing = async.execute {
    cf.assert %false, "expected"
    async.yield
  }
  %dependent = async.execute [%failing] { async.yield }
  %fine = async.execute { async.yield }
  %group = async.create_group %c2 : !async.group
  async.add_to_group %dependent, %group : !async.token
  async.add_to_group %fine, %group : !async.token
  async.runtime.await %group : !async.group
  %groupFailed = async.runtime.is_error %group : !async.group
  %fineFailed = async.runtime.is_error %fine : !async.token
  // CHECK:      1
  // CHECK-NEXT: 0
  vector.print %groupFailed : i1
  vector.print %fineFailed : i1

  %grid = memref.alloc() : memref<32x32xi32>
  scf.parallel (%row) = (%c0) to (%c32) step (%c1) {
    func.call @fill(%grid, %row) : (memref<32x32xi32>, index) -> ()
  }
  %sum = scf.for %row = %c0 to %c32 step %c1 iter_args(%outer = %zero) -> i32 {
    %next = scf.for %column = %c0 to %c32 step %c1 iter_args(%inner = %outer) -> i32 {
      %cell = memref.load %grid[%row, %column] : memref<32x32xi32>
      %more = arith.addi %inner, %cell : i32
      scf.yield %more : i32
    }
    scf.yield %next : i32
  }
  // CHECK-NEXT: 1024
  vector.print %sum : i32
  return
}
