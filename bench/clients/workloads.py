"""The five computations, with their inputs and their results by NumPy in f64."""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


def _softmax(x: Any) -> Any:
    shares = np.exp(x - x.max(-1, keepdims=True))
    return shares / shares.sum(-1, keepdims=True)


def _attention(q: Any, k: Any, v: Any) -> Any:
    scores = q @ k.transpose(0, 2, 1) / 8
    return _softmax(np.where(np.tri(q.shape[1]), scores, -np.inf)) @ v


# Each has the number of its inputs, which have the shape of its result.
_REFERENCES: dict[str, tuple[int, Callable[..., Any]]] = {
    "add": (2, np.add),
    "softmax": (1, _softmax),
    "layer_norm": (1, lambda x: (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5)),
    "product": (2, np.matmul),
    "attention": (3, _attention),
}


def time_first_launch(
    shapes: dict[str, tuple[int, ...]],
    dtypes: dict[str, Any],
    start_up: Callable[[], object],
    launch: Callable[..., None],
) -> None:
    """Runs the workload in the first argument and checks its result.

    It prints the seconds that both callables took, and then those of `launch` alone.
    """
    name = sys.argv[1]
    count, reference = _REFERENCES[name]
    normal = np.random.default_rng(0).standard_normal((count, *shapes[name]))
    inputs = [each.astype(dtypes.get(name, np.float32)) for each in normal]
    out = np.zeros(shapes[name], np.float32)
    start = time.perf_counter()
    start_up()
    middle = time.perf_counter()
    launch(name, *inputs, out)
    end = time.perf_counter()
    wanted = reference(*(each.astype(np.float64) for each in inputs))
    np.testing.assert_allclose(out, wanted, rtol=1e-4, atol=3e-3 if name in dtypes else 1e-5)
    print(end - start, end - middle)
