// Output that cannot be written gives a message and status 1, however the program runs.

// DEFINE: %{command} =
// DEFINE: %{check} = bash -c '%{command} 2>&1 >/dev/full; echo status $?' | FileCheck %s --match-full-lines
// CHECK: gantry: cannot write to stdout: No space left on device
// CHECK-NEXT: status 1

// RUN: rm -rf %t && mkdir %t && cd %t
// REDEFINE: %{command} = gantry-run %s -e scalar
// RUN: %{check}
// REDEFINE: %{command} = gantry-run %s -e memref
// RUN: %{check}
// REDEFINE: %{command} = gantry-run %s -e task
// RUN: %{check}
// REDEFINE: %{command} = gantry-run %s -e kernel
// RUN: %{check}
// REDEFINE: %{command} = gantry-run %s -e own_call
// RUN: %{check}
// REDEFINE: %{command} = gantry-run %s -e integer_result
// RUN: %{check}
// REDEFINE: %{command} = gantry-run %s -e float_result
// RUN: %{check}

// REDEFINE: %{command} = ./program
// RUN: gantry-run %s -e scalar -o program && %{check}
// RUN: gantry-run %s -e task -o program && %{check}
// RUN: gantry-run %s -e integer_result -o program && %{check}

// RUN: gantry-run %s --emit=mlir -o lowered.mlir
// REDEFINE: %{command} = mlir-runner lowered.mlir -O0 -e scalar -entry-point-result=void \
// REDEFINE:   -shared-libs=%mlir_cuda_runtime,%mlir_async_runtime,%mlir_c_runner_utils,%mlir_runner_utils
// RUN: %{check}

// The timeline does not take the descriptor of a closed stdout, and so receive the output.
// RUN: gantry-run %s -e task -o program
// RUN: bash -c 'GANTRY_TRACE=trace.json ./program 2>&1 >&-; echo status $?' \
// RUN:   | FileCheck %s --check-prefix=CLOSED --match-full-lines
// RUN: %{python} -m json.tool trace.json
// CLOSED: gantry: cannot write to stdout: Bad file descriptor
// CLOSED-NEXT: status 1

// -o writes into a pipe, and does not replace it with a file.
// RUN: mkfifo pipe
// RUN: bash -c 'timeout 60 cat pipe > piped.mlir & gantry-run %s --emit=mlir -o pipe; wait'
// RUN: test -p pipe && diff piped.mlir lowered.mlir

// RUN: bash -c 'gantry-run %s --emit=mlir 2>&1 >/dev/full; echo status $?' | FileCheck %s --check-prefix=TEXT
// TEXT: gantry: cannot write '-': No space left on device
// TEXT-NEXT: status 1

func.func private @printMemrefF32(memref<*xf32>)
func.func private @putchar(i32) -> i32

func.func @scalar() {
  %one = arith.constant 1 : i32
  vector.print %one : i32
  return
}

func.func @memref() {
  %empty = memref.alloca() : memref<0xf32>
  %unranked = memref.cast %empty : memref<0xf32> to memref<*xf32>
  call @printMemrefF32(%unranked) : (memref<*xf32>) -> ()
  return
}

// Nothing awaits the task, so it may print while the process exits.
func.func @task() {
  %token = async.execute {
    func.call @scalar() : () -> ()
    async.yield
  }
  return
}

func.func @kernel() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    gpu.printf "from a kernel\n"
    gpu.terminator
  }
  return
}

func.func @own_call() {
  %letter = arith.constant 65 : i32
  %written = call @putchar(%letter) : (i32) -> i32
  return
}

func.func @integer_result() -> i64 {
  %result = arith.constant 5 : i64
  return %result : i64
}

func.func @float_result() -> f32 {
  %result = arith.constant 5.0 : f32
  return %result : f32
}
