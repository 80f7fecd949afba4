"""The CPU device's sparse products beside SciPy's, verified: cusparse.py BUILD_FOLDER."""

import os
import sys
import time
from collections.abc import Callable
from ctypes import CDLL, c_int64, c_void_p
from typing import Any

import numpy as np  # type: ignore[import-not-found, unused-ignore]
import scipy.sparse  # type: ignore[import-not-found, import-untyped, unused-ignore]

SIZE, PER_ROW, COLUMNS, RUNS = 100_000, 20, 16, 9
F64, I32 = 1, 2

os.environ["GANTRY_DEVICE"] = "cpu"
wrapper = CDLL(f"{sys.argv[1]}/lib/libmlir_cuda_runtime.so")


def call(name: str, *arguments: Any) -> c_void_p:
    function = getattr(wrapper, f"mgpu{name}")
    function.restype = c_void_p
    return c_void_p(function(*(c_int64(x) if isinstance(x, int) else x for x in arguments)))


def shared(array: Any) -> c_void_p:
    call("MemHostRegister", c_void_p(array.ctypes.data), array.nbytes)
    return c_void_p(array.ctypes.data)


def least_ms(action: Callable[[], object]) -> float:
    """Of CPU time, on all threads."""
    times = []
    for _ in range(RUNS):
        start = time.process_time()
        action()
        times.append(time.process_time() - start)
    return 1000 * min(times)


rng = np.random.default_rng(0)
entries = SIZE * PER_ROW
places = np.repeat(np.arange(SIZE), PER_ROW), rng.integers(SIZE, size=entries)
matrix = scipy.sparse.csr_matrix((rng.random(entries), places), shape=(SIZE, SIZE))
stream = call("StreamCreate")
arrays = map(shared, (matrix.indptr, matrix.indices, matrix.data))
a = call("CreateCsr", SIZE, SIZE, matrix.nnz, *arrays, I32, I32, F64, stream)


def compare(name: str, kind: str, operations: tuple[int, ...], shape: tuple[int, ...]) -> None:
    factor, result = rng.random(shape), np.zeros(shape)
    b, c = (call(f"Create{kind}", *shape, shared(each), F64, stream) for each in (factor, result))

    def multiply() -> None:
        call(name, *operations, a, b, c, F64, None, stream)
        call("StreamSynchronize", stream)

    ours, theirs = least_ms(multiply), least_ms(lambda: matrix @ factor)
    np.testing.assert_allclose(result, RUNS * (matrix @ factor))
    print(f"{name}: CPU device {ours:.1f} ms, SciPy {theirs:.1f} ms")


compare("SpMV", "DnVec", (0,), (SIZE,))
compare("SpMM", "DnMat", (0, 0), (SIZE, COLUMNS))
