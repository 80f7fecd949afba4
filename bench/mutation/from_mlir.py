"""MLIR's kernels: the examples and test programs, and what MLIR's own passes generate."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from compilers import bare, cached_output, only_kernel
from gantry_testing.places import BUILD, LLVM, SOURCE
from subject import Argument, Array, Subject, TensorMap, integers


def _program(path: str) -> str:
    return bare(cached_output([BUILD / "bin/gantry-run", "--emit=ptx"], SOURCE / path))


def _generated(kernel: str) -> str:
    target = "cubin-chip=sm_80 cubin-features=+ptx80 cubin-format=isa"
    lowering = f"--gpu-lower-to-nvvm-pipeline={target}"
    command: list[str | Path] = [LLVM / "mlir-opt", "--transform-interpreter", lowering]
    module = cached_output(command, Path(__file__).with_name("generated.mlir"))
    (escaped,) = re.findall(r'assembly = "([^"]*)"', module)
    ptx = re.sub(r"\\([0-9A-F]{2})", lambda code: chr(int(code[1], 16)), escaped)
    return only_kernel(ptx, kernel)


def _memref(array: Array) -> list[Argument]:
    """Returns the fields of a descriptor. The array is the second, and the first is not used."""
    strides = [stride // array.itemsize for stride in array.strides]
    return [np.int64(0), array, *map(np.int64, (0, *array.shape, *strides))]


def _examples() -> Iterator[Subject]:
    x, y = integers((2, 1000), np.int32)
    ptx = _program("examples/vector_add.mlir")
    yield Subject("mlir/vector_add", ptx, (8,), (128,), _memref(x) + _memref(y), {1: x + y})

    # The kernel is compiled for a grid of 32 blocks, whose first two take all of these values.
    x = integers(500, np.int64)
    arguments = [*_memref(x), np.int64(len(x)), *_memref(np.zeros((), np.int64))]
    ptx = _program("examples/reduction.mlir")
    yield Subject("mlir/reduction", ptx, (2,), (256,), arguments, {7: x.sum()})

    # One block makes the first tile of the product.
    a, b = integers((2, 256, 256), np.float32, 5)
    arguments, c = _memref(a) + _memref(b) + _memref(0 * a), 0 * a
    c[:16, :16] = a[:16] @ b[:, :16]
    ptx = _program("examples/tiled_matmul.mlir")
    yield Subject("mlir/tiled_matmul", ptx, (1,), (16, 16), arguments, {15: c})


def _test_programs() -> Iterator[Subject]:
    ptx = _program("test/programs/kernels/workgroup-memory.mlir")
    yield Subject(
        "mlir/tree", ptx, (1,), (1024,), _memref(np.zeros(1, "i4")), {1: sum(range(1024))}
    )

    ptx = _program("test/programs/kernels/spin-wait.mlir")
    yield Subject("mlir/spin_wait", ptx, (8,), (64,), _memref(np.zeros(1, "i4")), {1: 512})

    a, b = integers((2, 128, 128), np.float16, 5)
    maps: list[Argument] = [TensorMap(a, (128, 64), True), TensorMap(b, (64, 64), True)]
    arguments, c = maps + _memref(np.zeros(a.shape, "f4")), a.astype("f4") @ b.astype("f4")
    ptx = _program("test/cuda/hopper/matmul.mlir")
    yield Subject("mlir/warpgroup", ptx, (1,), (128,), arguments, {3: c}, shared_bytes=66560)

    rows = integers((2, 4), np.int32)
    maps = [TensorMap(rows, (1, 4)), TensorMap(np.zeros((4, 4), np.int32), (1, 4))]
    out = rows.repeat(2, 0) + np.array([[22010], [22000], [22110], [22100]])
    ptx = _program("test/cuda/hopper/clusters.mlir")
    yield Subject("mlir/clusters", ptx, (4,), (4,), maps, {1: out}, cluster_blocks=2)


def _lowerings() -> Iterator[Subject]:
    x = integers(128, np.int32)
    wanted = {1: x.sum() + x.max()}
    yield Subject("mlir/all_reduce", _generated("all_reduce"), (1,), (128,), _memref(x), wanted)

    a, b = integers((2, 8, 48), np.float32)
    arguments = _memref(a) + _memref(b) + _memref(np.zeros((8, 8), np.float32))
    yield Subject("mlir/pipelined", _generated("pipelined"), (1,), (8, 8), arguments, {15: a @ b.T})


def subjects() -> Iterator[Subject]:
    yield from _examples()
    yield from _test_programs()
    yield from _lowerings()
