// LLVM has no 8-bit floats, so the host computes with them through a library.
// RUN: gantry-run %s | FileCheck %s --match-full-lines

// CHECK:      1.25
// CHECK-NEXT: ( 1.5, 1.5 )
func.func @main() {
  %x = arith.constant 1.3 : f32
  call @round_and_square(%x) : (f32) -> ()
  return
}

func.func @round_and_square(%x: f32) {
  %small = arith.truncf %x : f32 to f8E4M3FN
  %rounded = arith.extf %small : f8E4M3FN to f32
  vector.print %rounded : f32
  %two = vector.broadcast %small : f8E4M3FN to vector<2xf8E4M3FN>
  %squares = arith.mulf %two, %two : vector<2xf8E4M3FN>
  %wide = arith.extf %squares : vector<2xf8E4M3FN> to vector<2xf32>
  vector.print %wide : vector<2xf32>
  return
}
