// A checked run ends a program that would hang, and says who waits on what.

// Windows does not tell what a thread waits for, so there it only warns.
// UNSUPPORTED: windows
// RUN: %{lower} %s | not env GANTRY_CHECK=1 %{run} 2>&1 | FileCheck %s

// CHECK:      gantry: async deadlock: these waits can never end
// CHECK-NEXT:   host thread {{[0-9]+}} waits for token 2 (pending, a result of task 1)
// CHECK-NEXT:   task 1, suspended, waits for token 1 (pending)
func.func @main() {
  %gate = async.runtime.create : !async.token
  %task = async.execute [%gate] { async.yield }
  async.await %task : !async.token
  async.runtime.set_available %gate : !async.token
  return
}
