// counts[i] += i, as the loop that -async-parallel-for splits up.
func.func @accumulate(%counts: memref<?xi32>) {
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %end = memref.dim %counts, %first : memref<?xi32>
  scf.parallel (%position) = (%first) to (%end) step (%step) {
    %increment = arith.index_cast %position : index to i32
    %count = memref.load %counts[%position] : memref<?xi32>
    %sum = arith.addi %increment, %count : i32
    memref.store %sum, %counts[%position] : memref<?xi32>
  }
  return
}
