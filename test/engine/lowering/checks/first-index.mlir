// By default the first bad index ends a checked program, however that was made.
// RUN: gantry-run %s -O0 | FileCheck %s --check-prefix=UNCHECKED
// UNCHECKED: after

// RUN: not gantry-run %s --check -O0 2>&1 | FileCheck %s --check-prefixes=CHECK,NAMED --implicit-check-not=after
// RUN: mlir-opt %s --emit-bytecode | not gantry-run --check -O0 2>&1 | FileCheck %s --check-prefixes=CHECK,UNNAMED

// An executable has no engine to report through.
// RUN: env GANTRY_CHECK=1 gantry-run %s -O0 -o %t
// RUN: not %t 2>&1 | FileCheck %s --check-prefix=CHECK --implicit-check-not=after
func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %table = arith.constant dense<1> : tensor<2x3xi32>
  // CHECK: first-index.mlir:[[#@LINE+3]]:12: out of bounds: read of
  // NAMED-SAME: %table[0, 3] of tensor<2x3xi32>
  // UNNAMED-SAME: element [0, 3] of tensor<2x3xi32>
  %value = tensor.extract %table[%c0, %c3] : tensor<2x3xi32>
  vector.print %value : i32
  vector.print str "after\n"
  return
}
