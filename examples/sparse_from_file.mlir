// Reads a Matrix Market file into compressed rows, and multiplies the matrix by
// the vector 1, 2, 3, .... The product is an ordinary linalg.matvec: the
// matrix's type alone makes the loops visit only what is stored. Prints the
// number of stored entries, and the product.
//
//   TENSOR0=examples/laplacian.mtx gantry-run examples/sparse_from_file.mlir
//
// CHECK: 13
// CHECK: [0, 0, 0, 0, 6]

#csr = #sparse_tensor.encoding<{ map = (i, j) -> (i : dense, j : compressed) }>

// From the runtime libraries. The first gives the environment variable TENSOR<n>.
func.func private @getTensorFilename(index) -> !llvm.ptr
func.func private @printMemrefF64(tensor<*xf64>)

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64

  %file = call @getTensorFilename(%c0) : (index) -> !llvm.ptr
  %matrix = sparse_tensor.new %file : !llvm.ptr to tensor<?x?xf64, #csr>
  %rows = tensor.dim %matrix, %c0 : tensor<?x?xf64, #csr>
  %columns = tensor.dim %matrix, %c1 : tensor<?x?xf64, #csr>
  %stored = sparse_tensor.number_of_entries %matrix : tensor<?x?xf64, #csr>
  vector.print %stored : index

  %x = tensor.generate %columns {
  ^bb0(%j: index):
    %next = arith.addi %j, %c1 : index
    %integer = arith.index_cast %next : index to i64
    %value = arith.sitofp %integer : i64 to f64
    tensor.yield %value : f64
  } : tensor<?xf64>
  %zeros = tensor.splat %zero[%rows] : tensor<?xf64>
  %y = linalg.matvec ins(%matrix, %x : tensor<?x?xf64, #csr>, tensor<?xf64>)
                     outs(%zeros : tensor<?xf64>) -> tensor<?xf64>

  %any = tensor.cast %y : tensor<?xf64> to tensor<*xf64>
  call @printMemrefF64(%any) : (tensor<*xf64>) -> ()
  bufferization.dealloc_tensor %matrix : tensor<?x?xf64, #csr>
  return
}
