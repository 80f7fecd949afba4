// --check, and the findings as JSON.
// RUN: rm -rf %t && mkdir %t && cd %t && cp %s 'a "b" %%d.mlir'
// DEFINE: %{run} = gantry-run 'a "b" %%d.mlir' -O0
// DEFINE: %{show} = %{python} -m json.tool --compact

// The engine and the CPU device add to one list. A block that waits for one with a finding ends.
// RUN: env GANTRY_ON_ERROR=continue GANTRY_CPU_SEED=7 %{run} --findings=all.json 2>&1 \
// RUN:   | FileCheck %s --check-prefix=TEXT --implicit-check-not=gantry:
// TEXT:      gantry: a "b" %d.mlir:{{.*}}: out of bounds: write of %list[2] of memref<2xindex>
// TEXT-NEXT:   in host code{{$}}
// TEXT:      gantry: a "b" %d.mlir:{{.*}}: assertion failed: no: "flag"
// TEXT-NEXT:   in kernel 'main_kernel', block: [1,0,0], thread: [0,0,0], with GANTRY_CPU_SEED=7
// RUN: %{show} all.json | FileCheck %s

// The file is whole when an error ends the process, and a clean run empties it.
// RUN: env GANTRY_CHECK=1 GANTRY_FINDINGS=%%p.json not %{run}
// RUN: %{show} [0-9]*.json | FileCheck %s --check-prefix=FIRST
// FIRST: [{"kind":"out of bounds",{{.*}}"seed":null}]
// RUN: %{run} -e clean --findings=all.json && %{show} all.json | grep -xF '[]'

// An unchecked run proves nothing, so it leaves no file.
// RUN: env GANTRY_FINDINGS=none.json %{run} -e clean && test ! -e none.json

// RUN: not %{run} -e clean --findings=absent/all.json 2> log
// ERROR: gantry: cannot write the file 'absent/all.json' that GANTRY_FINDINGS asks for: No such file
// RUN: not %{run} -e clean --findings=/dev/full 2>> log
// ERROR-NEXT: gantry: cannot write the file '/dev/full' that GANTRY_FINDINGS asks for: No space left
// RUN: not %{run} --findings='a "b" %%d.mlir' 2>> log
// ERROR-NEXT: gantry: the output would overwrite the input
// RUN: not %{run} -e clean --check -o program 2>> log
// ERROR-NEXT: gantry: an executable cannot ask for checks

// A GPU cannot check kernels.
// RUN: env 'CUDA=kind=gpu name=H100 chip=sm_90 driver=13.0 formats=isa' not %{run} --check --target=cuda \
// RUN:   --shared-libs=%{modules}/libdescribed-wrapper.so 2>> log
// ERROR-NEXT: gantry: kernels are checked only on the CPU device, and these would run on H100
// RUN: FileCheck %s --check-prefix=ERROR < log

func.func @clean() {
  return
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %list = memref.alloca() : memref<2xindex>
  // CHECK: [{"kind":"out of bounds","message":"write of %list[2] of memref<2xindex>","kernel":null,"block":null,"thread":null,
  // CHECK-SAME: "locations":[{"file":"a \"b\" %d.mlir","line":[[#@LINE+1]],"column":3,"near":false}],"seed":null},
  memref.store %c0, %list[%c2] : memref<2xindex>

  %zero = arith.constant 0 : i32
  %flag = gpu.alloc () : memref<1xi32>
  gpu.memset %flag, %zero : memref<1xi32>, i32
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c2, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    %waits = arith.cmpi eq, %bx, %c0 : index
    // CHECK-SAME: {"kind":"assertion failed","message":"no: \"flag\"","kernel":"main_kernel","block":[1,0,0],"thread":[0,0,0],
    // CHECK-SAME: "line":[[#@LINE+1]],"column":0,"near":false}],"seed":7}]
    cf.assert %waits, "no: \"flag\""
    scf.while : () -> () {
      %seen = memref.atomic_rmw maxs %zero, %flag[%c0] : (i32, memref<1xi32>) -> i32
      %isUnset = arith.cmpi eq, %seen, %zero : i32
      scf.condition(%isUnset)
    } do {
      scf.yield
    }
    gpu.terminator
  }
  gpu.dealloc %flag : memref<1xi32>
  return
}
