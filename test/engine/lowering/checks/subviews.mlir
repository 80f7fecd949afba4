// A subview must lie within its source, unless it is empty.
// RUN: env GANTRY_ON_ERROR=continue gantry-run %s --check 2>&1 \
// RUN:   | FileCheck %s --implicit-check-not=gantry:

!view = memref<2x?xi32, strided<[8, 2], offset: ?>>

func.func @view(%a: memref<8x8xi32>, %column: index, %length: index) attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %v = memref.subview %a[1, %column] [2, %length] [1, 2] : memref<8x8xi32> to !view
  %size = memref.dim %v, %c1 : !view
  vector.print %size : index
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c9 = arith.constant 9 : index
  %a = memref.alloca() : memref<8x8xi32>
  call @view(%a, %c3, %c3) : (memref<8x8xi32>, index, index) -> ()
  call @view(%a, %c9, %c0) : (memref<8x8xi32>, index, index) -> ()
  // CHECK: valid
  vector.print str "valid\n"
  // CHECK: gantry: {{.*}}subviews.mlir:9:8: out of bounds: subview of %a[2, 8] of memref<8x8xi32>
  call @view(%a, %c4, %c3) : (memref<8x8xi32>, index, index) -> ()
  return
}
