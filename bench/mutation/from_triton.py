"""Triton's kernels, from the tests of the CPU device."""

from collections.abc import Iterator, Mapping
from typing import Any

import kernels
import numpy as np
import triton
from compilers import bare
from subject import Array, Subject, integers
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

_TYPES = {"float16": "fp16", "float32": "fp32", "int32": "i32"}


def _subject(
    name: str,
    function: Any,
    chip: int,
    grid: tuple[int, ...],
    arguments: list[Any],
    wanted: Mapping[int, Any],
    tolerance: float = 0,
    **keywords: Any,
) -> Subject:
    """Compiles as Triton's launcher does, which specialises on multiples of 16."""
    constants = {each: keywords.pop(each) for each in function.arg_names[len(arguments) :]}
    types = ["*" * isinstance(x, np.ndarray) + _TYPES[x.dtype.name] for x in arguments]
    signature = dict(zip(function.arg_names, types + ["constexpr"] * len(constants), strict=True))
    multiples = {
        (index,): [["tt.divisibility", 16]]
        for index, x in enumerate(arguments)
        if isinstance(x, np.ndarray) or (isinstance(x, np.int32) and x % 16 == 0)
    }
    source = ASTSource(function, signature, constants, multiples)
    compiled = triton.compile(source, target=GPUTarget("cuda", chip, 32), options=keywords)
    facts = compiled.metadata
    # Each block has room of its own here for the tensor maps that it makes.
    scratch = np.zeros(np.prod(grid) * facts.global_scratch_size + 1, np.uint8)
    values = [*arguments, scratch, np.uint64(0)]
    ptx, block = bare(compiled.asm["ptx"]), (32 * facts.num_warps,)
    return Subject(f"triton/{name}", ptx, grid, block, values, wanted, facts.shared, tolerance)


def _factors(m: int, n: int, k: int) -> tuple[list[Any], Array]:
    """Returns the arguments of a product, and its result."""
    a, b = integers((m, k), np.float16, 5), integers((k, n), np.float16, 5)
    arguments = [a, b, np.zeros((m, n), np.float32), *map(np.int32, (m, n, k))]
    return arguments, a.astype(np.float32) @ b.astype(np.float32)


def _products() -> Iterator[Subject]:
    # Each dimension ends inside a tile, and the loop goes round its buffers more than once.
    for chip, tile, sizes in [(80, 32, (24, 48, 144)), (90, 64, (40, 48, 144))]:
        arguments, c = _factors(*sizes)
        grid = (1, -(-sizes[1] // tile))
        shape: dict[str, Any] = {"tile": tile, "depth": 32, "precision": None}
        yield _subject(f"product_{chip}", kernels.product, chip, grid, arguments, {2: c}, **shape)
    for name, tile, stages in [("tma", 64, 3), ("specialized", 128, 2)]:
        arguments, c = _factors(tile - 8, tile - 16, 256)
        arguments[1] = arguments[1].T.copy()
        shape = {"tile": tile, "specializes": name == "specialized", "num_stages": stages}
        yield _subject(name, kernels.product_by_tma, 90, (1, 1), arguments, {2: c}, **shape)


def _attention() -> Iterator[Subject]:
    for chip, tile in [(80, 32), (90, 64)]:
        length = 4 * tile
        q, k, v = integers((3, length, 16), np.float16, 9) / 8
        shares = np.exp(q.astype(float) @ k.astype(float).T / 4) * np.tri(length)
        wanted = {3: shares / shares.sum(1, keepdims=True) @ v}
        arguments = [q, k, v, np.zeros(q.shape, np.float32), np.int32(length), np.float32(0.25)]
        name, function = f"attention_{chip}", kernels.attention
        yield _subject(name, function, chip, (4,), arguments, wanted, 2e-3, tile=tile, width=16)


def _others() -> Iterator[Subject]:
    x: Array = integers((2, 200), np.float32) / 16
    wanted = {1: np.exp(x) / np.exp(x).sum(1, keepdims=True)}
    arguments: list[Any] = [x, 0 * x, np.int32(200)]
    yield _subject("softmax", kernels.softmax, 80, (2,), arguments, wanted, 1e-6, room=256)

    x = integers(128, np.int32, 1000)
    results = [x[::-1].cumsum()[::-1], np.sort(x), x.argmax(), np.bincount(x & 31, minlength=32)]
    arguments = [x, 0 * x, 0 * x, 0 * x[:1], 0 * x[:32]]
    yield _subject(
        "scans", kernels.scans, 90, (1,), arguments, dict(enumerate(results, 1)), size=128
    )

    x = integers((32, 32), np.float32)
    yield _subject("transpose", kernels.transpose, 90, (1,), [x, 0 * x], {1: x.T}, size=32)

    x = integers((3, 128), np.int32)
    arguments = [x, 0 * x[0], np.full(128, -99, "f4"), np.zeros(1, "i4"), np.zeros(1, "f4")]
    wanted = {1: x.sum(0), 2: x.max(0), 4: x.sum()}
    yield _subject("lock", kernels.atomics, 90, (3,), arguments, wanted, size=128)


def subjects() -> Iterator[Subject]:
    yield from _products()
    yield from _attention()
    yield from _others()
