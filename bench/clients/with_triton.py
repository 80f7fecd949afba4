"""Times one workload's first launch through gantry.triton, or under TRITON_INTERPRET=1."""

from importlib import import_module
from typing import Any

import kernels
import numpy as np
import triton
import triton.language as tl
from triton.runtime.cache import triton_key
from triton.runtime.interpreter import TensorHandle
from workloads import time_first_launch

# The first three are the sizes that Triton's tutorials test.
SHAPES = {
    "add": (98432,),
    "softmax": (1823, 781),
    "layer_norm": (1151, 8192),
    "product": (512, 512),
    "attention": (4, 512, 64),
}


def for_interpreter(array: Any) -> Any:
    """The interpreter takes only PyTorch's tensors, and its own."""
    pointer = tl.pointer_type(getattr(tl, array.dtype.name))
    return tl.tensor(TensorHandle(np.array([array.ctypes.data], np.uint64), pointer), pointer)


def launch(name: str, *arrays: Any) -> None:
    size, *rest = SHAPES[name]
    if triton.knobs.runtime.interpret:
        arrays = tuple(map(for_interpreter, arrays))
    else:
        gantry.triton.enable()
    if name == "add":
        kernels.add[(triton.cdiv(size, 1024),)](*arrays, size, 1024)
    elif name == "softmax":
        kernels.softmax[(size,)](*arrays, *rest, 1024)
    elif name == "layer_norm":
        kernels.layer_norm[(size,)](*arrays, *rest)
    elif name == "product":
        kernels.product[(8, 8)](*arrays, size, size, size, 64, 32, "tf32")
    else:
        kernels.attention[(8, size)](*arrays, rest[0], 0.125, 64, rest[1])


def start_up() -> None:
    """Triton's compiler hashes its own files and imports Gluon once in each process."""
    if not triton.knobs.runtime.interpret:
        import_module("triton.experimental.gluon")
        triton_key()


if not triton.knobs.runtime.interpret:
    import gantry.triton

time_first_launch(SHAPES, {"product": np.float16, "attention": np.float16}, start_up, launch)
