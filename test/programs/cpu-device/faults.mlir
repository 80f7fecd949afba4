// Kernels that would crash or hang the host get a message instead.
// MLIR 19 cannot lower cf.assert in a kernel.
// REQUIRES: cuda && mlir-20-or-later
// RUN: %{lower} > %t
// RUN: %{run-failing} %t -e deadlock 2>&1 | FileCheck %s --check-prefix=DEADLOCK-%{report}
// RUN: %{run-failing} %t -e recursion 2>&1 | FileCheck %s --check-prefix=RECURSION-%{report}
// RUN: %{run-failing} %t -e trap 2>&1 | FileCheck %s --check-prefix=TRAP-%{report}
// RUN: %{run-failing} %t -e wild 2>&1 | FileCheck %s --check-prefix=WILD-%{report}
// RUN: %{run-failing} %t -e waits_for_failed 2>&1 | FileCheck %s --check-prefix=WAITS-%{report}

// DEADLOCK-FAULT: 'deadlock_kernel', {{.*}} deadlock: 1 threads wait at a barrier and 1 in warp operations
// DEADLOCK-FINDING: gantry: deadlock: 1 threads wait at a barrier and 1 in warp operations
func.func @deadlock() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i3 = arith.constant 3 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %first = arith.cmpi eq, %tx, %c0 : index
    scf.if %first {
      gpu.barrier
    } else {
      nvvm.bar.warp.sync %i3 : i32
    }
    gpu.terminator
  }
  return
}

func.func @descend(%depth: i32) -> i32 {
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i3 = arith.constant 3 : i32
  %bottom = arith.cmpi eq, %depth, %i0 : i32
  %result = scf.if %bottom -> i32 {
    scf.yield %i1 : i32
  } else {
    %less = arith.subi %depth, %i1 : i32
    %below = func.call @descend(%less) : (i32) -> i32
    %mixed = arith.remui %depth, %below : i32
    %next = arith.addi %mixed, %i3 : i32
    scf.yield %next : i32
  }
  return %result : i32
}

// RECURSION-FAULT: gantry: kernel 'recursion_kernel' failed on the device: its stack overflowed
// RECURSION-FAULT-NEXT: recursion and variable allocas passed the limit of 262144 bytes
// RECURSION-FINDING: gantry: stack overflow: recursion and variable allocas passed the limit
func.func @recursion() {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i100000000 = arith.constant 100000000 : i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %v = func.call @descend(%i100000000) : (i32) -> i32
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  return
}

// TRAP-FAULT: 'trap_kernel', block: [0,0,0], thread: [0,0,0]: a trap
// TRAP-FINDING: gantry: trap: a trap
func.func @trap() {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    "llvm.intr.trap"() : () -> ()
    gpu.terminator
  }
  return
}

// Thread 0 fails before it sets the flag for which thread 1 waits.
// WAITS-FAULT: gantry: kernel 'waits_for_failed_kernel' failed on the device: an assertion failed
// WAITS-FINDING: gantry: {{.*}}: assertion failed:
func.func @waits_for_failed() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i0 = arith.constant 0 : i32
  %flag = memref.alloc() : memref<i32>
  %flag_any = memref.cast %flag : memref<i32> to memref<*xi32>
  gpu.host_register %flag_any : memref<*xi32>
  memref.store %i0, %flag[] : memref<i32>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c2, %sy = %c1, %sz = %c1) {
    %fine = arith.cmpi ne, %tx, %c0 : index
    cf.assert %fine, "not the first"
    scf.while : () -> () {
      %seen = memref.atomic_rmw addi %i0, %flag[] : (i32, memref<i32>) -> i32
      %unset = arith.cmpi eq, %seen, %i0 : i32
      scf.condition(%unset)
    } do {
      scf.yield
    }
    gpu.terminator
  }
  return
}

// The processor refuses this address as it would a misaligned one.
// WILD-FAULT: gantry: kernel 'wild_kernel' failed on the device: it used an invalid address
// WILD-FINDING: gantry: bad address: write of {{4|8}} bytes
func.func @wild() {
  %c1 = arith.constant 1 : index
  %buffer = gpu.alloc () : memref<4xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %far = arith.constant 0x4000000000000 : index
    memref.store %tx, %buffer[%far] : memref<4xindex>
    gpu.terminator
  }
  return
}
