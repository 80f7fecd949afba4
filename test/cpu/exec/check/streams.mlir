// Two streams use one buffer. The check waits for each kernel, and the second stream may be the
// first one again, from the pool: neither counts as order.
// RUN: %{lower} --lines > %t
// RUN: %{run-failing} %t -e two_kernels 2>&1 | FileCheck %s --check-prefix=TWO-KERNELS
// RUN: %{run-failing} %t -e early_download 2>&1 | FileCheck %s --check-prefix=EARLY-DOWNLOAD
// RUN: %{run} %t -e upload 2>&1 | FileCheck %s --check-prefix=UPLOAD
// RUN: %{run} %t -e early_free 2>&1 | FileCheck %s --check-prefix=EARLY-FREE

!data = memref<8xi32>

func.func @two_kernels() {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  %i1 = arith.constant 1 : i32
  %data = gpu.alloc () : !data
  %a0 = gpu.wait async
  %a1 = gpu.launch async [%a0] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    memref.store %i1, %data[%tx] : !data
    gpu.terminator
  }
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    // TWO-KERNELS: streams.mlir:[[#@LINE+1]]:{{[0-9]+}}: unordered streams: read of 4 bytes at 0x{{[0-9a-f]+}}, offset 20 of an allocation of 32 bytes, which kernel 'two_kernels_kernel' writes on another stream{{.*[[:space:]].*}}thread: [0,0,0]
    %v = memref.load %data[%c5] : !data
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  gpu.wait [%a1]
  return
}

func.func @early_download() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %i1 = arith.constant 1 : i32
  %host = memref.alloc() : !data
  %data = gpu.alloc () : !data
  %a0 = gpu.wait async
  %a1 = gpu.launch async [%a0] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    memref.store %i1, %data[%tx] : !data
    gpu.terminator
  }
  // EARLY-DOWNLOAD: gantry: unordered streams: read of 32 bytes at 0x{{[0-9a-f]+}}, offset 0 of an allocation of 32 bytes, which kernel 'early_download_kernel' writes on another stream{{.*[[:space:]].*}}in a copy
  gpu.memcpy %host, %data : !data, !data
  gpu.wait [%a1]
  %v = memref.load %host[%c0] : !data
  vector.print %v : i32
  return
}

func.func @upload() {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %i7 = arith.constant 7 : i32
  %data = gpu.alloc () : !data
  %a0 = gpu.wait async
  %a1 = gpu.memset async [%a0] %data, %i7 : !data, i32
  // UPLOAD: gantry: warning: nothing in the program orders kernel 'upload_kernel' after a memset on another stream, and both use 0x{{[0-9a-f]+}} in an allocation of 32 bytes; Gantry orders them
  // UPLOAD: 7
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %v = memref.load %data[%c5] : !data
    gpu.printf "%d\n", %v : i32
    gpu.terminator
  }
  gpu.wait [%a1]
  return
}

func.func @early_free() {
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %i1 = arith.constant 1 : i32
  %data = gpu.alloc () : !data
  %a0 = gpu.wait async
  %a1 = gpu.launch async [%a0] blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c8, %sy = %c1, %sz = %c1) {
    memref.store %i1, %data[%tx] : !data
    gpu.terminator
  }
  // EARLY-FREE: gantry: warning: nothing in the program orders a free after kernel 'early_free_kernel' on another stream
  gpu.dealloc %data : !data
  gpu.wait [%a1]
  return
}
