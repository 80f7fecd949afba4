// The CPU device runs what has bitcode or PTX, and otherwise gives the flag that would work.
// REQUIRES: cuda
// RUN: env CUDA_ROOT=%{toolkit} mlir-opt %s -gpu-lower-to-nvvm-pipeline=cubin-format=llvm \
// RUN:   | %{run} | FileCheck %s
// RUN: env CUDA_ROOT=%{toolkit} mlir-opt %s -gpu-lower-to-nvvm-pipeline=cubin-format=isa \
// RUN:   | %{run} | FileCheck %s
// RUN: %{lower-as} bin %s | %{run-failing} 2>&1 | FileCheck %s --check-prefix=CUBIN
// RUN: mlir-opt %s -gpu-lower-to-nvvm-pipeline=cubin-format=isa \
// RUN:   | %{run-failing} 2>&1 | FileCheck %s --check-prefix=UNLINKED

// CHECK: 0.841471

// CUBIN: gantry: loading a gpu.binary of {{[0-9]+}} bytes on device 0 (Gantry CPU device) failed: {{.*}} for a cubin (cubin-format=bin)
// CUBIN-NEXT: the CPU device cannot run a GPU's machine code: in MLIR, lower with cubin-format=isa, fatbin or llvm

// UNLINKED: 'sine_kernel' calls __nv_sinf, which the module does not define. To link libdevice, lower with CUDA_ROOT set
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
