// The user's passes may move the engine's buffers, but may not take them over.
// DEFINE: %{run} = gantry-run %s --input=4xf32=1
// RUN: %{run} --expected-output=f32=2 --pass-pipeline='convert-linalg-to-parallel-loops,func.func(promote-buffers-to-stack)'

// RUN: %{status} 1 %{run} --pass-pipeline='convert-linalg-to-parallel-loops,buffer-deallocation-pipeline' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=FREED
// FREED: has buffer-deallocation after the loops of linalg{{.*}}put one-shot-bufferize before
// RUN: %{run} --expected-output=f32=2 \
// RUN:   --pass-pipeline='one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},convert-linalg-to-loops,buffer-deallocation-pipeline'

// RUN: %{status} 1 %{run} --pass-pipeline='convert-linalg-to-parallel-loops,finalize-memref-to-llvm' 2>&1 \
// RUN:   | FileCheck %s --check-prefix=LOWERED

func.func @second_of_twice(%a: tensor<4xf32>) -> f32 {
  %c1 = arith.constant 1 : index
  // LOWERED: user-passes.mlir:[[@LINE+1]]:{{.*}}: error: the pass pipeline lowers this tensor's buffer to LLVM
  %empty = tensor.empty() : tensor<4xf32>
  %sum = linalg.add ins(%a, %a : tensor<4xf32>, tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %second = tensor.extract %sum[%c1] : tensor<4xf32>
  return %second : f32
}
