// Transposes a matrix of 256 x 256 numbers, one tile of 32 x 32 to a block. It is
// right, but has a bank conflict. docs/tutorial.md finds that and removes it.

!matrix = memref<256x256xf32>
!tile = memref<32x32xf32, #gpu.address_space<workgroup>>

func.func @transpose(%in: !matrix, %out: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c32 = arith.constant 32 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c8, %gy = %c8, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c32, %sy = %c32, %sz = %c1)
      workgroup(%tile : !tile) {
    %left = arith.muli %bx, %c32 : index
    %top = arith.muli %by, %c32 : index
    %x = arith.addi %left, %tx : index
    %y = arith.addi %top, %ty : index
    %mine = memref.load %in[%y, %x] : !matrix
    memref.store %mine, %tile[%ty, %tx] : !tile
    gpu.barrier
    %column = arith.addi %top, %tx : index
    %row = arith.addi %left, %ty : index
    %theirs = memref.load %tile[%tx, %ty] : !tile
    memref.store %theirs, %out[%row, %column] : !matrix
    gpu.terminator
  }
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c200 = arith.constant 200 : index
  %c256 = arith.constant 256 : index
  %host = memref.alloc() : !matrix
  // Each element is the number of its row.
  scf.for %y = %c0 to %c256 step %c1 {
    %whole = arith.index_cast %y : index to i32
    %value = arith.sitofp %whole : i32 to f32
    scf.for %x = %c0 to %c256 step %c1 {
      memref.store %value, %host[%y, %x] : !matrix
    }
  }
  %in = gpu.alloc () : !matrix
  %out = gpu.alloc () : !matrix
  gpu.memcpy %in, %host : !matrix, !matrix
  func.call @transpose(%in, %out) : (!matrix, !matrix) -> ()
  gpu.memcpy %host, %out : !matrix, !matrix
  %element = memref.load %host[%c1, %c200] : !matrix
  vector.print %element : f32
  gpu.dealloc %in : !matrix
  gpu.dealloc %out : !matrix
  memref.dealloc %host : !matrix
  return
}
