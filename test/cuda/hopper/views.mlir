// A loop makes tensor maps of views into one matrix. Each box hangs over its view's edges, where a
// load gives NaN. A store leaves out the rows beyond the view, but writes whole chunks of 16 bytes.
// RUN: %{lower} > %t
// RUN: %{run} %t | FileCheck %s --match-full-lines
// RUN: %{checked} %{run-failing} %t 2>&1 | FileCheck %s --check-prefix=CHECKED
// CHECKED: ragged store: write of 4 bytes at {{.*}}, offset 28 of

!tile = memref<2x4xf32, 3>
!view = memref<1x3xf32, strided<[8, 1], offset: ?>>
!map = !nvgpu.tensormap.descriptor<tensor = !tile, swizzle = none, l2promo = l2promo_128b, oob = nan, interleave = none>
!barrier = !nvgpu.mbarrier.group<memorySpace = #gpu.address_space<workgroup>>

memref.global "private" @tile : !tile = uninitialized {alignment = 128 : i64}
memref.global "private" constant @numbers : memref<3x8xf32> = dense<[
  [0., 1., 2., 3., 4., 5., 6., 7.], [8., 9., 10., 11., 12., 13., 14., 15.], [16., 17., 18., 19., 20., 21., 22., 23.]]>

func.func private @printMemrefF32(memref<*xf32>)
func.func private @printMemrefI32(memref<*xi32>)

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %numbers = memref.get_global @numbers : memref<3x8xf32>
  %matrix = gpu.alloc host_shared () : memref<3x8xf32>
  %seen = gpu.alloc host_shared () : memref<2x4xi32>
  memref.copy %numbers, %matrix : memref<3x8xf32> to memref<3x8xf32>
  scf.for %round = %c0 to %c4 step %c1 {
    %row = arith.remui %round, %c2 : index
    %view = memref.subview %matrix[%row, 4] [1, 3] [1, 1] : memref<3x8xf32> to !view
    %any = memref.cast %view : !view to memref<*xf32>
    %map = nvgpu.tma.create.descriptor %any box[%c2, %c4] : memref<*xf32> -> !map
    gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
        threads(%tx, %ty, %tz) in (%sx = %c4, %sy = %c2, %sz = %c1) {
      %k0 = arith.constant 0 : index
      %k9 = arith.constant 9 : index
      %k32 = arith.constant 32 : index
      %tile = memref.get_global @tile : !tile
      %both = arith.ori %tx, %ty : index
      %leads = arith.cmpi eq, %both, %k0 : index
      %full = nvgpu.mbarrier.create -> !barrier
      scf.if %leads {
        nvgpu.mbarrier.init %full[%k0], %k9 : !barrier
        nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
        nvgpu.tma.async.load %map[%k0, %k0], %full[%k0] to %tile : !map, !barrier -> !tile
        nvgpu.mbarrier.arrive.expect_tx %full[%k0], %k32 : !barrier
      }
      gpu.barrier
      %token = nvgpu.mbarrier.arrive %full[%k0] : !barrier -> !nvgpu.mbarrier.token
      scf.while : () -> () {
        %true = arith.constant true
        %is_over = nvgpu.mbarrier.test.wait %full[%k0], %token : !barrier, !nvgpu.mbarrier.token
        %goes_on = arith.xori %is_over, %true : i1
        scf.condition(%goes_on)
      } do {
        scf.yield
      }
      %value = memref.load %tile[%ty, %tx] : !tile
      %is_nan = arith.cmpf uno, %value, %value : f32
      %flag = arith.extui %is_nan : i1 to i32
      memref.store %flag, %seen[%ty, %tx] : memref<2x4xi32>
      %twice = arith.addf %value, %value : f32
      memref.store %twice, %tile[%ty, %tx] : !tile
      nvvm.fence.proxy {kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}
      gpu.barrier
      nvgpu.tma.async.store %tile to %map[%k0, %k0], predicate = %leads : !tile -> !map
      nvvm.cp.async.bulk.commit.group
      nvvm.cp.async.bulk.wait_group 0 {read}
      gpu.terminator
    }
  }
  // CHECK: {{\[}}[0, 1, 2, 3, 16, 20, 24, {{-?nan}}],
  // CHECK-NEXT: [8, 9, 10, 11, 48, 52, 56, {{-?nan}}],
  // CHECK-NEXT: [16, 17, 18, 19, 20, 21, 22, 23]]
  %matrix_any = memref.cast %matrix : memref<3x8xf32> to memref<*xf32>
  func.call @printMemrefF32(%matrix_any) : (memref<*xf32>) -> ()
  // CHECK: {{\[}}[0, 0, 0, 1],
  // CHECK-NEXT: [1, 1, 1, 1]]
  %seen_any = memref.cast %seen : memref<2x4xi32> to memref<*xi32>
  func.call @printMemrefI32(%seen_any) : (memref<*xi32>) -> ()
  gpu.dealloc %matrix : memref<3x8xf32>
  gpu.dealloc %seen : memref<2x4xi32>
  return
}
