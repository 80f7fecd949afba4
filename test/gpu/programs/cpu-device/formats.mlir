// The CPU device refuses what it cannot run, with the flag that would work.
// RUN: %{lower-as} isa %s | %{run-failing} 2>&1 | FileCheck %s -DWHAT="PTX text (cubin-format=isa)"
// RUN: %{lower-as} bin %s | %{run-failing} 2>&1 | FileCheck %s -DWHAT="a cubin (cubin-format=bin)"
// RUN: %{lower-as} fatbin %s | %{run-failing} 2>&1 | FileCheck %s -DWHAT="a fatbin (cubin-format=fatbin)"
// RUN: env CUDA_ROOT=%{toolkit} mlir-opt %s -gpu-lower-to-nvvm-pipeline=cubin-format=llvm \
// RUN:   | %{run-failing} 2>&1 | FileCheck %s --check-prefix=LINKED

// CHECK: gantry: loading a gpu.binary of {{[0-9]+}} bytes on device 0 (Gantry CPU device) failed: {{.*}} for [[WHAT]]
// CHECK-NEXT: the CPU device runs only NVVM bitcode: lower with cubin-format=llvm

// LINKED: 'sine_kernel' {{.*}}, which the CPU device cannot run{{.*}} lower with CUDA_HOME, CUDA_ROOT and CUDA_PATH unset
func.func @sine(%x: f32) {
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %y = math.sin %x : f32
    gpu.printf "%f\n", %y : f32
    gpu.terminator
  }
  return
}

func.func @main() {
  %x = arith.constant 1.0 : f32
  call @sine(%x) : (f32) -> ()
  return
}
