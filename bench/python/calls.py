"""What a call through gantry.compile costs, beside a bare ctypes call of the same function.

It prints the median and the best of several rounds, in microseconds of this process's CPU time.
"""

import argparse
import contextlib
import ctypes
import io
import statistics
import time
import timeit
from collections.abc import Callable

import gantry
import numpy as np
from gantry._engine import Engine
from numpy.typing import NDArray

VECTOR = "memref<?xf32>"
TENSOR = "tensor<?xf32>"
SOURCE = f"""
func.func @add(%a: {VECTOR}, %b: {VECTOR}, %c: {VECTOR}) {{
  linalg.add ins(%a, %b : {VECTOR}, {VECTOR}) outs(%c : {VECTOR})
  return
}}
func.func @sum(%a: {VECTOR}, %b: {VECTOR}) -> {VECTOR} {{
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : {VECTOR}
  %c = memref.alloc(%n) : {VECTOR}
  call @add(%a, %b, %c) : ({VECTOR}, {VECTOR}, {VECTOR}) -> ()
  return %c : {VECTOR}
}}
func.func @mixed(%a: {TENSOR}, %b: {TENSOR}, %c: {VECTOR}) {{
  %sum = arith.addf %a, %b : {TENSOR}
  bufferization.materialize_in_destination %sum in writable %c : ({TENSOR}, {VECTOR}) -> ()
  return
}}
func.func @scalars(%n: i64, %x: f32) -> f32 {{ return %x : f32 }}
func.func @nothing() {{ return }}
func.func @say(%n: i64) {{
  vector.print %n : i64
  return
}}
"""
KERNEL = f"""
func.func @launch(%a: {VECTOR}) {{
  %c1 = arith.constant 1 : index
  gpu.launch blocks(%x, %y, %z) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%i, %j, %k) in (%bx = %c1, %by = %c1, %bz = %c1) {{
    %one = arith.constant 1.0 : f32
    memref.store %one, %a[%i] : {VECTOR}
    gpu.terminator
  }}
  return
}}
"""
GOAL_MICROSECONDS = 10


class Foreign:
    """An array that has only DLPack."""

    def __init__(self, array: NDArray[np.float32]) -> None:
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def bare_call(engine: Engine, *arrays: NDArray[np.float32]) -> Callable[[], object]:
    """The function itself: its arguments are laid out beforehand, and nothing is checked."""
    words = [word for a in arrays for word in (a.ctypes.data, a.ctypes.data, 0, a.size, 1)]
    cells = [ctypes.c_int64(word) for word in words]
    slots = (ctypes.POINTER(ctypes.c_int64) * len(cells))(*map(ctypes.pointer, cells))
    function = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.look_up("add").value or 0)
    return lambda: function(slots)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only check that it runs")
    quick = parser.parse_args().quick
    rounds, calls = (1, 10) if quick else (31, 2000)

    program, engine = gantry.compile(SOURCE), Engine(SOURCE.encode(), "bare", [])
    kernel = gantry.compile(KERNEL)
    a, b, c = np.ones((3, 4), np.float32)
    fixed = a.view()
    fixed.flags.writeable = False
    foreign = [Foreign(array) for array in (a, b, c)]
    cases: dict[str, Callable[[], object]] = {
        "bare ctypes call, three arrays": bare_call(engine, a, b, c),
        "three arrays": lambda: program.add(a, b, c),
        "three arrays, two read-only": lambda: program.add(fixed, fixed, c),
        "three arrays through DLPack": lambda: program.add(*foreign),
        "two tensors beside a written array": lambda: program.mixed(a, b, c),
        "one array and a launch": lambda: kernel.launch(a),
        "two arrays in, one out": lambda: program.sum(a, b),
        "two scalars in, one out": lambda: program.scalars(1, 2.0),
        "no arguments": program.nothing,
        "a printed line": lambda: program.say(1),
    }
    samples: dict[str, list[float]] = {name: [] for name in cases}
    with contextlib.redirect_stdout(io.StringIO()):
        for _ in range(rounds):
            for name, case in cases.items():
                seconds = timeit.timeit(case, timer=time.process_time, number=calls)
                samples[name].append(seconds / calls * 1e6)
    if c.tolist() != [2] * 4:
        raise SystemExit(f"the sum is wrong: {c}")
    if quick:
        return
    print(f"{'median':>8} {'best':>8}  (the goal for three arrays is {GOAL_MICROSECONDS})")
    for name, times in samples.items():
        print(f"{statistics.median(times):8.2f} {min(times):8.2f}  {name}")


if __name__ == "__main__":
    main()
