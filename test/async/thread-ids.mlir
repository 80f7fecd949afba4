// The body of an async.execute runs on a worker, and main keeps its thread.

// RUN: %{lower} %s | %{run} | FileCheck %s --match-full-lines

// CHECK:      Current thread id: [[MAIN:[0-9]+]]
// CHECK-NEXT: 1
// CHECK-NOT:  Current thread id: [[MAIN]]
// CHECK:      Current thread id: {{[0-9]+}}
// CHECK-NEXT: 2
// CHECK-NEXT: Current thread id: [[MAIN]]

// RUN: %{lower} %s | %{run} | grep id: | sort -u | count 2

func.func private @mlirAsyncRuntimePrintCurrentThreadId()

func.func @main() {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  call @mlirAsyncRuntimePrintCurrentThreadId() : () -> ()
  vector.print %one : i32
  %token = async.execute {
    func.call @mlirAsyncRuntimePrintCurrentThreadId() : () -> ()
    vector.print %two : i32
    async.yield
  }
  async.await %token : !async.token
  call @mlirAsyncRuntimePrintCurrentThreadId() : () -> ()
  return
}
