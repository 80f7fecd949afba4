// A reduction with a region of its own, and one on floats, over a 5x4x3 block.
// Every thread must get the result.
// RUN: %{lower} | %{run} | FileCheck %s --match-full-lines

func.func private @printMemrefF32(memref<*xf32>)

func.func @main() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %i40 = arith.constant 40 : i32
  %out = memref.alloc() : memref<3x4x5xf32>
  %out_any = memref.cast %out : memref<3x4x5xf32> to memref<*xf32>
  gpu.host_register %out_any : memref<*xf32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c5, %sy = %c4, %sz = %c3) {
    %row = arith.muli %tz, %sy : index
    %line = arith.addi %row, %ty : index
    %start = arith.muli %line, %sx : index
    %id = arith.addi %start, %tx : index
    %n = arith.index_cast %id : index to i32
    %shifted = arith.subi %n, %i40 : i32
    // The value farthest from zero, among -40 to 19.
    %far = gpu.all_reduce %shifted uniform {
    ^bb(%a: i32, %b: i32):
      %sizeA = math.absi %a : i32
      %sizeB = math.absi %b : i32
      %first = arith.cmpi sgt, %sizeA, %sizeB : i32
      %larger = arith.select %first, %a, %b : i32
      gpu.yield %larger : i32
    } : (i32) -> i32
    %x = arith.sitofp %n : i32 to f32
    %sum = gpu.all_reduce add %x uniform {} : (f32) -> f32
    %y = arith.sitofp %far : i32 to f32
    %both = arith.addf %sum, %y : f32
    memref.store %both, %out[%tz, %ty, %tx] : memref<3x4x5xf32>
    gpu.terminator
  }
  // 0 + ... + 59 = 1770, less 40.
  // CHECK-COUNT-12: {{\[+}}1730, 1730, 1730, 1730, 1730{{\]+,?}}
  func.call @printMemrefF32(%out_any) : (memref<*xf32>) -> ()
  return
}
