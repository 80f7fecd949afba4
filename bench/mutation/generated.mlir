// Kernels whose synchronisation MLIR's own passes write or rearrange.

!tiles = memref<2x8x8xf32, #gpu.address_space<workgroup>>

module attributes {gpu.container_module, transform.with_named_sequence} {
  gpu.module @kernels {
    // Each thread gets the block's sum plus its largest value.
    gpu.func @all_reduce(%values: memref<128xi32>) kernel {
      %tx = gpu.thread_id x
      %own = memref.load %values[%tx] : memref<128xi32>
      %sum = gpu.all_reduce add %own uniform {} : (i32) -> i32
      %largest = gpu.all_reduce maxsi %own uniform {} : (i32) -> i32
      %both = arith.addi %sum, %largest : i32
      memref.store %both, %values[%tx] : memref<128xi32>
      gpu.return
    }

    // C is A times the transpose of B. The script below makes the loop a pipeline of two stages.
    gpu.func @pipelined(%a: memref<8x48xf32>, %b: memref<8x48xf32>, %c: memref<8x8xf32>)
        workgroup(%left: !tiles, %right: !tiles) kernel {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %c6 = arith.constant 6 : index
      %c8 = arith.constant 8 : index
      %zero = arith.constant 0.0 : f32
      %tx = gpu.thread_id x
      %ty = gpu.thread_id y
      %total = scf.for %step = %c0 to %c6 step %c1 iter_args(%so_far = %zero) -> f32 {
        %slot = arith.andi %step, %c1 : index
        %start = arith.muli %step, %c8 : index
        %column = arith.addi %start, %tx : index
        gpu.barrier
        %first = nvgpu.device_async_copy %a[%ty, %column], %left[%slot, %ty, %tx], 1
            : memref<8x48xf32> to !tiles
        %second = nvgpu.device_async_copy %b[%ty, %column], %right[%slot, %ty, %tx], 1
            : memref<8x48xf32> to !tiles
        %group = nvgpu.device_async_create_group %first, %second
        nvgpu.device_async_wait %group
        gpu.barrier
        %xs = vector.load %left[%slot, %ty, %c0] : !tiles, vector<8xf32>
        %ys = vector.load %right[%slot, %tx, %c0] : !tiles, vector<8xf32>
        %products = arith.mulf %xs, %ys : vector<8xf32>
        %next = vector.reduction <add>, %products, %so_far : vector<8xf32> into f32
        scf.yield %next : f32
      }
      memref.store %total, %c[%ty, %tx] : memref<8x8xf32>
      gpu.return
    }
  }

  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %loop = transform.structured.match ops{["scf.for"]} in %root
        : (!transform.any_op) -> !transform.any_op
    %new = transform.nvgpu.pipeline_shared_memory_copies failures(propagate) %loop
        {depth = 2, peel_epilogue} : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
