// The host's own code uses memory that is not its to use.
// RUN: %{lower} > %t
// RUN: %{run-failing} %t -e device_memory 2>&1 | FileCheck %s --check-prefix=DEVICE
// RUN: %{run-failing} %t -e early_result 2>&1 | FileCheck %s --check-prefix=EARLY

!data = memref<7xi8>

func.func @device_memory() {
  %c5 = arith.constant 5 : index
  %data = gpu.alloc () : !data
  // DEVICE: gantry: host access: the host reads device memory at 0x{{[0-9a-f]+}}, offset 5 of an allocation of 7 bytes
  %v = memref.load %data[%c5] : !data
  vector.print %v : i8
  return
}

func.func @early_result() {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %i1 = arith.constant 1 : i8
  %data = gpu.alloc host_shared () : !data
  %a0 = gpu.wait async
  %a1 = gpu.launch async [%a0] blocks(%bx, %by, %bz) in (%gx = %c7, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %i1, %data[%bx] : !data
    gpu.terminator
  }
  // EARLY: gantry: missing wait: the host reads 0x{{[0-9a-f]+}}, offset 5 of a host_shared allocation of 7 bytes, which kernel 'early_result_kernel' writes
  %v = memref.load %data[%c5] : !data
  vector.print %v : i8
  gpu.wait [%a1]
  return
}
