"""check=True applies to its own program, whatever else the process has run."""

import gantry
import numpy as np
import pytest
from support import ON_CPU

HOST = """
func.func @get(%a: memref<?x?xi32>, %i: index, %j: index) -> i32 {
  %value = memref.load %a[%i, %j] : memref<?x?xi32>
  return %value : i32
}"""
KERNELS = """
!tile = memref<2xindex, #gpu.address_space<workgroup>>
func.func @store(%column: index) {
  %c1 = arith.constant 1 : index
  %a = gpu.alloc () : memref<2x4xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %c1, %sy = %c1, %sz = %c1) {
    memref.store %column, %a[%tx, %column] : memref<2x4xindex>
    gpu.terminator
  }
  gpu.dealloc %a : memref<2x4xindex>
  return
}
func.func @race(%threads: index) {
  %c1 = arith.constant 1 : index
  %a = gpu.alloc () : memref<2xindex>
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
      threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %c1, %sz = %c1) workgroup(%tile : !tile) {
    memref.store %tx, %tile[%tx] : !tile
    %first = memref.load %tile[%ty] : !tile
    memref.store %first, %a[%tx] : memref<2xindex>
    gpu.terminator
  }
  gpu.dealloc %a : memref<2xindex>
  return
}"""


def test_each_call_with_a_bad_index_raises() -> None:
    array = np.arange(6, dtype=np.int32).reshape(2, 3)
    checked = gantry.compile(HOST, check=True)
    for _ in range(2):
        with pytest.raises(gantry.Error, match=r"read of %a\[0, 3\] of memref<2x3xi32>"):
            checked.get(array, 0, 3)
    assert checked.get(array, 1, 2) == 5
    assert gantry.compile(HOST).get(array, 0, 3) == 3


@pytest.mark.skipif(not ON_CPU, reason="only the CPU device checks kernels")
def test_only_the_program_that_asks_is_checked() -> None:
    plain = gantry.compile(KERNELS)
    plain.store(4)
    plain.race(2)
    checked = gantry.compile(KERNELS, check=True)
    checked.store(3)
    checked.race(1)
    with pytest.raises(gantry.Error, match=r"^<source>:8:5: out of bounds: write of %a\[0, 4\]"):
        checked.store(4)
    with pytest.raises(gantry.Error, match=r"^<source>:20:14: race: .* %tile\[0\] of memref<2x"):
        checked.race(2)
    with pytest.raises(gantry.Error):  # This leaves the call early.
        gantry.compile(HOST, check=True).get(np.zeros((1, 1), np.int32), 0, 1)
    plain.race(2)
    gantry.compile(KERNELS).race(2)


@pytest.mark.skipif(ON_CPU, reason="it needs a GPU")
def test_a_gpu_is_refused() -> None:
    with pytest.raises(gantry.CompileError, match="only on the CPU device"):
        gantry.compile(KERNELS, check=True)
