"""Times one workload's first launch in Numba, under gantry-exec or NUMBA_ENABLE_CUDASIM=1."""

import math
import os
import warnings
from collections.abc import Callable
from importlib import import_module
from typing import Any

from numba import cuda
from workloads import time_first_launch

# The simulator gives each GPU thread a Python thread, so these are smaller than Triton's.
SHAPES = {
    "add": (16384,),
    "softmax": (256, 256),
    "layer_norm": (256, 256),
    "product": (64, 64),
    "attention": (1, 64, 64),
}
OPTIONS = {} if "NUMBA_ENABLE_CUDASIM" in os.environ else {"lineinfo": True, "cache": True}
jit: Callable[[Callable[..., None]], Any] = cuda.jit(**OPTIONS)


@jit
def add(x: Any, y: Any, out: Any) -> None:
    i = cuda.grid(1)
    out[i] = x[i] + y[i]


@jit
def softmax(x: Any, out: Any) -> None:
    row, total = cuda.grid(1), 0.0
    for i in range(x.shape[1]):
        total += math.exp(x[row, i])
    for i in range(x.shape[1]):
        out[row, i] = math.exp(x[row, i]) / total


@jit
def layer_norm(x: Any, out: Any) -> None:
    row, length, mean, variance = cuda.grid(1), x.shape[1], 0.0, 1e-5
    for i in range(length):
        mean += x[row, i] / length
    for i in range(length):
        variance += (x[row, i] - mean) ** 2 / length
    for i in range(length):
        out[row, i] = (x[row, i] - mean) / math.sqrt(variance)


@jit
def product(a: Any, b: Any, out: Any) -> None:
    row, column, total = cuda.blockIdx.x, cuda.threadIdx.x, 0.0
    for i in range(a.shape[1]):
        total += a[row, i] * b[i, column]
    out[row, column] = total


@jit
def attention(q: Any, k: Any, v: Any, out: Any) -> None:
    row, weight = cuda.grid(1), 0.0
    for key in range(row + 1):
        score = 0.0
        for i in range(64):
            score += q[0, row, i] * k[0, key, i] / 8
        weight += math.exp(score)
        for i in range(64):
            out[0, row, i] += math.exp(score) * v[0, key, i]
    for i in range(64):
        out[0, row, i] /= weight


def launch(name: str, *arrays: Any) -> None:
    blocks = {"add": 256, "product": 64, "attention": 1}.get(name, 4)
    globals()[name][blocks, 64](*arrays)


def start_up() -> None:
    """Numba's compiler fills its tables of types and functions once in each process."""
    if OPTIONS:
        import_module("numba.cuda.descriptor").cuda_target.target_context.refresh()


warnings.simplefilter("ignore")
time_first_launch(SHAPES, {}, start_up, launch)
