// A failed device assertion ends the program, except under GANTRY_COMPAT.
// MLIR 19 cannot lower cf.assert in a kernel.
// REQUIRES: mlir-20-or-later
// REQUIRES: cuda
// RUN: %{lower} > %t
// RUN: %{run-failing} %t 2>&1 | FileCheck %s --check-prefixes=CHECK,%{report},STOP
// RUN: env GANTRY_COMPAT=1 %{run} %t 2>&1 | FileCheck %s --check-prefixes=CHECK,%{report},COMPAT

// CHECK: assert.mlir:{{[0-9]+}}: (unknown): block: [0,0,0], thread: [2,0,0] Assertion `thread id is not 2` failed.
// FINDING: gantry: {{.*}}assert.mlir:{{[0-9]+}}: assertion failed: thread id is not 2
// FAULT: gantry: kernel 'main_kernel' failed on the device: an assertion failed; {{.*}} CUDA_ERROR_ASSERT (710)
// STOP-NOT: after
// COMPAT: after
func.func @main() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c1, %sz = %c1) {
    %fine = arith.cmpi ne, %tx, %c2 : index
    cf.assert %fine, "thread id is not 2"
    gpu.terminator
  }
  vector.print str "after\n"
  return
}
