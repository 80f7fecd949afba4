// Multiplies two 256 x 256 matrices on the device. Each block makes a 16 x 16
// tile of the product, from tiles of the inputs that its threads copy into
// workgroup memory together. linalg.matmul on the host checks the result.
//
// Prints the product's last element and how many elements are wrong, which is
// also the exit status. --repeat adds the time that the kernel takes.
//
//   gantry-run examples/tiled_matmul.mlir --repeat 10
//
// CHECK: 1522
// CHECK-NEXT: 0

!matrix = memref<256x256xf32>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>

func.func @multiply(%host_a: !matrix, %host_b: !matrix, %host_c: !matrix) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c256 = arith.constant 256 : index
  %zero = arith.constant 0.0 : f32
  %a = gpu.alloc () : !matrix
  %b = gpu.alloc () : !matrix
  %c = gpu.alloc () : !matrix
  gpu.memcpy %a, %host_a : !matrix, !matrix
  gpu.memcpy %b, %host_b : !matrix, !matrix

  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c16, %gy = %c16, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c16, %sy = %c16, %sz = %c1)
      workgroup(%tile_a : !tile, %tile_b : !tile) {
    %row = gpu.global_id y
    %column = gpu.global_id x
    %result = scf.for %start = %c0 to %c256 step %c16 iter_args(%so_far = %zero) -> f32 {
      // Each thread copies one element of each tile.
      %a_column = arith.addi %start, %tx : index
      %b_row = arith.addi %start, %ty : index
      %from_a = memref.load %a[%row, %a_column] : !matrix
      %from_b = memref.load %b[%b_row, %column] : !matrix
      memref.store %from_a, %tile_a[%ty, %tx] : !tile
      memref.store %from_b, %tile_b[%ty, %tx] : !tile
      gpu.barrier // The tiles are complete.

      %with_tile = scf.for %k = %c0 to %c16 step %c1 iter_args(%sum = %so_far) -> f32 {
        %left = memref.load %tile_a[%ty, %k] : !tile
        %right = memref.load %tile_b[%k, %tx] : !tile
        %product = arith.mulf %left, %right : f32
        %next = arith.addf %sum, %product : f32
        scf.yield %next : f32
      }
      gpu.barrier // No thread reads them any more.
      scf.yield %with_tile : f32
    }
    memref.store %result, %c[%row, %column] : !matrix
    gpu.terminator
  }

  gpu.memcpy %host_c, %c : !matrix, !matrix
  gpu.dealloc %a : !matrix
  gpu.dealloc %b : !matrix
  gpu.dealloc %c : !matrix
  return
}

// Element (i, j) is (i + 2j) mod %period. With small integers, the sums are exact in any order.
func.func @fill(%matrix: !matrix, %period: index) {
  affine.for %i = 0 to 256 {
    affine.for %j = 0 to 256 {
      %position = affine.apply affine_map<(i, j) -> (i + 2 * j)>(%i, %j)
      %small = arith.remui %position, %period : index
      %integer = arith.index_cast %small : index to i32
      %value = arith.sitofp %integer : i32 to f32
      affine.store %value, %matrix[%i, %j] : !matrix
    }
  }
  return
}

func.func @count_differences(%x: !matrix, %y: !matrix) -> i32 {
  %count = affine.parallel (%i, %j) = (0, 0) to (256, 256) reduce ("addi") -> i32 {
    %left = affine.load %x[%i, %j] : !matrix
    %right = affine.load %y[%i, %j] : !matrix
    %differs = arith.cmpf une, %left, %right : f32
    %one_or_zero = arith.extui %differs : i1 to i32
    affine.yield %one_or_zero : i32
  }
  return %count : i32
}

func.func @main() -> i32 {
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %zero = arith.constant 0.0 : f32
  %a = memref.alloc() : !matrix
  %b = memref.alloc() : !matrix
  %product = memref.alloc() : !matrix
  %expected = memref.alloc() : !matrix
  call @fill(%a, %c5) : (!matrix, index) -> ()
  call @fill(%b, %c7) : (!matrix, index) -> ()

  call @multiply(%a, %b, %product) : (!matrix, !matrix, !matrix) -> ()
  linalg.fill ins(%zero : f32) outs(%expected : !matrix)
  linalg.matmul ins(%a, %b : !matrix, !matrix) outs(%expected : !matrix)

  %last = affine.load %product[255, 255] : !matrix
  %wrong = call @count_differences(%product, %expected) : (!matrix, !matrix) -> i32
  vector.print %last : f32
  vector.print %wrong : i32
  memref.dealloc %a : !matrix
  memref.dealloc %b : !matrix
  memref.dealloc %product : !matrix
  memref.dealloc %expected : !matrix
  return %wrong : i32
}
