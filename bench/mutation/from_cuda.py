"""CUDA C++ kernels: those of the tests and the benchmarks, and those of toolkit.cu."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from compilers import cached_output, only_kernel
from gantry_testing.places import LLVM, SOURCE, TOOLKIT
from subject import Argument, Array, Subject, integers


def _nvcc(source: Path, chip: str) -> str:
    flags = ["-ptx", "-std=c++17", "-DNDEBUG", f"-arch={chip}", "-o", "-"]
    return cached_output([TOOLKIT / "bin/nvcc", *flags], source)


def _clang(source: str, *flags: str) -> str:
    target = ["--cuda-device-only", "--cuda-gpu-arch=sm_80", "--cuda-feature=+ptx70"]
    common = ["-x", "cuda", "-O2", "-w", "-S", "-nogpuinc", "-nogpulib", "-o", "-"]
    return cached_output([LLVM / "clang", *common, *target, *flags], SOURCE / source)


def _tests() -> Iterator[Subject]:
    module = _nvcc(SOURCE / "test/cpu/compiler/ptx/kernels.cu", "sm_80")
    x = integers(2048, np.int64)

    def subject(name: str, threads: int, wanted: Any, blocks: int = 1, shared: int = 0) -> Subject:
        out, ptx = np.ravel(wanted), only_kernel(module, name)
        arguments = [x, np.zeros(out.size, np.int64)]
        return Subject(f"nvcc/{name}", ptx, (blocks,), (threads,), arguments, {1: out}, shared)

    def product(size: int) -> Any:
        a, b = x[: 2 * size * size].reshape(2, size, size)
        return a @ b

    yield subject("tiled_product", 256, product(32), blocks=4)
    yield subject("bitonic_sort", 128, np.sort(x[:128]), shared=512)
    some = x[:64]
    cells = [some.min(), np.bitwise_xor.reduce(some), 3 * 64, *np.bincount(some % 4) % 10]
    yield subject("atomics", 64, [*cells, some.sum(), 64 * 998])
    sums = np.arange(1, 5) @ x[:128].reshape(4, 32)[:, ::-1]
    yield subject("named_barriers", 96, [0 * sums, sums, 0 * sums])
    yield subject("pipeline", 64, (x[:128] * np.tile([1, 1, 1, 0], 32)).reshape(64, 2)[::-1])
    yield subject("tokens", 64, x[:192].reshape(3, 64).sum(0)[::-1])
    yield subject("wide_tiles", 128, x[:128].reshape(2, 64).sum(1).repeat(64))
    yield subject("chain", 64, [i // 64 * 63 + i % 64 for i in range(192)], blocks=3)
    yield subject("tensor_product", 32, 2 * (product(16) + 1))


def _benchmarks() -> Iterator[Subject]:
    def subject(
        name: str, grid: tuple[int, ...], block: tuple[int, int], x: Array, n: int, wanted: Array
    ) -> Subject:
        macros = [f"-D{name.upper()}", f"-DX={block[0]}", f"-DY={block[1]}", "-DINDEX=int"]
        prelude = ["-include", str(SOURCE / "bench/kernels/as_cuda.inc")]
        ptx = only_kernel(_clang("bench/kernels/kernels.cl", *macros, *prelude), name)
        arguments: list[Argument] = [np.zeros_like(wanted), x, np.int32(n)]
        return Subject(f"clang/{name}", ptx, grid, block, arguments, {0: wanted}, tolerance=1e-4)

    x = integers(100, np.float32)
    yield subject("saxpy", (2,), (64, 1), x, 100, 1.5 * x)
    x = integers((14, 14), np.float32)
    around = x[1:-1, 1:-1] + x[:-2, 1:-1] + x[2:, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:]
    yield subject("stencil", (2, 2), (8, 8), x, 12, around / 5)
    x = integers((32, 32), np.float32)
    yield subject("transpose", (2, 2), (16, 4), x, 32, x.T)
    x = integers((2, 16, 16), np.float32)
    yield subject("matmul", (2, 2), (8, 8), x, 16, x[0] @ x[1])
    x = integers((2, 2048), np.float32)
    yield subject("reduction", (2,), (128, 1), x, 0, x.sum(1))
    bins = integers(2 * 8192, np.int32, 1000) % 256
    counts = np.bincount(bins, minlength=256).astype(np.int32)
    yield subject("histogram", (2,), (128, 1), bins.astype(np.float32) / 256, 0, counts)

    a, b = integers((2, 32, 32), np.float16, 5)
    c = a.astype(np.float32) @ b.astype(np.float32)
    for name in ("wmma", "mma_sync"):
        ptx = only_kernel(_clang("bench/tensor_cores/products.cu", "-DN=32"), name)
        yield Subject(f"clang/{name}", ptx, (2, 2), (32,), [a, b, 0 * c], {2: c})


def _toolkit() -> Iterator[Subject]:
    module = _nvcc(Path(__file__).with_name("toolkit.cu"), "sm_90")

    def subject(name: str, blocks: int, x: Array, wanted: Any, *more: Argument) -> Subject:
        out, ptx = np.ravel(wanted), only_kernel(module, name)
        arguments = [x, np.zeros(out.size, np.int32), *more]
        cluster = blocks if name.startswith("cluster") else 1
        name = f"toolkit/{name}"
        return Subject(name, ptx, (blocks,), (64,), arguments, {1: out}, cluster_blocks=cluster)

    def words(*values: int) -> Array:
        return np.array(values, np.int32)

    x = integers((4, 64), np.int32, 1000)
    flat = x.ravel()
    yield subject("block_scan", 1, flat[:90], flat[:90].cumsum(), np.int32(90))
    yield subject("block_reduce", 4, x, x.sum())
    yield subject("radix_sort", 1, flat[:128] & 255, np.sort(flat[:128] & 255))
    # CUB's states begin with 32 tiles that are out of bounds, and 99 marks a tile as not ready.
    status = words(*[0] * 32, *[99] * 4)
    yield subject("look_back_packed", 4, x, x.cumsum(), np.stack([status, 0 * status], 1))
    yield subject("look_back_flags", 4, x, x.cumsum(), status, 0 * status, 0 * status)
    yield subject("barrier_copy", 1, x, x.sum(0)[::-1])
    factors = integers((2, 8, 32), np.int32)
    for name in ("block_pipeline", "thread_pipeline"):
        yield subject(name, 1, factors, factors[0] @ factors[1].T)
    yield subject("semaphore", 4, x, x.sum(0), words(1))
    yield subject("ticket_lock", 4, x, x.sum(0), words(0, 0))
    yield subject("fenced_lock", 4, x, x.sum(0), words(0))
    yield subject("grid_barrier", 4, x, flat[::-1], 0 * x, words(0))
    yield subject("latch", 2, x[:2], flat[:128][::-1], 0 * x[:2], words(128, 0))
    yield subject("last_block", 4, x, x.sum(), words(0, 0, 0, 0), words(0))
    yield subject("bulk_copy", 1, x[:2], 2 * x[:2])
    yield subject("cluster_histogram", 2, x[:2], np.bincount(flat[:128] & 127, minlength=128))


def subjects() -> Iterator[Subject]:
    yield from _tests()
    yield from _benchmarks()
    yield from _toolkit()
