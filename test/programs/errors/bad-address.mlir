// A kernel's fault is reported with its name, even if nothing waits for it.
// Before version 7, HIP ends the process itself.
// UNSUPPORTED: rocm && gpu-device
// RUN: %{lower} > %t
// RUN: %{run-failing} %t 2>&1 | FileCheck %s --check-prefix=%{report} \
// RUN:   %if cpu-device %{ --check-prefix=CPU-%{report} %}

// FAULT: gantry: kernel 'main_kernel' failed on the device: it used an invalid address
// CPU-FAULT-NEXT: 'main_kernel', block: [0,0,0], thread: [0,0,0]: access to 0x40
// FINDING: gantry: bad address: write of 4 bytes at 0x40
// CPU-FINDING-NEXT: in kernel 'main_kernel', block: [0,0,0], thread: [0,0,0]
func.func @main() {
  %c1 = arith.constant 1 : index
  %i1 = arith.constant 1 : i32
  %start = gpu.wait async
  %done = gpu.launch async [%start] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %number = arith.constant 64 : i64
    %address = llvm.inttoptr %number : i64 to !llvm.ptr
    llvm.store %i1, %address : i32, !llvm.ptr
    gpu.terminator
  }
  return
}
