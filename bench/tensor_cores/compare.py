"""Time tensor-core kernels on one thread, beside NumPy and Triton's interpreter.

Run it with build/deps/triton/bin/python. See docs/performance.md.
"""

import argparse
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from ctypes import c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ.update(GANTRY_THREADS="1", OPENBLAS_NUM_THREADS="1", GANTRY_CPU_EXECUTOR="loops")
os.environ.update(TRITON_DEFAULT_FP_FUSION="1")
sys.path.append(str(Path(__file__).resolve().parents[2] / "test/common"))
sys.path.append(str(Path(__file__).resolve().parents[2] / "test/cpu/triton"))

import kernels
import numpy as np
import triton.language as tl
from gantry_testing.driver import CudaApi
from gantry_testing.triton_kernels import Kernel, managed
from triton.runtime.interpreter import TensorHandle

HERE = Path(__file__).resolve().parent
N, HEADS, WIDTH, TILE = 512, 4, 64, 64
Run = Callable[[], object]


@dataclass
class Workload:
    name: str
    kernel: Any
    grid: tuple[int, int]
    inputs: list[Any]
    out: Any
    scalars: list[int | float]
    constants: dict[str, Any]
    # It computes the same from the inputs with NumPy, in their type.
    reference: Callable[..., Any]

    @property
    def arguments(self) -> list[Any]:
        return [*self.inputs, self.out, *self.scalars]


def attention(q: Any, k: Any, v: Any) -> Any:
    shares = np.exp(q @ k.transpose(0, 2, 1) / 8) * np.tri(N, dtype=q.dtype)
    return shares @ v / shares.sum(2, keepdims=True)


def workloads(driver: CudaApi) -> Iterator[Workload]:
    def arrays(count: int, *shape: int) -> tuple[list[Any], Any]:
        inputs = np.random.default_rng(0).standard_normal((count, *shape)).astype(np.float16)
        return [managed(driver, x) for x in inputs], managed(driver, np.zeros(shape, np.float32))

    grid, constants = (N // TILE, N // TILE), {"tile": TILE, "depth": 32, "precision": None}
    inputs, out = arrays(2, N, N)
    yield Workload("product", kernels.product, grid, inputs, out, [N, N, N], constants, np.matmul)
    grid, constants = (N // TILE, HEADS), {"tile": TILE, "width": WIDTH}
    inputs, out = arrays(3, HEADS, N, WIDTH)
    yield Workload(
        "attention", kernels.attention, grid, inputs, out, [N, 1 / 8], constants, attention
    )


def cuda_sides(driver: CudaApi, work: Workload) -> Iterator[tuple[str, Run]]:
    flags = ["--cuda-device-only", "--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx70", f"-DN={N}"]
    command = ["clang-22", "-O3", "-w", "-S", "-nogpuinc", "-nogpulib", *flags, "-o", "-"]
    module = driver.load(subprocess.check_output([*command, HERE / "products.cu"]))
    arguments = [c_void_p(x.ctypes.data) for x in (*work.inputs, work.out)]
    for name in ("scalar", "wmma", "mma_sync"):
        shapes = ((N, 1, 1), (N, 1, 1)) if name == "scalar" else ((N // 16, N // 16, 1), (32, 1, 1))
        yield name, functools.partial(driver.run, driver.function(module, name), *shapes, arguments)


def compiled_sides(driver: CudaApi, work: Workload) -> Iterator[tuple[str, Run]]:
    if work.name == "product":
        yield from cuda_sides(driver, work)
    for chip in (80, 90):
        kernel = Kernel(driver, work.kernel, chip, work.arguments, **work.constants)
        yield f"Triton for sm_{chip}", functools.partial(kernel.run, work.grid, work.arguments)
    floats = [x.astype(np.float32) for x in work.inputs]
    yield "NumPy in f32", lambda: np.copyto(work.out, work.reference(*floats))


def interpreted_sides(_: CudaApi, work: Workload) -> Iterator[tuple[str, Run]]:
    def converted(argument: Any) -> Any:
        if not isinstance(argument, np.ndarray):
            return argument
        pointer = tl.pointer_type(getattr(tl, argument.dtype.name))
        address = np.array([argument.ctypes.data], np.uint64)
        return tl.tensor(TensorHandle(address, pointer), pointer)

    launch = work.kernel[work.grid]
    yield "Triton's interpreter", lambda: launch(*map(converted, work.arguments), **work.constants)


def measure(work: Workload, sides: dict[str, Run], rounds: int) -> None:
    wanted = work.reference(*(x.astype(np.float64) for x in work.inputs))
    best = dict.fromkeys(sides, float("inf"))
    for _ in range(rounds):
        for name, run in sides.items():
            work.out[...] = 0
            start = time.process_time()
            run()
            best[name] = min(best[name], time.process_time() - start)
            np.testing.assert_allclose(work.out, wanted, rtol=0, atol=3e-3, err_msg=name)
    for name, seconds in best.items():
        print(f"{work.name:10}{name:22}{seconds * 1e3:9.1f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--only", default="", help="time the sides whose names contain this")
    options = parser.parse_args()
    driver, interprets = CudaApi(), os.environ.get("TRITON_INTERPRET") == "1"
    for work in workloads(driver):
        sides = (interpreted_sides if interprets else compiled_sides)(driver, work)
        measure(work, {name: run for name, run in sides if options.only in name}, options.rounds)
    if not interprets:
        # Triton reads this setting when it is imported.
        settings = os.environ | {"TRITON_INTERPRET": "1"}
        subprocess.check_call([sys.executable, *sys.argv], env=settings)


if __name__ == "__main__":
    main()
