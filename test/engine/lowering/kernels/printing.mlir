// A kernel prints what the host does, and printf gets arguments of the sizes that it reads.
// RUN: gantry-run %s | FileCheck %s --match-full-lines --strict-whitespace
// RUN: gantry-run %s --target=rocm | FileCheck %s --match-full-lines --strict-whitespace
// RUN: gantry-run %s --target=rocm -O0 --check | FileCheck %s --match-full-lines --strict-whitespace

// The driver's printf knows fewer sizes than the CPU device's.
// RUN: gantry-run %s --chip=sm_80 --mlir-print-ir-after-all --emit=mlir 2>&1 \
// RUN:   | FileCheck %s --check-prefix=SIZES
// SIZES: gpu.printf "%llu %lld %d %u %.2f.\0A"

// A failed assertion says where it is, and ends the program.
// RUN: %{status} 1 gantry-run %s -e fails 2>&1 | FileCheck %s --check-prefix=FAILS
// RUN: %{status} 1 gantry-run %s -e fails --target=rocm 2>&1 | FileCheck %s --check-prefix=FAILS

func.func private @print_all() {
  %true = arith.constant true
  %byte = arith.constant -3 : i8
  %unsigned = builtin.unrealized_conversion_cast %byte : i8 to ui8
  %index = arith.constant -1 : index
  %halves = arith.constant dense<[[0.5, -2.0], [1.0e+04, 0x7C00]]> : vector<2x2xf16>
  %brain = arith.constant dense<1.5> : vector<bf16>
  %double = arith.constant 1.0e+300 : f64
  %many = vector.step : vector<34xindex>
  vector.print %true : i1
  vector.print %byte : i8 punctuation <comma>
  vector.print %unsigned : ui8
  vector.print %index : index
  vector.print %halves : vector<2x2xf16>
  vector.print %brain : vector<bf16>
  vector.print %double : f64
  vector.print str "100%d\n"
  vector.print %many : vector<34xindex>
  return
}

//      CHECK:1
// CHECK-NEXT:-3, 253
// CHECK-NEXT:18446744073709551615
// CHECK-NEXT:( ( 0.5, -2 ), ( 10000, inf ) )
// CHECK-NEXT:( 1.5 )
// CHECK-NEXT:1e+300
// CHECK-NEXT:100%d
// CHECK-NEXT:[[MANY:\( 0, 1, .*, 31, 32, 33 \)]]
// CHECK-NEXT:1
// CHECK-NEXT:-3, 253
// CHECK-NEXT:18446744073709551615
// CHECK-NEXT:( ( 0.5, -2 ), ( 10000, inf ) )
// CHECK-NEXT:( 1.5 )
// CHECK-NEXT:1e+300
// CHECK-NEXT:100%d
// CHECK-NEXT:[[MANY]]
// CHECK-NEXT:1 -3 fd 1 -70000 [  -3] 0.25 A 100%
// CHECK-NEXT:1 -70000 -112 144 0.25.
func.func @main() {
  %c1 = arith.constant 1 : index
  call @print_all() : () -> ()
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    func.call @print_all() : () -> ()
    %true = arith.constant true
    %byte = arith.constant -3 : i8
    %word = arith.constant -70000 : i32
    %width = arith.constant 4 : i16
    %quarter = arith.constant 0.25 : bf16
    %letter = arith.constant 65 : i64
    gpu.printf "%d %d %x %d %lld [%*d] %.2f %c 100%%\n",
        %true, %byte, %byte, %sx, %word, %width, %byte, %quarter, %letter
        : i1, i8, i8, index, i32, i16, i8, bf16, i64
    gpu.printf "%zu %jd %hhd %hhu %.2Lf.\n", %sx, %word, %word, %word, %quarter
        : index, i32, i32, i32, bf16
    gpu.terminator
  }
  return
}

func.func @fails() {
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c3, %sy = %c1, %sz = %c1) {
    %fine = arith.cmpi ne, %tx, %c1 : index
    // FAILS: printing.mlir:[[@LINE+1]]: {{.*}}thread: [1,0,0] Assertion `not 1%d` failed.
    cf.assert %fine, "not 1%d"
    gpu.terminator
  }
  // FAILS-NOT: after
  vector.print str "after\n"
  return
}
