// Passing a group to a function that spawns a member makes nearly the calls of a
// parallel loop. Those tasks still run on workers, not on the thread that awaits.

// RUN: %{lower} %s | env GANTRY_THREADS=1 %{run} | FileCheck %s --match-full-lines

// CHECK:     Current thread id: [[MAIN:[0-9]+]]
// CHECK-NOT: Current thread id: [[MAIN]]
// CHECK:     64

func.func private @mlirAsyncRuntimePrintCurrentThreadId()
func.func private @usleep(i32) -> i32

func.func @submit(%group: !async.group) {
  %token = async.execute {
    %microseconds = arith.constant 200 : i32
    func.call @usleep(%microseconds) : (i32) -> i32
    func.call @mlirAsyncRuntimePrintCurrentThreadId() : () -> ()
    async.yield
  }
  async.add_to_group %token, %group : !async.token
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.constant 64 : index
  call @mlirAsyncRuntimePrintCurrentThreadId() : () -> ()
  %group = async.create_group %size : !async.group
  scf.for %member = %c0 to %size step %c1 {
    func.call @submit(%group) : (!async.group) -> ()
  }
  async.await_all %group
  vector.print %size : index
  return
}
