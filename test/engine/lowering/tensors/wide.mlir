// Linalg on the device takes sizes beyond a grid's y and a block's threads.
// DEFINE: %{run} = gantry-run %s --pass-pipeline='convert-linalg-to-parallel-loops,func.func(gpu-map-parallel-loops),convert-parallel-loops-to-gpu'
// RUN: %{run} --input=2x3x70000xi32=5 --input=2x70000xi32=1 --expected-output=2x70000xi32=31
// RUN: %{run} --input='2x1x3xi32=1 2 3 4 5 6' --input=2x3xi32=0 --expected-output='2x3xi32=2 4 6 8 10 12'
// RUN: %{run} --input=2x1x0xi32 --input=2x0xi32 --expected-output=2x0xi32

// So it does with other passes before the mapping.
// REDEFINE: %{run} = gantry-run %s --pass-pipeline='convert-linalg-to-parallel-loops,canonicalize,func.func(cse,gpu-map-parallel-loops),convert-parallel-loops-to-gpu'
// RUN: %{run} --input=2x3x70000xi32=5 --input=2x70000xi32=1 --expected-output=2x70000xi32=31
// REDEFINE: %{run} = gantry-run %s --pass-pipeline='convert-linalg-to-affine-loops,func.func(affine-parallelize),lower-affine,func.func(gpu-map-parallel-loops),convert-parallel-loops-to-gpu'
// RUN: %{run} --input=2x3x70000xi32=5 --input=2x70000xi32=1 --expected-output=2x70000xi32=31
// RUN: %{run} --input=2x1x0xi32 --input=2x0xi32 --expected-output=2x0xi32

func.func @sum(%values: tensor<?x?x?xi32>, %start: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %twice = arith.addi %values, %values : tensor<?x?x?xi32>
  %sums = linalg.reduce {arith.addi} ins(%twice : tensor<?x?x?xi32>) outs(%start : tensor<?x?xi32>) dimensions = [1]
  return %sums : tensor<?x?xi32>
}
